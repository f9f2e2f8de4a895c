"""Java frames, read from a JVM that was started without flags."""

import os
import re
import shlex
import signal

import pytest

from support.daemon import child_of, eventually, own_server
from support.javas import VERSIONS, build_scenes, jstack_frames, resting_frames, tool_of
from support.profiles import THREAD, Profile, assert_stacks, record, weight_of
from support.tools import PROGRAMS, build, isolated, plumbline

MAIN = THREAD + r";.*JavaCalls::call_helper;call_stub;Scenes\.main\(java\.lang\.String\[\]\);"
LEAF = r"Scenes\.leaf\(int, long\[\]\[\], java\.lang\.String\)"
CHAIN = rf"Scenes\.outer\(\);Scenes\.middle\(int\);{LEAF}"
COLLECTORS = {8: ["Serial", "G1", "ConcMarkSweep"], 25: ["Parallel", "Z", "Shenandoah"]}
each_version = pytest.mark.parametrize("version", VERSIONS)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return build_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture
def play(scenes, tmp_path):
    return lambda version, flags, scene, seconds=0.6: record(
        tmp_path, "--no-off-cpu", "--", tool_of(version), *flags.split(), *scenes, scene, seconds)


def tiers_of(profile, name):
    return {frame.tier for frame in profile.script_frames(name)}


@each_version
@pytest.mark.parametrize(("flags", "tier"), [
    ("-Xint", "Interpreter"), ("-Xbatch -XX:TieredStopAtLevel=1 -XX:-Inline", "C1"),
    ("-Xbatch -XX:-TieredCompilation", "C2")], ids=["interpreted", "c1", "c2"])
def test_each_tier_has_whole_stacks(play, version, flags, tier):
    profile = play(version, flags, "chain")
    assert_stacks(profile.stacks(), MAIN + CHAIN, r"\.leaf\(|\.area\(", share=0.98)
    assert_stacks(profile.stacks(), MAIN, r"Scenes\.|vtable|arraycopy|StubRoutines", share=0.97)
    assert tier in tiers_of(profile, "Scenes.middle(int)")
    source = (PROGRAMS / "runtimes/Scenes.java").read_text().splitlines()
    call = source.index('        leaf(i, null, "");') + 1
    assert ("Java", "Scenes.java", call, call, tier) in profile.script_frames("Scenes.middle(int)")
    assert "run java with" not in profile.stderr


@pytest.mark.parametrize(("version", "name"), [(version, name) for version in COLLECTORS
                                               for name in COLLECTORS[version]])
def test_each_collector_has_whole_stacks(play, version, name):
    stacks = play(version, f"-Xmx32m -XX:+Use{name}GC", "chain").stacks()
    assert_stacks(stacks, MAIN, r"Scenes\.|vtable|arraycopy|StubRoutines", share=0.97)


@each_version
def test_a_stub_whose_arguments_c1_has_pushed_has_its_callers(play, version):
    stacks = play(version, "-Xbatch -XX:TieredStopAtLevel=1", "casts", 0.3).stacks()
    assert_stacks(stacks, MAIN + r"Scenes\.castOften\(\);[^;]*slow_subtype_check",
                  "slow_subtype_check", share=0.98, at_least=20)


@each_version
def test_native_code_lies_between_its_caller_and_its_callback(play, version):
    assert_stacks(play(version, "", "jni").stacks(),
                  MAIN + r"Scenes\.throughC\(\);Java_Scenes_throughC;.+;call_stub;"
                  r"Scenes\.calledBack\(\);Scenes\.outer", r"Scenes\.outer", share=0.98)


@each_version
@pytest.mark.parametrize("flags", ["-Xint", "-Xbatch"])
def test_sleeping_threads_have_the_frames_that_jstack_shows(scenes, tmp_path, version, flags):
    isolated(f"""
        {tool_of(version)} {flags} -XX:Tier3InvocationThreshold=50 {shlex.join(scenes)} sleepers 0 &
        until [ -e ready ]; do kill -0 $!; sleep 0.05; done
        {tool_of(version, "jstack")} $! > dump
        $PLUMBLINE record -p $! -d 0.3""", tmp_path)
    profile = Profile(tmp_path / "profile.json.gz")
    dump = jstack_frames((tmp_path / "dump").read_text())
    # Java 8 leaves its threads without names, so they are compared as a set.
    ours = [resting_frames(profile, track) for track in profile.threads()]
    for name in ("main", "Finalizer", "in-jni", "in-sleep", "in-lock", "in-wait", "in-deoptimized"):
        assert dump[name] and dump[name] in [frames for frames, _ in ours], name
    if flags == "-Xbatch":
        assert any(kinds.get("Scenes$Base.pause") == ("C1", 1) for _, kinds in ours)


