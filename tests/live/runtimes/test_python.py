"""CPython's frames among native ones."""

import functools
import os
import re
import signal
import subprocess

import pytest

from support.daemon import child_of, own_server
from support.profiles import MAIN, THREAD, Profile, assert_stacks, record, weight_of
from support.pythons import SCENES, VERSIONS, prefix_of, python_of
from support.tools import BUILD, build, isolated, plumbline, run

ALL_SCENES = "names callback generator coroutine threads foreign forked churn deep".split()
MODULE = r"^_start;.*;Py_RunMain;.*;<module>;"
NAMES = MODULE + "names;names.<locals>.inner;Größe.測定;spin(;|$)"
SLEEP = "nanosleep|select;"
every_version = pytest.mark.parametrize("version", VERSIONS)


def spelled(version, pattern):
    """Before 3.11, code has no qualified name."""
    if version not in ("3.9", "3.10"):
        return pattern
    return re.sub(r"(\w+\.<locals>|Größe|Thread|BaseEventLoop|Handle|run;Runner)\.", "", pattern)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def of(version):
        return record(tmp_path_factory.mktemp("python"), python_of(version), SCENES, *ALL_SCENES)
    return of


@every_version
def test_the_layouts_are_those_of_the_headers(version):
    headers = prefix_of(version) / f"include/python{version}"
    assertions = run(BUILD / "tests/tools/python_layout", python_of(version)).stdout
    run("gcc", "-fsyntax-only", f"-I{headers}", "-xc", "-", input=assertions)


@every_version
@pytest.mark.parametrize("among, pattern", [
    ("測定;spin", NAMES),
    ("compare;spin", MODULE + r"callback;.+;callback.<locals>.key;.+;[^;]*(qsort|msort)[^;]*;"
                              r".+;callback.<locals>.compare;spin"),
    ("numbers;spin", MODULE + r"generator;.+;generator.<locals>.relay;(.+;)?numbers;spin"),
    ("step;spin", MODULE + r"coroutine;run;Runner.run;.*BaseEventLoop._run_once;Handle._run;.+;"
                           r"coroutine.<locals>.task;(.+;)?coroutine.<locals>.step;spin"),
    ("ffi_call.*memset", THREAD + r";.*;Thread.run;(.+;)?threads.<locals>.unlocked;"),
    (THREAD + ".*Thread.run.*;spin", r";threads.<locals>.locked;spin"),
    ("entered;spin", THREAD + r";.+;foreign.<locals>.entered;spin"),
    ("forked;spin", MODULE + "forked;spin"),
    ("descend;spin", MODULE + "deep;(descend;){901}spin"),
], ids="names callback generator coroutine unlocked locked foreign fork deep".split())
def test_frames_are_in_their_true_order(recorded, version, among, pattern):
    assert_stacks(recorded(version).stacks(), spelled(version, pattern), spelled(version, among),
                  at_least=30)


@every_version
def test_stacks_are_whole_and_the_loop_is_replaced(recorded, version):
    assert_stacks(recorded(version).stacks(), r"^(?!\[incomplete|.*_PyEval_EvalFrameDefault)",
                  share=0.98)


@every_version
def test_a_sleeping_thread_has_its_own_frames(recorded, version):
    assert_stacks(recorded(version).stacks(idle=True),
                  spelled(version, ";threads.<locals>.dozing;"), SLEEP)


@every_version
def test_a_function_never_gets_the_name_of_one_that_was_freed(recorded, version):
    stacks = recorded(version).stacks()
    assert_stacks(stacks, spelled(version, r";churn;made_([ab])\d+;helper_\1"),
                  ";helper_", share=1)
    assert len({re.search(r"made_\w+", stack)[0] for stack in stacks if ";helper_" in stack}) > 100


