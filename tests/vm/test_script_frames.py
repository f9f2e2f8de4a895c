"""The frames of PHP and Ruby, in a running process and in one that was already asleep."""

import shutil
from dataclasses import dataclass

import pytest

from support.guest import Job
from support.profiles import Profile, assert_stacks
from support.tools import PROGRAMS


@dataclass(frozen=True)
class Interpreter:
    """Debian's, and its scenes."""
    path: str
    scenes: str

    def build(self, folder, arch):
        shutil.copy(PROGRAMS / "runtimes" / self.scenes, folder)
        return shutil.copy(self.path, folder)


JOB = Job("""
PHP='./php8.2 -n scenes.php' RUBY='./ruby3.1 --disable-gems scenes.rb'
$PHP asleep > php_ready & asleep=$!
$RUBY asleep > ruby_ready & asleep="$asleep $!"
trap 'kill $asleep' EXIT
until [ -s php_ready -a -s ruby_ready ]; do kill -0 $asleep; sleep 0.1; done
sleep 0.5
scenes='spin spin spin callback callback callback callback'
$PLUMBLINE record -a -F 100 -- sh -ec "$PHP $scenes; $RUBY $scenes"
""", (Interpreter("/usr/bin/php8.2", "scenes.php"), Interpreter("/usr/bin/ruby3.1", "scenes.rb")))


@pytest.mark.guest(JOB, arch="x86_64")
@pytest.mark.parametrize("among, pattern", [
    ("compare;", r";scenes.php;Scenes.callback;array_map;.+;usort;.+;Scenes.compare;Scenes.spin"),
    ("in Object#callback;Object#spin", r";<main>;.+;Object#callback;Hash#each_pair;.+;Array#sort;"),
], ids=["php", "ruby"])
def test_script_frames_lie_between_the_native_ones(folder, among, pattern):
    assert_stacks(Profile(folder / "profile.json.gz").stacks(), "^_start;.*" + pattern, among,
                  share=0.9, at_least=5)


@pytest.mark.guest(JOB, arch="x86_64")
@pytest.mark.parametrize("pattern", ["Scenes.asleep;sleep;", "Object#asleep;Kernel#sleep;"],
                         ids=["php", "ruby"])
def test_a_script_that_was_already_asleep(folder, pattern):
    assert_stacks(Profile(folder / "profile.json.gz").stacks(idle=True), "^_start;.*;" + pattern,
                  pattern, share=1)
