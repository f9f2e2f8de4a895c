"""Finding a stripped program's debug file, and refusing the wrong one."""

import contextlib
import http.server
import os
import random
import re
import shutil
import threading
from pathlib import Path
from typing import NamedTuple

import pytest

from support.symbols import build_id, build_store, by_build_id, code_addresses, symbolize
from support.tools import need, run


class Split(NamedTuple):
    """A program in two halves, and the answers that it gave when it was whole."""

    stripped: Path
    debug: Path
    addresses: list
    answers: list

    def resolve(self, *options, path=None, **run_options):
        return symbolize(path or self.stripped, self.addresses, *options, **run_options)

    def assert_unnamed(self, words, *options, **run_options):
        answers, warnings = self.resolve(*options, **run_options)
        assert all(answer.chain.startswith(("fun_", "0x")) for answer in answers)
        assert len(warnings) == bool(words) and all(words in line for line in warnings)


def split(folder, *flags):
    program = build_store(folder, *flags)
    addresses = code_addresses(program)
    answers, _ = symbolize(program, addresses)
    assert any(answer.chain.endswith("weigh;spin") for answer in answers)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, folder / "link.dbg")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/link.dbg", program)
    return Split(program, (folder / "link.dbg").rename(folder / "hidden"), addresses, answers)


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    flags = {"id": [], "crc": ["-Wl,--build-id=none"], "other id": ["-O1"],
             "other crc": ["-O1", "-Wl,--build-id=none"]}
    return {name: split(tmp_path_factory.mktemp("split"), *flags[name]) for name in flags}


def moved(program, folder):
    return program._replace(stripped=Path(shutil.copy(program.stripped, folder)))


@pytest.fixture
def program(builds, tmp_path):
    return moved(builds["id"], tmp_path)


def put(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


@pytest.mark.parametrize("proof", ["id", "crc"])
@pytest.mark.parametrize("place", ["link.dbg", ".debug/link.dbg", "symbols/link.dbg",
                                   "symbols/store.debug", "symbols/store"])
def test_the_right_debug_file_is_found_and_another_builds_is_not(builds, proof, place, tmp_path):
    program = moved(builds[proof], tmp_path)
    option = f"--symbol-dir={tmp_path}/symbols"
    program.assert_unnamed(None, option)
    put(builds[f"other {proof}"].debug, tmp_path / place)
    program.assert_unnamed("belongs to another build", option)
    put(program.debug, tmp_path / place)
    assert program.resolve(option) == (program.answers, [])


def test_a_directory_may_be_laid_out_by_build_id(program, builds, tmp_path):
    put(builds["other id"].debug, tmp_path / "old/store.debug")
    put(program.debug, by_build_id(tmp_path / "new", program.stripped))
    assert program.resolve("-d", tmp_path / "old", "-d", tmp_path / "new") == (program.answers, [])


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("/dev/zero"),
                                  lambda path: path.symlink_to("/proc/self/maps")],
                         ids=["fifo", "directory", "device", "proc"])
def test_only_a_regular_file_is_opened(program, make, tmp_path):
    make(tmp_path / "link.dbg")
    program.assert_unnamed("not a regular file")


@pytest.mark.parametrize("by_id", [False, True])
def test_a_containers_debug_file_outlives_the_container(program, by_id, tmp_path):
    root = tmp_path / "root"
    put(program.stripped, root / "app/store")
    put(program.debug, root / "real.dbg")
    link = by_build_id(root / "usr/lib/debug", program.stripped) if by_id else root / "app/link.dbg"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to("/real.dbg")
    assert program.resolve("--root", root, "--meanwhile", "rm -r root", path="/app/store",
                           cwd=tmp_path) == (program.answers, [])


def test_mini_debug_info_gives_function_names(program, tmp_path):
    need("xz")
    run("objcopy", "--strip-debug", program.debug, tmp_path / "mini")
    run("xz", tmp_path / "mini")
    run("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program.stripped)
    answers, warnings = program.resolve()
    assert not warnings
    assert [a.chain for a in answers] == [a.frames[0].function for a in program.answers]

    os.truncate(tmp_path / "mini.xz", 100)
    run("objcopy", f"--update-section=.gnu_debugdata={tmp_path}/mini.xz", program.stripped)
    program.assert_unnamed(".gnu_debugdata is damaged")


def section_span(path, name):
    listing = run("readelf", "-SW", path).stdout
    found = re.search(rf" {name} +\w+ +\w+ (\w+) (\w+)", listing)
    return int(found[1], 16), int(found[2], 16)


@pytest.mark.parametrize("offset, patch, words", [
    (0, b"\x63", "unknown method"), (8, b"\xff" * 6, "out of all proportion"),
    (60, bytes(40), "compressed data is damaged")])
def test_a_section_that_will_not_decompress_costs_only_lines(program, offset, patch, words,
                                                             tmp_path):
    data = bytearray(program.debug.read_bytes())
    start = section_span(program.debug, ".debug_info")[0] + offset
    data[start:start + len(patch)] = patch
    (tmp_path / "link.dbg").write_bytes(data)
    answers, warnings = program.resolve()
    assert len(warnings) == 1 and words in warnings[0]
    assert [a.chain for a in answers] == [a.frames[0].function for a in program.answers]


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line",
                                     ".debug_rnglists"])
def test_damaged_dwarf_leaves_the_symbols_and_warns_once(program, section, tmp_path):
    debug = tmp_path / "link.dbg"
    run("objcopy", "--decompress-debug-sections", program.debug, debug)
    start, size = section_span(debug, section)
    whole = debug.read_bytes()
    for damage in (whole[start:start + size // 10], random.Random(1).randbytes(size // 10)):
        (tmp_path / "damage").write_bytes(damage)
        debug.write_bytes(whole)
        run("objcopy", f"--update-section={section}={tmp_path}/damage", debug)
        answers, warnings = program.resolve()
        assert len(warnings) == 1 and "is damaged" in warnings[0]
        assert [a.symbol for a in answers] == [a.symbol for a in program.answers]


@contextlib.contextmanager
def debuginfod(folder, file):
    """A server on loopback that gives `file` for any id, or stalls if that is None."""
    requests, finished = [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if not file:
                finished.wait()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(file.read_bytes())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield requests, {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                             "DEBUGINFOD_CACHE_PATH": str(folder / "cache")}
        finally:
            finished.set()
            server.shutdown()


def test_debuginfod_is_asked_only_on_request(program, tmp_path):
    with debuginfod(tmp_path, program.debug) as (requests, environment):
        program.assert_unnamed(None, env=environment)
        assert requests == []
        assert program.resolve("--debuginfod=60", env=environment) == (program.answers, [])
        assert requests == [f"/buildid/{build_id(program.stripped)}/debuginfo"]


def test_a_download_of_another_build_is_refused(program, builds, tmp_path):
    with debuginfod(tmp_path, builds["other id"].debug) as (_, environment):
        program.assert_unnamed("another build", "--debuginfod=60", env=environment)


def test_a_stalled_server_is_given_up_on(program, tmp_path):
    with debuginfod(tmp_path, None) as (_, environment):
        program.assert_unnamed("time limit", "--debuginfod=0.2", env=environment, timeout=30)


def test_debuginfod_without_a_server_says_what_to_set(program):
    program.assert_unnamed("DEBUGINFOD_URLS", "--debuginfod=1", env={})
