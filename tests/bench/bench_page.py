"""The built-in page in headless Chromium: how soon it can be used, and how long a zoom takes.

It uses the million samples of bench_formats.py and the week of bench_store.py.
"""

import importlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import bench_formats
import bench_store
from measure import PLUMBLINE, ROOT, heading, measure, spread, target
from peers import OWN_PID_NAMESPACE

ROUNDS = 5
# Each script ends when nothing is under way, and a frame has been drawn.
SETTLED = """const done = arguments[0], settle = (then) => requestAnimationFrame(() =>
  document.querySelector('.started') && !document.querySelector('[aria-busy=true]') ?
    setTimeout(then) : problem.hidden ? settle(then) : done(problem.textContent));"""
LOADED = SETTLED + "settle(() => done(problem.hidden ? performance.now() : problem.textContent));"
ZOOMED = SETTLED + """
  const {left, top, width} = graph.getBoundingClientRect(), start = performance.now();
  graph.dispatchEvent(new MouseEvent('click', {clientX: left + width * %f, clientY: top + %d}));
  settle(() => done(location.hash.includes('zoom=') ? performance.now() - start : 'no zoom'));"""
MOVED = SETTLED + """const start = performance.now();
  addEventListener('hashchange', () => settle(() =>
    done(problem.hidden ? performance.now() - start : problem.textContent)), {once: true});
  location.hash = '%s';"""


def timed_ms(browser: Any, script: str) -> float:
    return float(browser.call("/execute/async", args=[], script=script))


def explore(browser: Any, address: str, ranges: dict[str, str], peer_s: float) -> None:
    loads_s, zooms_ms = [], []
    moves_ms: dict[str, list[float]] = {name: [] for name in ranges}
    for number in range(ROUNDS):
        browser.visit("about:blank")
        browser.visit(address)
        loads_s.append(timed_ms(browser, LOADED) / 1000)
        zooms_ms.append(timed_ms(browser, ZOOMED % (0.3 + number / 10, 50)))
        for name, fragment in ranges.items():
            moves_ms[name].append(timed_ms(browser, MOVED % fragment))
    print(f"s until usable: {spread(loads_s)}, or {median(loads_s) / peer_s:.2f} times "
          f"`report`'s {peer_s:.2f} s; ms for a zoom: {spread(zooms_ms)}")
    for name, times_ms in moves_ms.items():
        print(f"ms to show {name}: {spread(times_ms)}")
    target("s until usable", median(loads_s), at_most=2)
    target("ms for a zoom", median(zooms_ms), at_most=100)


@contextmanager
def served(*arguments: str | Path) -> Iterator[str]:
    with subprocess.Popen([PLUMBLINE, "open", "--page", "--no-browser", *arguments], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def million(browser: Any) -> None:
    profile = bench_formats.recording()
    page = profile.with_suffix(".html")
    ranges = {"a range": "from=2s&to=9s", "it inverted": "from=2s&to=9s&invert=1"}
    peer = measure([PLUMBLINE, "report", profile, "--show=self,total", "--json", "-n1"])
    measure([PLUMBLINE, "convert", profile, "-o", page])
    heading(f"A million samples as a saved page of {page.stat().st_size / 1e6:.0f} MB")
    explore(browser, page.as_uri(), ranges, peer.wall_s)
    heading("The same, served by `open`")
    with served(profile) as address:
        explore(browser, address, ranges, peer.wall_s)


def week(browser: Any) -> None:
    def date(day: float) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(first_s + day * bench_store.DAY_S))

    store, first_s = bench_store.week_store(), bench_store.WEEK_START_S
    heading("A week's store, served by `open`")
    peer = measure([PLUMBLINE, "report", "--store", store, "--from", date(7 - 1 / 24)])
    with served("--store", store) as address:
        explore(browser, address, {"a minute": f"from={date(3)}&to={date(3 + 1 / 1440)}",
                                   "a day": f"from={date(3)}&to={date(4)}",
                                   "the whole week": f"from={date(0)}"}, peer.wall_s)


if __name__ == "__main__":
    if os.getpid() != 1:
        os.execvp("unshare", [*OWN_PID_NAMESPACE, sys.executable, "-B", *sys.argv])
    sys.path.append(str(ROOT / "tests"))
    with importlib.import_module("support.browser").chromium() as chromium:
        for part in sys.argv[1:] or ["million", "week"]:
            {"million": million, "week": week}[part](chromium)
