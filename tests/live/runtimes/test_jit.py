"""Generated code: Node.js, the JVM, and the files that name it."""

import os
import re
import shutil
import signal

import pytest

from support.daemon import child_of, eventually, own_server
from support.profiles import MAIN, THREAD, assert_stacks, record, weight_of
from support.tools import PROGRAMS, build, need, run

SCENES = PROGRAMS / "runtimes/scenes.js"
NODE = ["node", "--interpreted-frames-native-stack", "--no-turbo-inlining", "--expose-gc"]
JAVA = ["java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit", "-XX:-MethodFlushing", "-XX:-Inline"]
UNNAMED = r";0x[0-9a-f]+(;|$)"


def contained(*command, before=":"):
    """With a pid and a /tmp of its own, both of which go when it exits."""
    return ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec",
            f'mount -t tmpfs tmpfs /tmp; {before}; exec "$@"', "sh", *command]


@pytest.fixture
def folder(tmp_path):
    """Holds a copy of the script, in case the project itself is under /tmp."""
    shutil.copy(SCENES, tmp_path)
    return tmp_path


def node_script(flag, scene, *rest):
    need("node")
    return contained(*NODE, *flag.split(), "/tmp/scenes.js", scene, *rest,
                     before="cp scenes.js /tmp")


@pytest.mark.parametrize("flag", ["--perf-prof", "--perf-basic-prof"])
def test_javascript_lies_between_the_native_frames(folder, flag):
    profile = record(folder, "--no-javascript", *node_script(flag, "chain"))
    assert_stacks(profile.stacks(), r"^_start;.*node::Start.*;chain;.+;compare;leaf(;|$)", ";leaf",
                  share=0.97)
    frames = profile.script_frames("leaf")
    first = SCENES.read_text().splitlines().index("function leaf() {") + 1
    assert {frame[:3] for frame in frames} == {("JavaScript", "/tmp/scenes.js", first)}
    assert "Optimized" in {frame.tier for frame in frames}
    assert {frame.line for frame in frames} <= {None, *range(first, first + 5)}
    names = [profile.strings[name] for name in profile.shared["funcTable"]["name"]]
    assert names.count("leaf") == 1
    assert "run node with" not in profile.stderr


@pytest.mark.parametrize("flag", ["--perf-prof", "--perf-basic-prof"])
def test_code_that_is_discarded_leaves_no_stale_names(folder, flag):
    stacks = record(folder, "--no-javascript", *node_script(flag, "churn", "1.5")).stacks()
    assert_stacks(stacks, r"^(?!.*(callA;madeB|callB;madeA))", ";made[AB]", share=1, at_least=5)
    # A perf map has no times, so code that is replaced this quickly mostly keeps its address.
    if flag == "--perf-prof":
        assert len({name for stack in stacks for name in re.findall(r"made[AB]\d+", stack)}) > 20
        assert weight_of(stacks, "call[AB];0x") <= 0.01 * weight_of(stacks, ";made")


@pytest.mark.parametrize("flag", ["--no-perf-prof-unwinding-info", "--perf-prof-unwinding-info"])
def test_no_caller_is_skipped_while_a_frame_is_set_up_or_left(folder, flag):
    stacks = record(folder, "--no-javascript",
                    *node_script("--perf-prof " + flag, "calls")).stacks()
    assert_stacks(stacks, ";calls;batch;small(;tiny)?$", ";(small|tiny)$", share=0.98)


def test_the_builtins_of_a_stripped_node_are_named(folder):
    """Debian's is stripped as it comes, and keeps V8 in a library."""
    need("node")
    run("strip", "-o", folder / "node", shutil.which("node"))
    profile = record(folder, "./node", *NODE[1:], "--perf-prof", "scenes.js", "chain", "0.3")
    (folder / "node").unlink()
    assert_stacks(profile.stacks(), ";Builtin:JSEntry;.*;chain;.*Builtin:ArrayTimSort;.*;leaf",
                  ";leaf", share=0.97)


def test_a_function_is_one_node_though_it_is_both_read_and_written_out(folder):
    profile = record(folder, *node_script("--perf-prof", "chain,matching", "0.3"))
    assert_stacks(profile.stacks(), r";chain;.+;compare;leaf(;|$)", ";leaf", share=0.97)
    names = [profile.strings[name] for name in profile.shared["funcTable"]["name"]]
    assert names.count("leaf") == 1
    assert weight_of(profile.stacks(), r";matching;.*RegExp.*\(a\|b\)") > 20


def test_labels_match_script_functions(folder):
    (folder / "s.yaml").write_text("labels: [{name: Comparing, prefixes: [compare]}]")
    profile = record(folder, "-c", "s.yaml", *node_script("--perf-prof", "chain", "0.3"))
    assert_stacks(profile.stacks(), "Comparing", ";compare;leaf", share=1)


def test_the_summary_names_the_flags_that_node_lacks(folder):
    need("node")
    summary = record(folder, "--no-javascript", "node", "scenes.js", "chain", "0.3").stderr
    assert summary.count("--perf-prof") == summary.count("--interpreted-frames-native-stack") == 1