@every_version
def test_frames_have_files_lines_and_a_category(recorded, version):
    lines = SCENES.read_text().splitlines()
    first = lines.index("def spin(seconds=0.15):") + 1
    frames = recorded(version).script_frames("spin")
    assert {frame[:3] for frame in frames} == {("Python", str(SCENES), first)}
    assert {first + 2, first + 3} <= {frame.line for frame in frames} <= {*range(first, first + 4)}


@every_version
def test_every_line_is_the_one_that_python_gives(tmp_path, version):
    """In a second thread, as that runs a copy of the code where there is no lock."""
    profile = record(tmp_path, python_of(version), SCENES, "far_lines")
    told = {int(line) for line in profile.stdout.split()}
    assert len(told) == 4 and told <= {frame.line for frame in profile.script_frames("far")}


def test_the_rarely_run_part_of_a_stripped_loop_is_the_loop(tmp_path):
    run("strip", "-o", tmp_path / "python3", python_of("3.9"))
    stacks = record(tmp_path, "env", f"PYTHONHOME={prefix_of('3.9')}", "./python3", SCENES,
                    "rare").stacks()
    assert_stacks(stacks, ";<module>;.*rare;.*__imatmul__;.*spin", ";spin")


def test_scripts_only_hides_the_interpreter(recorded, tmp_path):
    plumbline("convert", recorded("3.11").path, "--scripts-only", "-o", tmp_path / "p.json")
    assert_stacks(Profile(tmp_path / "p.json").stacks(),
                  "^<module>;callback;callback.<locals>.key;callback.<locals>.compare;spin(;|$)",
                  "compare;spin")


def test_a_shared_library_in_another_program(tmp_path):
    program = build("runtimes/embedder.c", tmp_path, "-lpython3.11")
    assert_stacks(record(tmp_path, program, SCENES, "names").stacks(), NAMES, ";spin")


def test_a_stack_that_is_too_deep_keeps_its_inner_frames(tmp_path):
    assert_stacks(record(tmp_path, python_of("3.11"), SCENES, "too_deep").stacks(),
                  r"^\[incomplete stack: too many frames\];(descend;){2047}spin", ";spin")


def test_an_exec_starts_afresh(tmp_path):
    stacks = record(tmp_path, python_of("3.13"), SCENES, "replaced").stacks()
    assert_stacks(stacks, NAMES, "測定;spin")
    assert weight_of(stacks, MODULE + "replaced;spin") > 10


def test_short_runs_are_named_though_they_are_gone(tmp_path):
    script = f"for i in $(seq 20); do {python_of('3.11')} -S -c 'sum(range(1_500_000))'; done"
    assert_stacks(record(tmp_path, "sh", "-c", script).stacks(), ";<module>;", "PyRun_SimpleString",
                  share=0.5)


@every_version
def test_a_process_that_was_already_asleep(tmp_path, version):
    isolated(f"""mkfifo ready; {python_of(version)} {SCENES} asleep > ready & read < ready
                 until grep -q '^State:.S' /proc/$!/status; do sleep 0.01; done
                 $PLUMBLINE record -p $! -d 200ms -o p.json""", tmp_path)
    assert_stacks(Profile(tmp_path / "p.json").stacks(idle=True),
                  spelled(version, MODULE + "asleep;"), SLEEP)


def test_the_walk_is_loaded_only_when_an_interpreter_appears(tmp_path):
    count = "grep -sl '^prog_type:.7$' /proc/$PPID/fdinfo/* | wc -l >> counts"
    python = f"{python_of('3.11')} {SCENES} names threads"
    (tmp_path / "hidden").write_text(f"{count}; {python}; {count}")
    profile = record(tmp_path, "sh", "hidden")
    assert (tmp_path / "counts").read_text().split() == ["1", "2"]
    assert_stacks(profile.stacks(), NAMES, "測定;spin")
    assert_stacks(profile.stacks(idle=True), r";threads.<locals>.dozing;", "nanosleep")


