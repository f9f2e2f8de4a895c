"""The saved page, used in a real browser as a person would: by mouse, keyboard and touch."""

from unittest.mock import ANY

import pytest

from support.daemon import eventually
from support.made_up import MadeUp, frame, pseudo_frame
from support.page import Page, reported_functions
from support.reports import changed, diff, report
from support.synthetic import write_synthetic
from support.tools import plumbline


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of one profile or two, which must then make no error and no request."""
    path = tmp_path / "page.html"

    def opener(*profiles, fragment="", flags=()):
        paths = [made.save(tmp_path / f"{i}.json") if isinstance(made, MadeUp) else made
                 for i, made in enumerate(profiles)]
        plumbline("report", *["--diff"] * (len(paths) - 1), *paths, "-o", path, *flags)
        return Page(browser, path.as_uri() + fragment)

    yield opener
    assert browser.complaints() == []
    assert {url.partition("#")[0] for url in browser.requests()
            if not url.startswith(("data:", "chrome", "about:", "blob:"))} == {path.as_uri()}


def two_processes():
    lex = frame("lex", file="/src/lex.c", line=7)
    return (MadeUp().thread([(["main", "parse", lex], 200), ("main;parse;copy", 200),
                             ("main;write;copy;copy", 400),
                             (["main", pseudo_frame("[sleeping]", "Idle")], 3000)], process="db",
                            markers=[("Request", 1, 100, 500, None, None)])
            .thread([("run", 200)], process="cron", pid=2))


def test_a_click_zooms_and_the_zoom_outlasts_other_changes(show):
    page = show(two_processes())
    assert page.tooltip(3, 0.3) == ["lex", "200.0 ms (20.0%), self 200.0 ms", "Kind: User",
                                    "Library: app", "File: /src/lex.c", "Process: db"]
    assert page.tooltip(3, 0.9) == []
    page.zoom(2, 0.2)
    assert page.text("#status") == "parse 400.0 ms (40.0%), self 0.0 ms"
    page.click("#measure [value=wall]")
    assert page.text("#status") == "parse 400.0 ms (10.0%), self 0.0 ms"
    page.click("#invert")
    assert {page.tooltip(1, x)[0] for x in (0.1, 0.9)} == {"lex", "copy"}
    page.click("#reset")
    assert [page.tooltip(1, x)[:2] for x in (0.1, 0.8)] == [
        ["[sleeping]", "3.00 s (75.0%)"], ["copy", "600.0 ms (15.0%)"]]
    assert "Waiting" in page.text("#kinds") and "Idle" not in page.text("#kinds")


def test_back_a_reload_and_a_link_give_the_same_view_and_controls(show, browser):
    def view():
        return [page.text(part) for part in ("#summary", ".chip", "#status")], page.read(
            "[measure.value, document.getElementById('from').value, search.value]")

    page = show(two_processes())
    first = view()
    page.enter("#filter-value", "db")
    page.click("#measure [value=waiting]")
    page.enter("#from", "2.8")
    chosen, link = view(), browser.call("/url", "GET")
    assert chosen == (["Waiting: 1.00 s in a slice of 1001 ms, filtered", "process=db",
                       "all 1.00 s (100.0%)"], ["waiting", "2.8s", ""])
    browser.visit("about:blank")
    browser.call("/back")
    assert view() == chosen
    browser.call("/refresh")
    assert view() == chosen
    for _ in range(3):
        browser.call("/back")
    assert view() == first
    page = Page(browser, link)
    assert view() == chosen


def test_the_keyboard_alone_moves_zooms_and_reads(show, browser):
    page = show(two_processes())
    for _ in range(40):
        browser.press("Tab")
        if browser.call("/execute/sync", args=[], script="return document.activeElement == graph"):
            break
    browser.press("Down", "Down", "Right")
    assert page.text("#status[role=status]") == "write 400.0 ms (40.0%), self 0.0 ms"
    browser.press("Enter")
    assert page.fragment == "zoom=main&zoom=write"
    browser.press("Escape", "/", *"run")
    assert (page.fragment, page.text("#matches")) == ("search=run", "Matched: 20.0%")
    page.read("plot.focus()")
    browser.press("Down", "Right")
    assert page.read("[...times.querySelectorAll('input')].map((end) => end.value)") == [
        "0.02s", "3.801s"]


def test_a_phone_can_tap_drag_and_search_without_scrolling_sideways(show, browser):
    browser.emulate(375, 700, touch=True)
    page = show(two_processes())
    page.drag_chart(0.01, 0.15, "touch")
    assert page.fragment.startswith("from=0.0") and "&to=0.5" in page.fragment
    page.click("#whole")
    page.zoom(2, 0.2, "touch")
    eventually(lambda: page.fragment == "zoom=main&zoom=parse")
    page.enter("#search", "lex")
    assert page.text("#status").startswith("parse 400.0 ms")
    assert page.text("#matches") == "Matched: 50.0% of the zoom"
    for part in "#status", "#matches":
        assert page.bounds(part)["width"] > 100 and page.bounds(part)["right"] <= 375
    assert page.read("document.documentElement.scrollWidth") == 375


def test_a_tap_right_after_a_quick_drag_is_not_lost(show, browser):
    browser.emulate(375, 700, touch=True)
    page = show(two_processes())
    place = page.place(2, 0.2)
    page.drag_chart(0.01, 0.95, "touch")
    browser.drag(place, place, "touch")
    eventually(lambda: "&zoom=main&zoom=parse" in page.fragment)


def test_a_finger_that_moves_up_the_chart_scrolls_the_page(show, browser):
    browser.emulate(375, 700, touch=True)
    page = show(two_processes())
    bottom = page.bounds("#plot")["bottom"]
    browser.drag((200, bottom - 20), (205, bottom - 120), "touch")
    eventually(lambda: page.bounds("#plot")["bottom"] < bottom - 20)
    assert page.fragment == ""


def test_a_search_counts_a_sample_once_and_narrows_the_table(show):
    page = show(two_processes())
    for query, result in [("/^(lex|run)$/", "Matched: 40.0%"), ("/(/", "Not a valid pattern"),
                          ("COPY ", "Matched: 60.0%")]:
        page.enter("#search", query)
        assert page.text("#matches") == result
    assert page.color(3, 0.15) == page.color(4, 0.7) != page.color(3, 0.35)
    assert page.functions() == [["copy", "600.0 ms 60.0%", "600.0 ms 60.0%"]]


@pytest.mark.parametrize("dark", [False, True])
def test_text_on_every_kind_of_box_has_enough_contrast(show, browser, dark):
    def luminance(color):
        linear = [c / 3294 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in color]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    browser.emulate(dark=dark)
    looks = show(two_processes()).read("""[true, false].flatMap((faded) => [
        ...[...KIND_TONES.keys(), "Python", ""].flatMap((kind) =>
          [..."abcdefgh"].map((name) => new Palette().ofKind(kind, name, faded))),
        ...[-1, -0.1, 0.1, 1].map((change) => new Palette().ofChange(change, faded)),
      ]).map((look) => [look.fill, look.ink].map((color) => {
        const context = new OffscreenCanvas(1, 1).getContext("2d");
        context.fillStyle = color;
        context.fillRect(0, 0, 1, 1);
        return [...context.getImageData(0, 0, 1, 1).data];
      }))""")
    pairs = [[luminance(color) for color in look] for look in looks]
    assert all((fill < ink) == dark for fill, ink in pairs)
    assert min(max(pair) / min(pair) for pair in pairs) >= 4.5


def test_every_measure_filter_and_switch_gives_the_reports_figures(show, tmp_path):
    path = tmp_path / "all.json"
    write_synthetic(path, samples=400, with_bytes=True)
    page = show(path)
    thread = report(path, "--measure=cpu")["threads"][0]
    for fragment in [
            "measure=cpu", "measure=waiting", "measure=wall&from=0.013s&to=0.07s",
            "measure=allocated&where=kind=o*", "measure=cpu&no-inlines=1&scripts-only=1",
            "measure=wall&scripts-only=1", "measure=wall&no-inlines=1",
            f"measure=cpu&process={thread['pid']}", f"measure=wall&thread={thread['tid']}",
            f"measure=cpu&where=process={thread['process'][:2]}*"]:
        flags = [f"--{part}".replace("s=1", "s").replace("only=1", "only")
                 for part in fragment.split("&")]
        page.go(fragment)
        assert page.functions() == reported_functions(path, *flags), fragment


def test_the_table_sorts_and_leads_to_callers_callees_lines_and_groups(show, tmp_path):
    page = show(two_processes(), fragment="#marker=Request%231")
    assert page.functions() == reported_functions(tmp_path / "0.json", "--marker=Request#1")
    page.click(".chip")
    page.click("#sort-total")
    assert [row[0] for row in page.rows()[:2]] == ["main app", "copy app"]
    page.click("#sheet tr:nth-child(2) button")
    assert sorted(page.rows(".callers")) == sorted(
        [f"{row['function']} app", f"{row['total_ms']:.1f} ms {row['total_share']:.1%}"]
        for row in report(tmp_path / "0.json", "--function=copy")["callers"]) != []
    assert page.rows(".callees") == [["copy app", "400.0 ms 40.0%"]]
    page.go("function=lex")
    assert page.rows(".lines") == [["7", "", "200.0 ms 20.0%"]]
    page.go("table=groups&group-by=process")
    assert page.rows() == [["db", "800.0 ms 80.0%"], ["cron", "200.0 ms 20.0%"]]


def test_a_slice_an_empty_range_and_a_bad_address_say_so(show):
    page = show(two_processes(), flags=["--from=1s", "-p", "db"])
    assert "a slice of a recording: from 1 s, process=db" in page.text("#subtitle")
    assert page.text("#summary").startswith("Waiting: 2.80 s")
    for fragment, part, words in [
            ("measure=cpu", "#empty", "no samples"), ("from=soon", "#problem", "is not a time"),
            ("from=2s&to=1s", "#problem", "range is empty"), ("where=db", "#problem", "KEY=GLOB"),
            ("measure=heat", "#problem", "was not recorded"), ("zoom=gone", "#unreached", "near")]:
        page.go(fragment)
        assert words in page.text(part)


@pytest.mark.parametrize("name", [
    "</script><!--<script>@SCRIPT@<img src=picture.png onerror='document.body.remove()'>",
    "a;b\n\x1b[2J\u2028\"\\&amp;#%", "__proto__", "函数😀" * 2000], ids=lambda name: ascii(name[:9]))
def test_hostile_names_stay_text(show, name):
    page = show(MadeUp().thread([([name], 1)], process=name), fragment="#group-by=process")
    page.zoom(1, 0.5)
    assert [page.text(part) for part in ("#status b", "#legend", "td button")] == [name] * 3
    assert page.text("#unreached") is None


def test_the_pages_policy_bars_every_request(show, browser):
    show(two_processes())
    assert browser.call("/execute/async", args=[], script=(
        "fetch('data:,x').then(() => arguments[0]('loaded'), () => arguments[0]('barred'))"
    )) == "barred"
    assert "Content Security Policy" in browser.complaints()[0]


def test_a_stack_twenty_thousand_deep_scrolls_to_its_leaf_and_escape_returns(show, browser):
    page = show(MadeUp().thread([(["recurse"] * 20000 + ["leaf"], 1)]))
    while page.read("scroller.scrollTop < (scroller.scrollTop = 1e9, scroller.scrollTop)"):
        pass
    assert page.tooltip(20001, 0.5)[0] == "leaf"
    page.zoom(20001, 0.5)
    browser.press("Escape")
    assert page.tooltip(0, 0.5)[0] == "all" and page.color(0, 0.5)[3] == 255


def redness(page, row, fraction):
    red, _, blue, _ = page.color(row, fraction)
    return 0 if abs(red - blue) < 20 else 1 if red > blue else -1


def run(interval_ms, **weights):
    samples = [(["main", *name.split("_")], weight) for name, weight in weights.items()]
    return MadeUp(interval_ms).thread(samples * 100)


def test_a_difference_is_red_where_slower_blue_where_faster_and_grey_for_noise(show):
    page = show(run(1, a=20, b=40, c=30, d=30, gone=30), run(0.5, a=88, b=44, c=66, d=66))
    assert page.tooltip(2, 0.2)[:2] == ["a", "2.00 s → 4.40 s (+120.0%)"]
    assert page.tooltip(2, 0.9)[:2] == ["d", "3.00 s → 3.30 s (+10.0%), no significant change"]
    assert [redness(page, 2, x) for x in (0.2, 0.45, 0.9)] == [1, -1, 0]
    page.enter("#search", "/^[ab]$/")
    assert [redness(page, 2, x) for x in (0.2, 0.45)] == [1, -1]
    page.zoom(1, 0.5)
    page.click("#side-old")
    assert page.tooltip(2, 0.9)[:2] == ["gone", "3.00 s → 0.0 ms (-100.0%)"]
    assert "zoom=main" in page.fragment


def test_where_the_total_changed_greatly_an_unchanged_box_stays_grey(show, tmp_path):
    page = show(run(1, hot=10, hot_copy=1, cold_copy=20, rest=30),
                run(1, hot=400, hot_copy=40, cold_copy=20, rest=30), fragment="#invert=1")
    expected = diff(tmp_path / "0.json", tmp_path / "1.json")
    assert f"6.10 s → 49.00 s (+703.3%). Verdict: {expected['summary']['verdict']}." in page.text(
        "#summary")
    assert {row[0]: row[-1] for row in page.functions() if row[-1].endswith("er")} == changed(
        expected["self"]) == {"hot": "slower", "copy": "slower"}
    assert [(page.tooltip(2, x)[0], redness(page, 2, x)) for x in (0.85, 0.92)] == [
        ("hot", 1), ("cold", 0)]
    assert (page.tooltip(1, 0.97)[0], redness(page, 1, 0.97)) == ("rest", 0)


def test_scripts_of_one_name_stay_apart_as_in_the_report(show, tmp_path):
    one, two = (frame("main", None, "Script", f"/app/@x/{name}.js", 1) for name in ("one", "two"))
    page = show(MadeUp().thread([([one], 10), ([two, "work"], 30)]))
    assert page.functions() == reported_functions(tmp_path / "0.json")
    page.click("#sheet tr:nth-child(2) button")
    assert page.text("#sheet dl") == "self10.0 ms (25.0%)total10.0 ms (25.0%)"


def test_a_difference_in_waiting_is_at_the_places_that_the_report_names(show, tmp_path):
    def waiting(lock_ms):
        asleep = [frame("futex", "libc.so.6"), pseudo_frame("[sleeping]", "Idle")]
        return MadeUp().thread([(["main", "book", *asleep], lock_ms),
                                (["main", "idle", *asleep], 10)] * 100)

    page = show(waiting(10), waiting(50), flags=["--measure=waiting"])
    rows = diff(tmp_path / "0.json", tmp_path / "1.json", "--measure=waiting")["self"]
    assert page.functions() == sorted(
        [row["function"], f"{row['old_ms'] / 1000:.2f} s", f"{row['new_ms'] / 1000:.2f} s",
         ANY, row["verdict"]] for row in rows)
    assert changed(rows) == {"book": "slower"}