def test_the_daemon_names_javascript_in_every_window(folder):
    need("node")
    with own_server(folder) as server:
        server.start()
        load = server.spawn(*NODE, "--perf-prof", "scenes.js", "churn", "600")
        eventually(lambda: server.metric("samples_total") > 200)
        server.await_more("windows_total", 5)
        server.stop()
        os.kill(child_of(load), signal.SIGKILL)
        last = server.ask("convert", server.windows()[-2])
    assert weight_of(last.stacks(), r"^_start;.*;churn")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    need("java", "javac")
    path = tmp_path_factory.mktemp("java")
    run("javac", "-d", path, PROGRAMS / "runtimes/Chain.java")
    return path


def test_java_is_named_by_a_map_that_appears_at_exit(classes):
    profile = record(classes, "--no-java",
                     *contained(*JAVA, "-cp", "/tmp", "Chain", before="cp *.class /tmp"))
    stacks = profile.stacks("worker")
    assert_stacks(stacks, THREAD + ";.*JavaCalls::call_helper;", "Chain.leaf")
    assert_stacks(stacks, r";(Chain.middle\(\)|Interpreter);Chain.leaf\(int\)", "Chain.leaf",
                  share=0.98)
    assert {frame.category for frame in profile.script_frames("Chain.leaf(int)")} == {"Java"}
    assert "run java with" not in profile.stderr and "may be wrong" not in profile.stderr


def test_the_summary_warns_if_java_may_have_reused_addresses(classes):
    flags = [flag for flag in JAVA if "Flushing" not in flag]
    summary = record(classes, "--no-java",
                     *contained(*flags, "-cp", "/tmp", "Chain", before="cp *.class /tmp")).stderr
    assert summary.count("Some Java names may be wrong") == 1


@pytest.fixture(scope="module")
def generate(tmp_path_factory):
    path = tmp_path_factory.mktemp("generator")
    build("runtimes/generator.c", path)
    return lambda mode, *flags, before=":": record(
        path, *flags, *contained("./generator", mode, before=before)).stacks("generator")


@pytest.mark.parametrize("mode", ["dump", "counter"])
def test_a_jitdump_names_code_that_is_replaced_and_moved(generate, mode):
    stacks = generate(mode)
    for caller, callee in (("first", "first"), ("second", "second"), ("moved", "second")):
        assert_stacks(stacks, MAIN + f";call_{caller};{callee}$", f"call_{caller};(?!now|.*clock)",
                      share=1)


@pytest.mark.parametrize("mark", ["o*", "o+", "o*'"])
def test_code_entered_in_a_loop_is_its_functions(generate, mark):
    stacks = generate(f'echo "$RANGE JS:{mark}order /app.js:1:1" > $MAP')
    assert_stacks(stacks, ";call_first;order$", "call_first;(?!now|.*clock)", share=1)


def test_code_without_a_frame_pointer_is_unwound_by_its_jitdump(generate):
    assert weight_of(generate("bare", "--no-jit"), "call_first;0x") < 10
    stacks = generate("bare")
    for name in "first", "second":
        assert_stacks(stacks, MAIN + f";(run_bare_code;)?call_{name};{name}$", f";{name}$", share=1,
                      at_least=100)


def test_a_map_is_dated_by_its_growth_and_doubt_leaves_an_address(generate):
    stacks = generate("map")
    assert weight_of(stacks, "call_first;first") > 50
    assert weight_of(stacks, "call_second;second") > 50
    assert not weight_of(stacks, "call_first;second|call_second;first")


@pytest.mark.parametrize("command, name", [
    ('echo "$RANGE late one" > $MAP', "late one"),
    (r'printf "junk\n\n  0x$RANGE\tcrlf\r\n" > $MAP', "crlf"),
    ('echo "$RANGE La/B;::c->La/D;::e" > $MAP', "a.B.c;a.D.e"),
    ('echo "$RANGE JS:^get a /my app/b.js:1:2" > $MAP', "get a"),
])
def test_a_map_written_at_exit(generate, command, name):
    assert_stacks(generate(command), f";call_first;{name}$", "call_first;(?!now|.*clock)", share=1)


@pytest.mark.parametrize("command", [
    'printf "$RANGE half" > $MAP',
    'echo "$RANGE stale" > $MAP; touch -d "1 hour ago" $MAP',
    'echo "$RANGE foreign" > /tmp/m; chown nobody /tmp/m; mv /tmp/m $MAP',
    'echo "$RANGE outside" > outside; ln -s /proc/self/cwd/outside $MAP',
    "mkfifo $MAP",
], ids="half-written stale foreign link fifo".split())
def test_a_map_that_cannot_be_trusted_names_nothing(generate, command):
    assert_stacks(generate(command), UNNAMED, "call_first;(?!now|.*clock)", share=1)


def test_it_can_be_turned_off(generate):
    assert_stacks(generate("dump", "--no-jit"), UNNAMED, "call_first;(?!now|.*clock)", share=1)
