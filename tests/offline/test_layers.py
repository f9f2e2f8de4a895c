"""scripts/check_layers.py, on a small tree of the right shape with one fault planted in it."""

import sys

import pytest

from support.tools import ROOT, run

# Each file, and what it includes.
SOUND = {
    "include/plumbline/marker.h": "",
    "bpf/abi/event.h": "",
    "bpf/core/copy.h": "abi/event.h",
    "bpf/samplers/stash.h": "core/copy.h",
    "bpf/samplers/wait.h": "samplers/stash.h",
    "bpf/samplers/wait.bpf.c": "samplers/wait.h",
    "bpf/runtimes/ruby/abi.h": "",
    "bpf/runtimes/ruby/walk.h": "runtimes/ruby/abi.h core/copy.h",
    "user/base/error.h": "",
    "user/collect/collector.h": "base/error.h abi/event.h",
    "user/runtime/jit/names.h": "",
    "user/runtime/ruby/ruby.h": "runtimes/ruby/abi.h runtime/jit/names.h",
    "user/runtime/runtime.c": "runtime/ruby/ruby.h",
    "user/sampler/cpu/cpu.h": "",
    "user/format/pprof/pprof.h": "",
    "user/format/format.c": "format/pprof/pprof.h",
}


def including(headers):
    return "".join(f'#include "{header}"\n' for header in headers.split())


def check(folder, changes, status):
    files = {name: including(headers) for name, headers in SOUND.items()} | changes
    files["mk/install.mk"] = "install include/plumbline/marker.h"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return run(sys.executable, ROOT / "scripts/check_layers.py", cwd=folder, status=status).stderr


def test_the_right_shape_passes(tmp_path):
    assert not check(tmp_path, {"user/base/a.c": "/* As Ruby does. */"}, status=0)


@pytest.mark.parametrize("path, text, words", [
    ("user/base/a.c", including("collect/collector.h"), "no part before user/base"),
    ("user/base/a.c", including("../collect/collector.h"), "no part before user/base"),
    ("bpf/core/a.h", including("base/error.h"), "no part before bpf/core"),
    ("user/misc/a.c", "", "belongs to no part"),
    ("user/kernel/a.c", including("core/copy.h"), "only bpf/abi"),
    ("user/runtime/ruby/a.c", including("runtimes/ruby/walk.h"), "only bpf/abi"),
    ("user/runtime/runtime.c", including("runtimes/ruby/abi.h"), "only bpf/abi"),
    ("user/runtime/php/a.c", including("runtime/ruby/ruby.h"), "only the runtime ruby"),
    ("user/sampler/heap/a.c", including("sampler/cpu/cpu.h"), "only the sampler cpu"),
    ("bpf/samplers/cpu.bpf.c", including("samplers/wait.h"), "only the sampler wait"),
    ("user/format/otlp/a.c", including("format/pprof/pprof.h"), "only the format pprof"),
    ("user/format/format.h", including("format/pprof/pprof.h"), "only the format pprof"),
    ("user/app/a.c", including("format/pprof/pprof.h"), "only the format pprof"),
    ("user/collect/a.c", "bool has_ruby_frames;", "names the runtime ruby"),
    ("include/plumbline/event.h", "", "not installed for users"),
])
def test_a_fault_is_named_with_its_file(tmp_path, path, text, words):
    lines = check(tmp_path, {path: text}, status=1).splitlines()
    assert words in lines[0] and all(line.startswith(f"{path}: ") for line in lines)


def test_even_comments_name_a_runtime_in_only_a_few_files(tmp_path):
    comments = {f"user/base/{number}.c": "/* Ruby */" for number in range(6)}
    assert "7 files speak of ruby" in check(tmp_path, comments, status=1)
