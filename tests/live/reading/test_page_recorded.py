"""The built-in page of a real recording, in the measures that are not of time."""

from support.browser import chromium
from support.page import Page, reported_functions
from support.profiles import record
from support.reports import report
from support.tools import build, plumbline


def test_memory_and_events_have_the_reports_figures_in_any_range(tmp_path):
    steps = build("heap/steps.c", tmp_path)
    script = f"exec {steps} < <(sleep 0.3; echo hold leak; sleep 1; echo drop; sleep 0.1)"
    path = record(tmp_path, "--heap", "-e", "page-faults", "--", "bash", "-c", script).path
    plumbline("convert", path, "-o", tmp_path / "page.html")
    held_s = next(row["end_ms"] for row in report(path)["timeline"]
                  if row["command_line"] == "sleep 1") / 1000 - 0.05
    with chromium() as browser:
        page, names = Page(browser, (tmp_path / "page.html").as_uri()), []
        for flags in [["measure=retained"], ["measure=retained", f"to={held_s:.3f}s"],
                      ["measure=retained-blocks", f"to={held_s:.3f}s"], ["measure=allocated"],
                      ["measure=page-faults", "from=0.2s"]]:
            page.go("&".join(flags))
            rows = page.functions()
            assert rows == reported_functions(path, *(f"--{flag}" for flag in flags))
            names.append({"hold", "leak"} & {row[0] for row in rows})
    assert names[:2] == [{"leak"}, {"hold", "leak"}]
