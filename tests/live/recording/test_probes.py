"""The marker header, USDT probes, traced functions and tracepoints."""

import os
import re

import pytest

from support.client import opened
from support.profiles import MAIN, assert_stacks, record
from support.tools import PLUMBLINE, PROGRAMS, ROOT, build, need, need_root, run

INSTANT, INTERVAL = 0, 1


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return build("marked.cc", tmp_path_factory.mktemp("marked"), compiler="g++")


def lengths_ms(markers):
    return [each["endTime"] - each["startTime"] for each in markers if each["phase"] == INTERVAL]


def texts(profile, name):
    return [profile.strings[marker["data"]["text"]] for marker in profile.markers(name)]


def test_the_headers_markers_are_recorded_with_no_option(tmp_path, marked):
    profile = record(tmp_path, marked)
    assert profile.stdout == "5 1\n"
    assert texts(profile, "First") == ["hello"]
    assert re.search(MAIN + ";emit_markers$",
                     profile.folded(profile.markers("First")[0]["data"]["cause"]["stack"]))
    assert texts(profile, "Odd") == ['</script>\n"\ufffd']
    assert texts(profile, "n" * 63) == ["t" * 255]
    assert texts(profile, "Request") == ["inner", "outer"]
    inner_ms, outer_ms = lengths_ms(profile.markers("Request"))
    assert inner_ms >= 10 and outer_ms >= inner_ms + 10
    assert len(lengths_ms(profile.markers("Checkout"))) == 10
    assert not profile.markers("Never begun")
    assert [marker["phase"] for marker in profile.markers("Never ended")] == [INSTANT]
    with opened(profile.path) as client:
        assert "Request" in client.text("thread", "markers", "--search", "outer")


def test_markers_are_off_while_nobody_records(tmp_path):
    program = build("marked.cc", tmp_path, compiler="g++")
    assert run(program).stdout == "5 0\n"
    assert record(tmp_path, "--no-markers", program).stdout == "5 0\n"


@pytest.mark.parametrize("command", [
    "gcc -std=c99 -D_DEFAULT_SOURCE", "clang -flto -fuse-ld=lld", "gcc -flto -Wl,--gc-sections",
    "clang++ -xc++ -std=c++11", "aarch64-linux-gnu-gcc"])
def test_the_header_gives_one_probe_however_it_is_built(tmp_path, command):
    need(command.split()[0])
    source = PROGRAMS / "marked_library.c"
    (tmp_path / "second.c").write_text(source.read_text().replace("plugin_entry", "second"))
    run(*command.split(), "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-shared", "-fPIC",
        f"-I{ROOT}/include", source, "second.c", "-o", "both.so", cwd=tmp_path)
    assert run("readelf", "-n", tmp_path / "both.so").stdout.count("Provider: plumbline") == 1


def test_markers_in_a_library_that_is_loaded_later_are_recorded(tmp_path):
    build("marked_library.c", tmp_path, "-shared", "-fPIC", name="libmarked.so")
    profile = record(tmp_path, "/usr/bin/python3", "-c", """if True:
        import ctypes
        library = ctypes.CDLL("./lib" + "marked.so")
        for _ in range(200): library.plugin_entry()""")
    assert len(profile.markers("Plugin")) > 50 and set(texts(profile, "Plugin")) == {"from C"}


def test_a_usdt_probe_gives_its_arguments(tmp_path, marked):
    profile = record(tmp_path, "--usdt", f"{marked}:shop:round", marked)
    assert texts(profile, "shop:round") == [f"arg0={round} arg1=-7" for round in range(10)]


def test_traced_functions_may_throw_jump_and_recurse(tmp_path, marked):
    names = ["shop::checkout", "nap", "recurse"]
    profile = record(tmp_path, "-F", 5000, *(f"--trace-function={marked}:{name}" for name in names),
                     marked)
    assert profile.stdout == "5 1\n"
    checkouts, naps, recursions = (lengths_ms(profile.markers(name)) for name in names)
    assert len(checkouts) == 5 and min(checkouts) >= 5
    assert len(profile.markers("shop::checkout")) == 10
    assert len(naps) == 10 and min(naps) >= 3
    assert len(recursions) == 3 and recursions[2] > recursions[1] + 2 > recursions[0] + 4
    assert_stacks(profile.stacks(), MAIN + ";shop::checkout", among="checkout")


def test_a_traced_go_function_may_move_its_stack(tmp_path):
    need("go")
    run("go", "build", "-o", "growing", PROGRAMS / "growing.go", cwd=tmp_path,
        env=os.environ | {"GOCACHE": str(ROOT / "build/go-cache")})
    profile = record(tmp_path, "--trace-function", "./growing:main.job", "./growing")
    assert profile.stdout == "8\n"
    lengths = lengths_ms(profile.markers("main.job"))
    assert len(lengths) == 8 and min(lengths) >= 5


def test_tracepoints_give_their_fields_and_stacks(tmp_path, marked):
    profile = record(tmp_path, "--tracepoint", "syscalls:sys_enter_write", "--tracepoint",
                     "sched:sched_process_exec", marked)
    write, = profile.markers("syscalls:sys_enter_write")
    assert re.fullmatch(r"fd=1 buf=0x\w+ count=4", profile.strings[write["data"]["text"]])
    assert re.search(r"^_start;.*write$", profile.folded(write["data"]["cause"]["stack"]))
    assert texts(profile, "sched:sched_process_exec")[0].startswith(f"filename={marked} pid=")


@pytest.mark.parametrize("option, words", [
    ("--trace-function={}:absent", "has no function 'absent'"),
    ("--trace-function=/absent:main", "cannot open '/absent'"),
    ("--usdt={}:shop:absent", "has no such probe"),
    ("--tracepoint=sched:absent", "sched:absent: this kernel has no such tracepoint"),
])
def test_an_unknown_probe_is_named_before_the_command_runs(tmp_path, marked, option, words):
    need_root()
    done = run(PLUMBLINE, "record", option.format(marked), "touch", "ran", cwd=tmp_path, status=2)
    assert words in done.stderr and not list(tmp_path.iterdir())