@each_version
@pytest.mark.parametrize("flags", ["-Xint", "-Xbatch"])
def test_classes_that_come_and_go_get_no_stale_name(play, version, flags):
    stacks = play(version, flags + " -XX:-Inline -Xmx16m -XX:+UseSerialGC", "churn", 1).stacks()
    named = {stack: re.search(r"Scenes\.run(\d).*Copies\$Work(\d)", stack) for stack in stacks}
    assert not [stack for stack, found in named.items() if found and found[1] != found[2]]
    assert weight_of(stacks, r"Copies\$Work\d+\.applyAsInt") >= 20


@pytest.mark.parametrize("version", [version for version in VERSIONS if version >= 21])
def test_a_virtual_thread_stands_on_its_carrier(play, version):
    stacks = play(version, "-Djdk.virtualThreadScheduler.parallelism=1", "virtual").stacks()
    assert_stacks(stacks, THREAD + r";.*ForkJoinWorkerThread\.run.*Continuation\.run\(\);.*"
                  r"Scenes\.descend\(int\);Scenes\.middle", r"Scenes\.middle", share=0.98)


def test_names_beyond_ascii_stay_text(play):
    assert weight_of(play(17, "", "text", 0.4).stacks(), r";Scenes\.𠀀größe\(\);") >= 50


def test_a_jvm_in_a_container_keeps_its_names_when_it_is_killed(scenes, tmp_path):
    profile = record(tmp_path, "--no-off-cpu", "--", "unshare", "--pid", "--fork",
                     "--mount-proc", "sh", "-c", 'prlimit --cpu=1 "$@"; true', "sh", tool_of(17),
                     *scenes, "chain", 600)
    assert_stacks(profile.stacks(), MAIN + r"Scenes\.outer", r"Scenes\.outer|unknown Java",
                  share=0.9)


def test_report_counts_a_method_once_whatever_its_tier(play):
    profile = play(17, "-XX:-Inline", "chain")
    assert len(tiers_of(profile, "Scenes.outer()")) > 1
    assert "Scenes.leaf(int, long" in plumbline("report", profile.path).stdout
    names = [profile.strings[name] for name in profile.shared["funcTable"]["name"]]
    assert names.count("Scenes.outer()") == 1


def test_java_frames_can_be_turned_off(scenes, tmp_path):
    profile = record(tmp_path, "--no-java", "--", tool_of(17), *scenes, "chain", 0.3)
    assert not weight_of(profile.stacks(), "Scenes")
    assert "-XX:+PreserveFramePointer" in profile.stderr and "DumpPerfMapAtExit" in profile.stderr


@pytest.mark.parametrize(("flags", "name"), [([], "/libjvm.so"), (["-DTABLES"], "99.0.1+7")])
def test_an_unknown_jvm_gets_native_frames_and_one_warning(tmp_path, flags, name):
    build("runtimes/other_jvm.c", tmp_path, "-rdynamic", *flags, name="libjvm.so")
    profile = record(tmp_path, "sh", "-c", "./libjvm.so; ./libjvm.so")
    assert profile.stderr.count(f"{name} shows native frames only") == 1
    assert weight_of(profile.stacks(), "^_start;.*;main;0x") >= 100


def test_the_daemon_names_java_in_every_window(scenes, tmp_path):
    with own_server(tmp_path) as server:
        load = server.spawn(tool_of(17), *scenes, "chain", "600")
        server.start()
        eventually(lambda: server.metric("samples_total") > 200)
        server.await_more("windows_total", 4)
        server.stop()
        os.kill(child_of(load), signal.SIGKILL)
        for window in server.windows()[-3:-1]:
            assert weight_of(server.ask("convert", window).stacks(), MAIN + r"Scenes\.outer")