def test_probes_and_wakers_have_python_frames(tmp_path):
    python = python_of("3.11")
    build("marked_library.c", tmp_path, "-shared", "-fPIC", name="plugin.so")
    profile = record(tmp_path, "--usdt", f"{python}:python:gc__start", "--tracepoint",
                     "syscalls:sys_enter_getppid", python, SCENES, "causes")
    for marker in "python:gc__start", "syscalls:sys_enter_getppid", "Wakeup":
        assert any(re.search(MODULE + "causes;", profile.folded(each["data"]["cause"]["stack"]))
                   for each in profile.markers(marker) if "cause" in each["data"]), marker


def test_markers_of_a_library_that_loads_later_have_python_frames(tmp_path):
    build("marked_library.c", tmp_path, "-shared", "-fPIC", name="plugin.so")
    profile = record(tmp_path, python_of("3.11"), SCENES, "causes")
    stack = profile.folded(profile.markers("Plugin")[-1]["data"]["cause"]["stack"])
    assert re.search(MODULE + "causes;.*plugin_entry", stack)


def test_a_scripts_interpreter_is_loaded_for_before_it_runs(tmp_path):
    script = tmp_path / "tool"
    script.write_text(f"#!/usr/bin/env {python_of('3.11')}\n")
    count = "grep -sl '^prog_type:.7$' /proc/$PPID/fdinfo/* | wc -l"
    assert record(tmp_path, "sh", "-c", f"{count}; : ./tool").stdout == "2\n"
    assert record(tmp_path, "--no-python", "sh", "-c", f"{count}; : ./tool").stdout == "1\n"


def test_it_can_be_turned_off(tmp_path):
    stacks = record(tmp_path, "--no-python", python_of("3.11"), SCENES, "names").stacks()
    assert_stacks(stacks, MAIN.removesuffix("main") + "(?!.*<module>)", "_PyEval_EvalFrameDefault")


def test_an_unknown_version_gets_native_frames_and_one_warning(tmp_path):
    image = python_of("3.11").read_bytes()
    version = int(run(python_of("3.11"), "-c", "import sys; print(sys.hexversion)").stdout)
    (tmp_path / "python3").write_bytes(image.replace(
        version.to_bytes(8, "little"), (version + (50 << 16)).to_bytes(8, "little")))
    (tmp_path / "python3").chmod(0o755)
    profile = record(tmp_path, "sh", "-c", f"./python3 {SCENES} names; ./python3 {SCENES} names")
    assert weight_of(profile.stacks(), "_PyEval_EvalFrameDefault") > 100
    assert not weight_of(profile.stacks(), "<module>")
    assert profile.stderr.count("A Python process shows native frames only") == 1


def test_the_daemon_names_running_and_sleeping_threads_in_every_window(tmp_path):
    with own_server(tmp_path) as server:
        server.start(rest="sampling: {rate: 200, off_cpu: true}")
        loads = [server.spawn(python_of("3.11"), SCENES, scene, stdout=subprocess.PIPE)
                 for scene in ("busy", "asleep")]
        for load in loads:
            with load.stdout:
                load.stdout.readline()
        server.await_more("windows_total", 6)
        server.stop()
        for load in loads:
            os.kill(child_of(load), signal.SIGKILL)
        last = server.ask("convert", server.windows()[-2])
    assert_stacks(last.stacks("python"), MODULE + "busy;", at_least=1)
    assert_stacks(last.stacks("python", idle=True), MODULE + "asleep;", "nanosleep", at_least=20)


def test_a_function_appears_once_though_python_makes_a_stub_for_it(tmp_path):
    command = [python_of("3.13"), "-X", "perf", SCENES, "names"]
    stacks = record(tmp_path, *command).stacks()
    assert_stacks(stacks, r"^(?!.*(py::|;spin;(.*;)?spin|;names;(.*;)?names;))", ";spin", share=1)
    # Without the interpreter's frames, the stubs stand in for them.
    assert weight_of(record(tmp_path, "--no-python", *command).stacks(), ";spin;") > 50
