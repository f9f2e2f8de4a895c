"""The frames of PHP and Ruby, in a running process and in one that was already asleep."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.guest import VM, Job
from support.profiles import Profile, assert_stacks
from support.tools import PROGRAMS


@dataclass(frozen=True)
class Interpreter:
    """Debian's, and its scenes."""
    name: str
    scenes: str

    def build(self, folder, arch):
        shutil.copy(PROGRAMS / "runtimes" / self.scenes, folder)
        root = VM / "arm64-scripts/root" if arch == "aarch64" else Path("/")
        if arch == "aarch64":
            shutil.copytree(root / "libraries", folder.parents[1] / "lib", dirs_exist_ok=True)
        return shutil.copy(root / "usr/bin" / self.name, folder)


# `make test-runtimes` sets the variable.
ARCH = "aarch64" if os.environ.get("EVERY_RUNTIME") else "x86_64"
WITH_JIT = """
for jit in tracing 1205; do
    $PLUMBLINE record -F 100 --no-off-cpu -o $jit.json.gz -- ./php8.2 -n \\
        -dzend_extension=/lib/opcache.so -dopcache.enable_cli=1 \\
        -dopcache.file_update_protection=0 \\
        -dopcache.optimization_level=0 -dopcache.jit_buffer_size=8M -dopcache.jit=$jit \\
        scenes.php $scenes $scenes
done
""" * (ARCH == "aarch64")
JOB = Job("""
PHP='./php8.2 -n scenes.php' RUBY='./ruby3.1 --disable-gems scenes.rb'
$PHP asleep > php_ready & asleep=$!
$RUBY asleep > ruby_ready & asleep="$asleep $!"
trap 'kill $asleep' EXIT
until [ -s php_ready -a -s ruby_ready ]; do kill -0 $asleep; sleep 0.1; done
sleep 0.5
scenes='spin spin spin callback callback callback callback'
$PLUMBLINE record -a -F 100 -- sh -ec "$PHP $scenes; $RUBY $scenes"
""" + WITH_JIT, (Interpreter("php8.2", "scenes.php"), Interpreter("ruby3.1", "scenes.rb")))


@pytest.mark.guest(JOB, arch=ARCH)
@pytest.mark.parametrize("name", ["profile", "tracing", "1205"] if WITH_JIT else ["profile"])
def test_php_frames_lie_between_the_native_ones(folder, name):
    assert_stacks(Profile(folder / f"{name}.json.gz").stacks(),
                  "^_start;.*;scenes.php;Scenes.callback;array_map;.+;usort;.+;Scenes.compare;"
                  "Scenes.spin(?!;0x)", "compare;", share=0.9, at_least=5)


@pytest.mark.guest(JOB, arch=ARCH)
def test_ruby_frames_lie_between_the_native_ones(folder):
    assert_stacks(Profile(folder / "profile.json.gz").stacks(),
                  "^_start;.*;<main>;.+;Object#callback;Hash#each_pair;.+;Array#sort;",
                  "in Object#callback;Object#spin", share=0.9, at_least=5)


@pytest.mark.guest(JOB, arch=ARCH)
@pytest.mark.parametrize("pattern", ["Scenes.asleep;sleep;", "Object#asleep;Kernel#sleep;"],
                         ids=["php", "ruby"])
def test_a_script_that_was_already_asleep(folder, pattern):
    assert_stacks(Profile(folder / "profile.json.gz").stacks(idle=True), "^_start;.*;" + pattern,
                  pattern, share=1)
