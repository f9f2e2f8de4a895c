"""The HTML flame graph, used in a real browser as a person would: by pointer and keyboard."""

import pytest

from support.browser import chromium
from support.made_up import MadeUp, pseudo_frame
from support.synthetic import write_synthetic
from support.tools import plumbline

ROW_HEIGHT, MARGIN = 20, 8


class Page:
    """A place in the graph is a row, and a fraction of the width."""

    def __init__(self, browser, path):
        self.browser = browser
        browser.visit(path.as_uri())

    def offsets(self, row, fraction):
        canvas = self.browser.evaluate("graph.getBoundingClientRect().toJSON()")
        scrolled = self.browser.evaluate("scroller.scrollTop")
        return canvas, canvas["width"] * fraction, MARGIN + (row + 0.5) * ROW_HEIGHT - scrolled

    def point(self, row, fraction, click=False):
        canvas, x, y = self.offsets(row, fraction)
        self.browser.point(canvas["left"] + x, canvas["top"] + y, click)

    def tooltip(self, row, fraction):
        self.point(row, fraction)
        return self.browser.evaluate(
            "tooltip.hidden ? null : [...tooltip.children].map((line) => line.textContent)")

    def color(self, row, fraction):
        _, x, y = self.offsets(row, fraction)
        return self.browser.evaluate(
            f"[...graph.getContext('2d').getImageData({x}, {y}, 1, 1).data]")


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Opens the graph of one profile or two, which must then make no error and no request."""
    path = tmp_path / "graph.html"

    def opener(*profiles):
        paths = [made.save(tmp_path / f"{i}.json") for i, made in enumerate(profiles)]
        plumbline("report", *["--diff"] * (len(paths) - 1), *paths, "-o", path)
        browser.requests()
        return Page(browser, path)

    yield opener
    assert browser.complaints() == []
    assert [url for url in browser.requests() if not url.startswith(("data:", "chrome"))] == [
        path.as_uri()]


def two_processes():
    return (MadeUp().thread([("main;parse;lex", 200), ("main;parse;copy", 200),
                             ("main;write;copy;copy", 400),
                             (["main", pseudo_frame("[sleeping]", "Idle")], 3000)], process="db")
            .thread([("run", 200)], process="cron", pid=2))


def test_a_click_zooms_in_and_the_button_zooms_out(show, browser):
    page = show(two_processes())
    assert page.tooltip(2, 0.2) == ["parse", "400.0 ms (40.0%)", "Self: 0.0 ms", "app"]
    assert page.tooltip(3, 0.9) is None
    page.point(2, 0.2, click=True)
    assert browser.text("#status") == "parse: 400.0 ms (40.0%)"
    assert page.tooltip(3, 0.9)[0] == "lex"
    browser.click("#reset")
    assert page.tooltip(1, 0.9)[0] == "run"


def test_search_colours_matches_and_counts_a_sample_once(show, browser):
    page = show(two_processes())
    for query, result in [("/^(lex|run)$/", "Matched: 40.0%"), ("/(/", "Not a valid pattern"),
                          ("(", "Matched: 0.0%"), ("COPY", "Matched: 60.0%")]:
        browser.type("#search", query)
        assert browser.text("#matches") == result
    assert page.color(3, 0.15) == page.color(4, 0.7) != page.color(3, 0.35)


def test_inversion_starts_from_the_leaves(show, browser):
    page = show(two_processes())
    browser.click("#invert")
    assert page.tooltip(1, 0.3)[:2] == ["copy", "600.0 ms (60.0%)"]
    assert page.tooltip(2, 0.5)[:2] == ["parse", "200.0 ms (20.0%)"]
    assert page.tooltip(3, 0.2)[:2] == ["write", "400.0 ms (40.0%)"]


def test_the_process_and_the_kind_of_time_can_be_chosen(show, browser):
    page = show(two_processes())
    browser.click("#time [value=wait]")
    assert page.tooltip(2, 0.5)[:2] == ["[sleeping]", "3.00 s (100.0%)"]
    browser.click("#time [value=all]")
    assert browser.text("#status") == "all: 4.00 s (100.0%)"
    browser.click("#process :last-child")
    assert page.tooltip(1, 0.1)[:2] == ["run", "200.0 ms (100.0%)"]


@pytest.mark.parametrize("name", [
    "</script><script>document.body.remove()</script>", "<!--<script>", "@SCRIPT@",
    "<img src=picture.png onerror='document.body.remove()'>", "a;b\n\x1b[2J\u2028\"\\&amp;",
    "__proto__", "函数😀" * 2000], ids=lambda name: ascii(name[:12]))
def test_hostile_names_stay_text(show, browser, name):
    page = show(MadeUp().thread([([name], 1)], process=name))
    assert page.tooltip(1, 0.5)[0] == name
    assert browser.text("#process :last-child") == name


def test_the_pages_policy_bars_every_request(show, browser):
    show(two_processes())
    assert browser.call("/execute/async", args=[], script=(
        "fetch('data:,x').then(() => arguments[0]('loaded'), () => arguments[0]('barred'))"
    )) == "barred"
    assert "Content Security Policy" in browser.complaints()[0]


def test_a_stack_twenty_thousand_deep_scrolls_to_its_leaf(show, browser):
    page = show(MadeUp().thread([(["recurse"] * 20000 + ["leaf"], 1)]))
    browser.evaluate("scroller.scrollTop = scroller.scrollHeight")
    assert page.tooltip(20001, 0.5)[0] == "leaf"
    assert page.color(20001, 0.5)[3] == 255
    browser.click("#invert")
    browser.evaluate("scroller.scrollTop = 0")
    assert page.tooltip(1, 0.5)[0] == "leaf"


def test_a_profile_without_samples_shows_an_empty_root(show, browser):
    show(MadeUp().thread([]))
    assert browser.text("#status") == "all: 0.0 ms (0.0%)"


def test_a_difference_is_red_where_slower_blue_where_faster_and_grey_for_noise(show, browser):
    def run(interval_ms, **weights):
        samples = [(["main", name], weight) for name, weight in weights.items()]
        return MadeUp(interval_ms).thread(samples * 100)
    page = show(run(1, a=20, b=40, c=30, d=30, gone=30), run(0.5, a=88, b=44, c=66, d=66))
    assert page.tooltip(2, 0.2) == ["a", "2.00 s → 4.40 s (+120.0%)"]
    assert page.tooltip(2, 0.9) == ["d", "3.00 s → 3.30 s (+10.0%)", "No significant change"]
    redness = [red - blue for red, _, blue, _ in (page.color(2, x) for x in (0.2, 0.45, 0.9))]
    assert redness[0] > 50 and redness[1] < -50 and abs(redness[2]) < 20
    browser.click("#side [value='0']")
    assert page.tooltip(2, 0.9) == ["gone", "3.00 s → 0.0 ms (-100.0%)"]


def test_a_measure_that_is_not_time_is_shown_in_its_unit(browser, tmp_path):
    write_synthetic(tmp_path / "bytes.html", samples=80, with_bytes=True)
    page = Page(browser, tmp_path / "bytes.html")
    assert page.tooltip(0, 0.5) == ["all", "135,000,000,000 bytes (100.0%)"]
