"""JavaScript frames, read from a Node.js that was started without flags."""

import functools
import os
import re
import shutil
import signal
import subprocess

import pytest

from support.cpu_profile import TSC, named_share, read_cpu_profile, script_stacks, totals_of
from support.daemon import child_of, own_server
from support.nodes import NEWEST, SCENES, VERSIONS, assert_is_the_printed_stack, node_of
from support.profiles import THREAD, Profile, assert_stacks, record, weight_of
from support.tools import isolated, run

ROOT = r"^_start;.*node::Start.*;Module._compile;\(anonymous\);"
# The optimizers work at once, and not whenever their threads get a CPU.
PROMPT = ["--no-concurrent-recompilation", "--no-concurrent-osr"]
TIERS = {"Interpreter": ["--jitless"], "Baseline": ["--always-sparkplug", "--no-opt"],
         "Maglev": ["--maglev", "--no-turbofan", *PROMPT], "Optimized": PROMPT}
WITHOUT_MAGLEV = "debian", "18", "20", "22"
every_version = pytest.mark.parametrize("version", VERSIONS)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def of(version):
        return record(tmp_path_factory.mktemp("node"), node_of(version), SCENES,
                      "chain,calls,matching,assembly,workers", "0.3")
    return of


@every_version
@pytest.mark.parametrize("among, pattern", [
    (";leaf", ROOT + r"chain;.*([sS]ort).*;compare;leaf(;|$)"),
    (";tiny$", ROOT + "calls;batch;small;tiny$"),
    (r"\(regular expression\)", ROOT + r"matching;.*\(regular expression\)"),
    (r"\(WebAssembly\)", ROOT + r"assembly;.*\(WebAssembly\)$"),
    (";in[AB]$", THREAD + r";.*;worker([AB]);in\1$"),
], ids="callback inlined regexp wasm workers".split())
def test_frames_are_in_their_true_order(recorded, version, among, pattern):
    assert_stacks(recorded(version).stacks(), pattern, among, share=0.97, at_least=20)


@every_version
def test_stacks_are_whole_and_named_and_no_flag_is_advised(recorded, version):
    profile = recorded(version)
    assert_stacks(profile.stacks(), r"^(?!\[incomplete|.*;0x|.*unreadable)", ";Module._compile;",
                  share=0.98)
    assert "--perf-prof" not in profile.stderr and "--interpreted" not in profile.stderr


@every_version
def test_a_function_is_one_node_with_its_file_and_lines(recorded, version):
    profile = recorded(version)
    first = SCENES.read_text().splitlines().index("function leaf() {") + 1
    frames = profile.script_frames("leaf")
    assert {frame[:3] for frame in frames} == {("JavaScript", str(SCENES), first)}
    assert {first + 2} <= {frame.line for frame in frames} <= {None, *range(first, first + 5)}
    names = [profile.strings[name] for name in profile.shared["funcTable"]["name"]]
    assert names.count("leaf") == 1


# In Node 24, Maglev's frames lack lines and inlined functions.
@pytest.mark.parametrize("version, tier", [
    (version, tier) for version in VERSIONS for tier in TIERS
    if tier != "Maglev" or version not in (*WITHOUT_MAGLEV, "24")])
def test_a_sleeping_stack_is_the_one_that_v8_prints(tmp_path, version, tier):
    flags = ["--no-maglev"] * (version not in WITHOUT_MAGLEV) + TIERS[tier]
    profile = record(tmp_path, node_of(version), *flags, SCENES, "asleep", "0.7")
    tiers = assert_is_the_printed_stack(profile, profile.stdout)
    assert tiers["traced"] == tiers["holder.assigned"] == tier, tiers


@every_version
def test_a_process_that_was_already_asleep(tmp_path, version):
    isolated(f"""{node_of(version)} {SCENES} asleep 600 > printed &
                 until [ -s printed ] && grep -q '^State:.S' /proc/$!/status; do sleep 0.05; done
                 $PLUMBLINE record -p $! -d 500ms -o p.json""", tmp_path)
    assert_is_the_printed_stack(Profile(tmp_path / "p.json"), (tmp_path / "printed").read_text())


@every_version
def test_a_function_never_gets_the_name_of_one_that_was_freed(tmp_path, version):
    stacks = record(tmp_path, node_of(version), "--expose-gc", SCENES, "churn", "1.5").stacks()
    assert_stacks(stacks, r";churn;call([AB]);made\1", ";made[AB]", share=1)
    assert_stacks(stacks, "^(?!.*(;0x|unreadable))", ";call[AB];", share=0.97)
    assert len({name for stack in stacks for name in re.findall(r"made[AB]\d+", stack)}) > 20


