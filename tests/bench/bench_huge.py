"""Huge programs: Chromium, which has almost no unwind tables, and Firefox, which has 14 MB of them.

Each starts, keeps a page busy, and exits, with no network. Our CPU time is what the summary gives,
naming and saving included, less that of recording `true`.
"""

import json
import re
import tempfile
from pathlib import Path

from measure import PLUMBLINE, PROGRAMS, heading, measure, target

PAGE = f"file://{PROGRAMS}/busy_page.html#20"
BROWSERS = {
    "Chromium": ["chromium", "--headless", "--no-sandbox", "--disable-gpu",
                 "--disable-background-networking", "--user-data-dir=.", "--dump-dom", PAGE],
    "Firefox": ["sh", "-c", 'HOME=$PWD exec firefox-esr --headless --screenshot "$PWD/s.png" "$0"',
                PAGE],
}


def record(command: list[str]) -> tuple[float, dict[str, float]]:
    """Our CPU seconds, and the report's summary."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output = measure(["timeout", "-sKILL", "120", "unshare", "-npf", "--kill-child",
                          "--mount-proc", PLUMBLINE, "record", "-o", "p.json.gz",
                          "--", *command], folder).output
        report = measure([PLUMBLINE, "report", "--json", "p.json.gz"], folder).output
    used = re.findall(r"The profiler used ([\d.]+) (m?)s of CPU", output)[0]
    return float(used[0]) / (1000 if used[1] else 1), json.loads(report)["summary"]


def main() -> None:
    heading("Huge programs")
    start_up_s, _ = record(["true"])
    for name, command in BROWSERS.items():
        ours_s, summary = record(command)
        theirs_s = summary["cpu_ms"] / 1000
        print(f"{name}: {theirs_s:.1f} s of CPU; ours {ours_s:.2f} s, start-up {start_up_s:.2f} s")
        target(f"{name}, samples and events lost", summary["lost_samples"] + summary["lost_events"],
               at_most=0)
        target(f"{name}, % complete", 100 * summary["complete_share"], at_least=99)
        target(f"{name}, our CPU time over its own", (ours_s - start_up_s) / theirs_s, at_most=0.1)


if __name__ == "__main__":
    main()
