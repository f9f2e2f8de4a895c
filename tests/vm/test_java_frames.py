"""Java frames on aarch64, of a running thread and of threads that were already asleep."""

import shutil
from dataclasses import dataclass

import pytest

from support.guest import VM, Job
from support.javas import build_scenes, jstack_frames, resting_frames
from support.profiles import THREAD, Profile, assert_stacks


@dataclass(frozen=True)
class Java:
    """Debian's JVM as /jvm, and the scenes."""

    def build(self, folder, arch):
        build_scenes(folder, compiler=f"{arch}-linux-gnu-gcc")
        shutil.copytree(VM / "arm64-java/jvm", folder.parents[1] / "jvm")
        return VM / "arm64-java/jvm/lib/server/libjvm.so"


JOB = Job("""
java="/jvm/bin/java -Xmx32m -XX:+UseSerialGC -Xbatch -Dlibrary=$PWD/through_c.so"
$PLUMBLINE record --no-off-cpu -F 200 -o running.json -- $java Scenes jni 5
$java Scenes sleepers 0 > dump & asleep=$!
trap 'kill -9 $asleep' EXIT
until [ -e ready ]; do kill -0 $asleep; sleep 0.1; done
kill -QUIT $asleep
until grep -q 'JNI global' dump; do sleep 0.1; done
$PLUMBLINE record -p $asleep -d 1 -o asleep.json""", (Java(),))


@pytest.mark.guest(JOB, arch="aarch64")
def test_java_frames_lie_between_the_native_ones(folder):
    assert_stacks(Profile(folder / "running.json").stacks(),
                  THREAD + r";.*;Scenes\.main\(.*;Java_Scenes_throughC;.*;Scenes\.outer",
                  r"Scenes\.(outer|middle|leaf)|\.area|vtable|StubRoutines", share=0.9, at_least=20)


@pytest.mark.guest(JOB, arch="aarch64")
def test_java_threads_that_were_already_asleep_have_the_frames_that_the_jvm_dumps(folder):
    profile, dump = Profile(folder / "asleep.json"), jstack_frames((folder / "dump").read_text())
    ours = [resting_frames(profile, track)[0] for track in profile.threads()]
    for name in ("in-jni", "in-sleep", "in-lock", "in-wait", "in-deoptimized"):
        assert dump[name] and dump[name] in ours, name
