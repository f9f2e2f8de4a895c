"""Stalls of event loops."""

import re

import pytest

from support.daemon import eventually, own_server
from support.profiles import MAIN, Profile, record, rows
from support.reports import report
from support.tools import PLUMBLINE, build, isolated, need, plumbline, run

WATCH = ("--responsiveness", "--stall-threshold", "150ms")


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return build("events.c", tmp_path_factory.mktemp("events"))


def stalls_in(path, function):
    return [row for row in report(path)["stalls"] if function in (row["stack"] or "")]


@pytest.mark.parametrize("call", ["epoll", "poll"])
def test_slow_handlers_are_stalls_and_idling_is_none(tmp_path, events, call):
    profile = record(tmp_path, *WATCH, events, call)
    (slow,), (blocking,) = (stalls_in(profile.path, f"{name}_handler")
                            for name in ("slow", "blocking"))
    assert re.match(MAIN + ";run_loop;slow_handler", slow["stack"])
    assert slow["duration_ms"] >= 200 and slow["cpu_ms"] == pytest.approx(200, rel=0.2)
    assert blocking["duration_ms"] >= 400 and blocking["wait_ms"] > 390
    assert not stalls_in(profile.path, ";turn;")
    assert "Stalls of event loops: " in profile.stderr
    delays = [sample["eventDelay"] for sample in rows(profile.threads("events")[0]["samples"])]
    assert min(delays) == 0 and len([delay for delay in delays if 50 < delay < 200]) > 10


def test_a_loop_that_another_thread_serves_has_not_stalled(tmp_path, events):
    profile = record(tmp_path, *WATCH, events, "shared")
    assert not profile.markers("Stall") and "Stalls of event loops: none." in profile.stderr


def test_a_hang_is_one_stall_across_the_daemons_windows(tmp_path, events):
    with own_server(tmp_path) as server:
        server.start(rest="sampling: {off_cpu: true, responsiveness: true}")
        server.spawn(events, "hang")
        eventually(lambda: server.windows() and any(
            row["duration_ms"] > 1000 for row in report(server.extract().path).get("stalls", [])))
        stall, = stalls_in(server.extract().path, "hanging_handler")
    assert stall["note"] == "had not ended"


def test_one_slow_command_among_fast_ones_is_found_in_redis(tmp_path):
    need("redis-server", "redis-benchmark")
    isolated("""
        redis-server --port 0 --unixsocket redis --save '' --enable-debug-command yes > log &
        server=$!
        until redis-cli -s redis debug populate 500000 2> /dev/null; do sleep 0.05; done
        redis-benchmark -s redis -t get -l -c 2 > /dev/null &
        $PLUMBLINE record --responsiveness -p $server -o p.json -- sh -c '
            sleep 0.2; redis-cli -s redis keys "*a*b*"; sleep 0.2'""", tmp_path)
    stall, = stalls_in(tmp_path / "p.json", "keysCommand")
    assert re.search(r"^_start;.*;aeMain;.*;processCommand;call;keysCommand", stall["stack"])
    assert "keysCommand" in plumbline("report", tmp_path / "p.json", "--marker",
                                      stall["marker"]).stdout
    assert len(Profile(tmp_path / "p.json").markers("Stall")) < 20


def test_a_threshold_alone_is_refused():
    done = run(PLUMBLINE, "record", "--stall-threshold", "5ms", "true", status=2)
    assert "has no effect without sampling.responsiveness" in done.stderr
