"""The daemon at work: windows, snapshots, extracts, triggers and the HTTP routes."""

import datetime
import os
import re
import signal
import stat
import urllib.error
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.client import opened
from support.daemon import child_of, eventually, length_ms, own_server, window_length_ms
from support.profiles import MAIN, Profile, assert_stacks, rows, weight_of
from support.tools import PLUMBLINE, ROOT, build, need, plumbline, run

CHAIN = MAIN + ";outer;middle;leaf"


@pytest.fixture
def server(tmp_path):
    with own_server(tmp_path) as made:
        build("chain.c", tmp_path)
        yield made


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A store from two runs of the daemon, with one program running through both."""
    with own_server(tmp_path_factory.mktemp("stored")) as made:
        load = made.spawn(build("chain.c", made.folder), "600")
        for _ in range(2):
            made.start()
            made.await_more("windows_total", 3)
            made.await_more("samples_total", 50)
            made.stop()
        os.kill(child_of(load), signal.SIGKILL)
        yield made


def dated_samples(profile):
    """(microseconds since 1970, thread, stack, weight) of each sample."""
    found = []
    for thread in profile.threads():
        time_ms = 0
        for sample in rows(thread["samples"]):
            time_ms = sample["time"] if "time" in sample else time_ms + sample["timeDeltas"]
            if sample["stack"] is not None:
                found.append((profile.meta["startTime"] * 1000 + round(time_ms * 1000),
                              thread["name"], profile.folded(sample["stack"], kernel=True),
                              sample.get("weight", 1)))
    return sorted(found)


def test_an_extract_holds_exactly_the_samples_of_its_windows(stored):
    parts = [sample for path in stored.windows() for sample in dated_samples(Profile(path))]
    whole = stored.extract()
    assert Counter(row[1:] for row in dated_samples(whole)) == Counter(row[1:] for row in parts)
    for merged, part in zip(dated_samples(whole), sorted(parts)):
        assert abs(merged[0] - part[0]) < 5000
    assert_stacks(whole.stacks("chain"), CHAIN, share=0.9)
    assert len(whole.threads("^chain$")) == 1
    assert len(whole.markers("Not recorded", "chain")) == 1


def test_adjacent_ranges_share_out_the_samples_in_any_time_zone(stored):
    samples = dated_samples(stored.extract("--name", "chain"))
    middle_us = samples[len(samples) // 3][0] // 1000 * 1000
    zone = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    middle = datetime.datetime.fromtimestamp(middle_us / 1e6, zone)
    before = stored.extract("--name=chain", "--from", "-1h", "--to", middle.isoformat())
    after = stored.extract("--name=chain", "--from", middle.strftime("%Y-%m-%d %H:%M:%S.%f"),
                           env=os.environ | {"TZ": "IST-5:30"})
    assert len(dated_samples(before)) + len(dated_samples(after)) == len(samples)
    assert dated_samples(before)[-1][0] - 2000 < middle_us < dated_samples(after)[0][0] + 2000
    assert [thread["name"] for thread in before.threads()] == ["chain"]


@pytest.mark.parametrize("arguments, status, message", [
    (["--to", "2001-01-01"], 1, "has no readable window of that time; it reaches from 20"),
    (["--from", "now", "--to", "-1m"], 2, "--to must be later than --from"),
    (["--from", "01/02/2026"], 2, "--from: '01/02/2026' is not a time such as"),
    (["--name", "nobody"], 1, "no thread of that time passes the filters"),
    (["--store", "."], 1, ". holds no windows"),
])
def test_extract_says_why_it_has_nothing(stored, arguments, status, message):
    assert message in plumbline("extract", "-c", "d.yaml", "-o", "none.json", *arguments,
                                cwd=stored.folder, status=status).stderr
    assert not (stored.folder / "none.json").exists()


def assert_client_shows_chain(path):
    with opened(path) as client:
        assert "chain" in client.text("profile", "info")


def test_the_client_opens_windows_and_extracts(stored):
    assert_client_shows_chain(stored.windows()[1])
    plumbline("extract", "-c", "d.yaml", "-o", "all.jslb.gz", cwd=stored.folder)
    assert_client_shows_chain(stored.folder / "all.jslb.gz")


def test_brief_processes_share_tracks_in_a_window_and_have_their_own_in_an_extract(server):
    # On a slow machine the runs last long enough for counters, which would keep them apart.
    server.start(window="10m", rest="sampling: {rate: 200}\ncounters: {cpu: false, memory: false}")
    server.spawn("sh", "-c", "for i in $(seq 20); do ./chain 0.02 run$i & ./chain 0.02; wait; done;"
                 "sleep 0.1").wait()
    server.stop()
    extract = server.extract()
    assert len(extract.threads("^chain$")) > 20
    with opened(server.windows()[0]) as client:
        assert "./chain 0.02 run" in client.text("profile", "markers", "--search", "run1")
    stored = Profile(server.windows()[0])
    assert len(stored.threads("^chain$")) < 15
    assert dated_samples(stored) == dated_samples(extract)


def test_three_lines_are_enough(server):
    (server.folder / "3.yaml").write_text("continuous:\n  store:\n    directory: store\n")
    script = (f"mount -t tmpfs none /run; {PLUMBLINE} daemon -c 3.yaml & "
              "until [ -S /run/plumbline/control ]; do kill -0 $!; sleep 0.05; done; ./chain 1; "
              f"{PLUMBLINE} snapshot -c 3.yaml --last 5m -o now.json.gz; kill $!; wait $!")
    assert server.spawn("sh", "-ec", script).wait(60) == 0
    assert len(server.windows()) == 1
    profile = server.extract()
    assert profile.meta["interval"] == pytest.approx(1000 / 19)
    assert weight_of(profile.stacks("chain"), CHAIN) >= 5
    assert_client_shows_chain(server.folder / "now.json.gz")


def test_a_snapshot_reaches_this_moment_and_leaves_the_window_whole(server):
    server.start(window="10m")
    assert stat.S_IMODE((server.folder / "control").stat().st_mode) == 0o600
    server.spawn("sh", "-c", "cp chain gone; ./gone 0.6; rm gone").wait()
    first = server.snapshot("5m")
    assert_stacks(first.stacks("gone"), CHAIN, share=0.9)
    assert "history reaches back only" in first.stderr
    server.spawn("./chain", "0.6").wait()
    recent = server.snapshot("500ms")
    assert length_ms(recent) == pytest.approx(500, abs=150) and not recent.stacks("gone")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: plumbline("snapshot", "-c", "d.yaml", "-o", f"{i}.folded",
                                          cwd=server.folder), range(8)))
    assert not server.windows()
    whole = server.snapshot("5m")
    server.stop()
    assert len(server.windows()) == 1 and not (server.folder / "control").exists()
    assert server.extract().stacks("gone|chain") == whole.stacks("gone|chain")
    assert "cannot reach a daemon" in plumbline("snapshot", "-c", "d.yaml", "-o", "x.json",
                                                cwd=server.folder, status=1).stderr


def test_another_user_gets_no_snapshot_even_through_an_open_socket(server):
    server.start()
    for mode, message in (0o600, "try sudo"), (0o666, "only the daemon's user may ask it"):
        (server.folder / "control").chmod(mode)
        server.folder.chmod(0o777)
        with open(PLUMBLINE, "rb") as program:
            done = run(f"/proc/self/fd/{program.fileno()}", "snapshot", "--control-socket=control",
                       "-o", "x.json", cwd=server.folder, user=65534, status=1,
                       pass_fds=[program.fileno()])
        assert message in done.stderr


def test_a_sleeping_thread_keeps_its_stack_across_windows(server):
    server.spawn("sleep", "600")
    server.start(rest="sampling: {rate: 100, off_cpu: true}\ntargets: {names: [sleep]}")
    server.await_more("windows_total", 4)
    server.stop()
    for path in server.windows()[1:-1]:
        stacks = server.ask("convert", path).stacks("sleep", idle=True)
        assert weight_of(stacks, "nanosleep") == \
            pytest.approx(window_length_ms(path) / 10, abs=4)


def test_history_and_store_stay_within_their_limits_and_spare_other_files(server):
    server.store.mkdir()
    others = ["notes.txt", "20200101T000000Z.jslb.gz", "20200101T000000.000Z-5ms.jslb.gz.bak"]
    for name in [*others, "20200101T000000.000Z-5ms.jslb.gz", ".plumbline-unfinished-0"]:
        (server.store / name).write_text("x")
    server.spawn("./chain", "600")
    server.start("memory: 16KiB\n  store: {directory: store, max_size: 24KiB}", window="100ms")
    server.await_more("windows_total", 20)
    assert 0 < server.metric("history_bytes") <= 16 * 1024
    assert "history reaches back only" in server.snapshot("1h").stderr
    server.stop()
    assert 12 * 1024 < sum(path.stat().st_size for path in server.windows()) <= 24 * 1024
    assert sorted(set(os.listdir(server.store)) - {path.name for path in server.windows()}) == \
        sorted(others)


def test_old_windows_are_deleted(server):
    server.start("store: {directory: store, max_age: 1s}")
    first = eventually(server.windows)[0]
    eventually(lambda: not first.exists())
    assert server.windows()


def triggers(server):
    return sorted(server.store.glob("triggers/*.trigger.jslb.gz"))


def test_a_signal_saves_the_time_around_it_and_samples_faster_after(server):
    server.spawn("./chain", "600")
    server.start("triggers: {before: 1s, after: 1s, rate: 1000}", rest="sampling: {rate: 100}")
    server.await_more("windows_total", 5)
    server.signal(signal.SIGUSR1)
    profile = server.ask("convert", eventually(lambda: triggers(server))[0])
    assert profile.facts("Recording")["Trigger"] == "SIGUSR1"
    assert 1900 < length_ms(profile) < 3000
    weights = [row[3] for row in dated_samples(profile) if row[1] == "chain"]
    assert weights == sorted(weights, reverse=True) and (weights[0], weights[-1]) == (10, 1)
    assert server.metric("rate_hertz") == 100
    eventually(lambda: f"{triggers(server)[0].name}. Most of its CPU time went to chain "
               in server.log())


@pytest.mark.parametrize("threshold, reason", [
    ("cpu: 1%", "CPU use at"), ("cpu_pressure: 5%", "CPU pressure at"),
    ("process_memory: 1MiB", r"process \d+ \([a-z]+\) at"),
])
def test_a_threshold_fires_once_in_its_cooldown_even_across_a_reload(server, threshold, reason):
    if "pressure" in threshold and not os.path.exists("/proc/pressure/cpu"):
        pytest.skip("this kernel does not measure pressure")
    for _ in range(2):
        server.spawn("taskset", "-c", str(min(os.sched_getaffinity(0))), "./chain", "600")
    server.start(f"triggers: {{{threshold}, after: 100ms, cooldown: 1h}}")
    profile = server.ask("convert", eventually(lambda: triggers(server))[0])
    assert re.match(reason, profile.facts("Recording")["Trigger"])
    server.signal(signal.SIGHUP)
    eventually(lambda: server.log().count("Sampling at") == 2)
    server.await_more("windows_total", 6)
    assert len(triggers(server)) == 1


def test_a_threshold_that_is_not_reached_does_not_fire(server):
    server.start("triggers: {process_memory: 1TiB, memory_pressure: 100%, after: 0}")
    server.await_more("windows_total", 7)
    assert "Triggered" not in server.log() and not triggers(server)


def test_pprof_and_promtool_read_the_routes(server):
    need("go", "promtool")
    server.spawn("./chain", "600")
    server.start(window="10m")
    top = run("go", "tool", "pprof", "-top", "-cum", "-symbolize=none",
              f"http://{server.address}/debug/pprof/profile?seconds=1",
              env=os.environ | {"PPROF_TMPDIR": str(server.folder), "NO_PROXY": "*"}).stdout
    assert "Type: cpu" in top and " middle\n" in top
    run("promtool", "check", "metrics", input=server.get("/metrics").decode())
    assert server.metric("samples_total") > 20
    for route, status in ("/debug/pprof/profile?seconds=1e9", 400), ("/", 404):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            server.get(route)
        assert refusal.value.code == status


def test_systemd_hears_of_each_state(server):
    server.start(notifies=True)

    def await_notice(wanted):
        while not server.notices.recv(100).startswith(wanted):
            pass
    assert server.notices.recv(100) == b"READY=1"
    assert server.notices.recv(100) == b"WATCHDOG=1"
    server.signal(signal.SIGHUP)
    await_notice(b"RELOADING=1")
    assert server.notices.recv(100) == b"READY=1"
    server.signal(signal.SIGTERM)
    await_notice(b"STOPPING=1")


def test_the_unit_is_valid_and_its_capabilities_are_enough(server):
    need("systemd-analyze", "setpriv")
    text = (ROOT / "configs/plumbline.service").read_text()
    unit = server.folder / "plumbline.service"
    unit.write_text(text.replace("/usr/local/bin/plumbline", str(PLUMBLINE)))
    assert "plumbline" not in run("systemd-analyze", "verify", unit).stderr
    assert "\nRestrictSUIDSGID" not in text, "it blocks openat2(), and so loses names"
    granted = [word[4:].lower() for line in text.splitlines() if line.startswith("Capability")
               for word in line.partition("=")[2].split()]
    server.configure("listen: ':80'")
    server.folder.chmod(0o755)
    server.spawn("setpriv", "--reuid=65534", "./chain", "600")
    assert server.spawn("unshare", "--net", "setpriv", "--no-new-privs",
                        "--bounding-set=-all,+" + ",+".join(granted),
                        PLUMBLINE, "daemon", "-c", "d.yaml", "-d", "2s").wait(60) == 0
    assert_stacks(server.extract().stacks("chain"), CHAIN, share=0.9, at_least=20)