@every_version
def test_a_process_that_is_killed_keeps_the_names_of_its_last_moments(tmp_path, version):
    script = f"for i in 1 2 3; do {node_of(version)} {SCENES} killed 0.3 || true; done"
    stacks = record(tmp_path, "sh", "-c", script).stacks()
    assert_stacks(stacks, ROOT + "killed;(chain|lastAct);", ";leaf", share=0.97)
    assert weight_of(stacks, ";killed;lastAct;leaf") >= 5


def test_a_container_with_its_own_pids_and_files(tmp_path):
    shutil.copy(SCENES, tmp_path)
    profile = record(tmp_path, "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec",
                     "mount -t tmpfs tmpfs /mnt; cp scenes.js /mnt; "
                     f"exec {node_of(NEWEST)} /mnt/scenes.js chain 0.3")
    assert_stacks(profile.stacks(), ROOT + "chain;.+;compare;leaf", ";leaf", share=0.97)
    assert {frame.file for frame in profile.script_frames("leaf")} == {"/mnt/scenes.js"}


@every_version
def test_the_typescript_compiler_agrees_with_nodes_own_profiler(tmp_path, version):
    (tmp_path / "a.ts").write_text("export const a = [1].map(String);")
    profile = record(tmp_path, node_of(version), "--cpu-prof", "--cpu-prof-name=own.json", TSC,
                     "--noEmit", "--lib", "es5", "--typeRoots", ".", "a.ts")
    assert_stacks(profile.stacks(), r"^(?!\[incomplete)", share=0.98)
    assert named_share(profile) >= 0.99
    ours = totals_of(script_stacks(profile), TSC.resolve())
    theirs = totals_of(read_cpu_profile(tmp_path / "own.json"), TSC.resolve())
    # Its clock also runs while it waits for a CPU, so only `make bench` compares the shares.
    top = [function for function, _ in theirs.most_common(40)]
    assert len(top) == 40 and len([function for function in top if ours[function]]) >= 38


def test_it_can_be_turned_off(tmp_path):
    profile = record(tmp_path, "--no-javascript", node_of(NEWEST), SCENES, "chain", "0.3")
    assert weight_of(profile.stacks(), "Builtins_ArrayTimSort.*;0x") > 50
    assert not weight_of(profile.stacks(), ";leaf")


def test_an_unknown_build_gets_native_frames_and_one_warning(tmp_path):
    """It claims to compress its pointers, as Electron does."""
    libraries = node_of(NEWEST).parents[1] / "lib"
    library = shutil.copy(next(libraries.glob("libnode.so.*")), tmp_path)
    address = re.search(r"(\w+) D v8dbg_TaggedSize\b", run("nm", "-D", library).stdout)
    data = re.search(r"\.data +PROGBITS +(\w+) (\w+)", run("readelf", "-SW", library).stdout)
    with open(library, "r+b") as file:
        file.seek(int(address[1], 16) - int(data[1], 16) + int(data[2], 16))
        file.write(bytes([4]))
    node = f"LD_PRELOAD={library} LD_LIBRARY_PATH={libraries} {node_of(NEWEST)}"
    profile = record(tmp_path, "sh", "-c", f"for i in 1 2; do {node} {SCENES} chain 0.2; done")
    os.unlink(library)
    assert weight_of(profile.stacks(), "Builtins_ArrayTimSort.*;0x") > 50
    assert not weight_of(profile.stacks(), ";leaf")
    version = re.match(r"\d+\.\d+", run(node_of(NEWEST), "-p", "process.versions.v8").stdout)[0]
    assert profile.stderr.count(f"build of V8 {version}") == 1
    assert profile.stderr.count("--perf-prof") == 1


def test_the_daemon_names_running_and_sleeping_threads_in_every_window(tmp_path):
    with own_server(tmp_path) as server:
        server.start(rest="sampling: {rate: 200, off_cpu: true}")
        loads = [server.spawn(node_of(NEWEST), "--expose-gc", SCENES, scene, "600",
                              stdout=subprocess.PIPE) for scene in ("churn", "asleep")]
        loads[1].stdout.readline()
        server.await_more("windows_total", 6)
        server.stop()
        for load in loads:
            os.kill(child_of(load), signal.SIGKILL)
            load.stdout.close()
        last = server.ask("convert", server.windows()[-2])
    assert_stacks(last.stacks(), r"^_start;.*;churn(;call([AB]);made\2|(?!.*;made))", ";churn",
                  share=1, at_least=1)
    assert_stacks(last.stacks(idle=True), ROOT + "asleep;.*;crowded;", ";doze;", at_least=20)
