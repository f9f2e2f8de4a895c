"""Java frames on aarch64, of a JVM in a root folder of its own."""

import os
import shutil
from dataclasses import dataclass

import pytest

from support.guest import VM, Job
from support.javas import build_scenes, jstack_frames, resting_frames
from support.profiles import Profile, assert_stacks


@dataclass(frozen=True)
class Java:
    """Debian's JVM as /jvm in the root folder /java, and the scenes."""

    def build(self, folder, arch):
        build_scenes(folder, compiler=f"{arch}-linux-gnu-gcc")
        shutil.copytree(VM / f"arm64-java{os.environ.get('GUEST_JAVA', 17)}/root",
                        folder.parents[1] / "java", symlinks=True)
        return folder / "through_c.so"


START = """
mount -t proc proc /java/proc
mount --bind . /java/tmp
export JAVA="chroot /java /jvm/bin/java -Xmx32m -XX:+UseSerialGC -Xbatch -cp /tmp"
trap 'kill -9 $(cat pid)' EXIT
$PLUMBLINE record -F 50 -- sh -ec '
$JAVA -XX:TieredStopAtLevel=1 -Dlibrary=/tmp/through_c.so Scenes sleepers 0 > dump &
echo $! > pid
until [ -e /java/ready ]; do kill -0 $!; sleep 1; done
kill -QUIT $!
until grep -q "JNI global" dump; do sleep 1; done
sleep 1'
"""
CHAIN = r"^[^[].*;call_stub;" + ";".join(
    rf"Scenes\.{name}\([^;]*" for name in ("main", "outer", "middle", "leaf"))
# `make test-runtimes` sets the variable.
TIERS = {"Interpreter": "-Xint", "C1": "-XX:TieredStopAtLevel=1 -XX:-Inline",
         "C2": "-XX:-TieredCompilation"} if os.environ.get("EVERY_RUNTIME") else {}
JOB = Job(START + "".join(
    f"$PLUMBLINE record -F 97 --no-off-cpu -o {tier}.json.gz -- $JAVA {flags} Scenes chain 9\n"
    for tier, flags in TIERS.items()), (Java(),))


@pytest.mark.guest(JOB, arch="aarch64")
def test_running_java_has_whole_stacks(folder):
    assert_stacks(Profile(folder / "profile.json.gz").stacks(),
                  r"^[^[].*;call_stub;", r";(java|jdk|sun)\.[a-z]+\.", share=0.85, at_least=5)
    for tier in TIERS:
        profile = Profile(folder / f"{tier}.json.gz")
        assert_stacks(profile.stacks(), CHAIN, r"\.leaf\(|\.area\(", share=0.97)
        assert_stacks(profile.stacks(), r"^[^[]", r"Scenes\.|vtable|arraycopy", share=0.97)
        assert tier in {frame.tier for frame in profile.script_frames("Scenes.middle(int)")}


@pytest.mark.guest(JOB, arch="aarch64")
def test_sleeping_java_threads_have_the_frames_that_the_jvm_dumps(folder):
    profile, dump = Profile(folder / "profile.json.gz"), (folder / "dump").read_text()
    ours = [resting_frames(profile, track)[0] for track in profile.threads()]
    for name in ("in-jni", "in-sleep", "in-lock", "in-wait", "in-deoptimized"):
        assert jstack_frames(dump)[name] and jstack_frames(dump)[name] in ours, name
