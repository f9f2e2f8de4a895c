"""The page as `open` serves it, for a file, two files and a store."""

import http.server
import json
import os
import shutil
import threading
import time

import pytest

from support.daemon import eventually
from support.made_up import MadeUp
from support.page import Page, reported_functions
from support.reports import changed, diff, report
from support.running import NOBODY
from support.tools import need_root, plumbline
from support.viewer import Program, seen_by_browser, serving, stand_in_browser

MIDNIGHT_S = 1767225600  # 2026-01-01


def at(clock):
    return f"2026-01-01T{clock}Z"


def two_phases():
    return MadeUp().thread([("main;parse", 10), ("main;send", 10)] * 100 +
                           [("main;parse", 30), ("main;send", 10)] * 100, process="api")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Windows of an hour from 00:00 to 08:00, but for 02:00. From 05:00 on, `parse` is slow."""
    store = tmp_path_factory.mktemp("store")
    for hour in set(range(8)) - {2}:
        start_s = MIDNIGHT_S + 3600 * hour
        window = MadeUp(100, start_s * 1000).recorded()
        window.thread([("main;serve", 100)] * 360, process="web", pid=1)
        window.thread([("main;parse", 80 if hour >= 5 else 10)] * 360, process="api", pid=2)
        window.end_ms = 3600_000
        name = time.strftime("%Y%m%dT%H%M%S.000Z-3600000ms.jslb.gz", time.gmtime(start_s))
        plumbline("convert", window.save(store / "w.json"), "-o", store / name)
    window.facts.append(("Recording", "Trigger", "string", "<b>CPU</b> at 99%"))
    (store / "triggers").mkdir()
    plumbline("convert", window.save(store / "w.json"), "-o",
              store / "triggers/20260101T050000.000Z-30000ms.trigger.jslb.gz")
    return store


def test_open_prints_both_links_and_page_chooses_the_built_in_one(tmp_path):
    path = two_phases().save(tmp_path / "p.json")
    with serving(path) as server:
        assert f"\n{server.page}\n" in server.stop() and "from-url" in server.link
    with serving(path, "--page", BROWSER=str(stand_in_browser(tmp_path))) as server:
        assert seen_by_browser(tmp_path)[1:] == [server.link] == [server.page]
    assert "give one profile" in plumbline("open", path, path, status=2).stderr
    assert "holds no windows" in plumbline("open", "--store", tmp_path, status=1).stderr


def test_two_ranges_of_a_file_and_two_files_get_the_reports_verdicts(browser, tmp_path):
    path, old, new = (tmp_path / f"{name}.json" for name in ("whole", "old", "new"))
    two_phases().recorded().save(path)
    plumbline("convert", path, "--to=2s", "-o", old)
    plumbline("convert", path, "--from=2s", "-o", new)
    expected = changed(diff(old, new)["self"])
    assert expected
    for arguments, fragment in [([path], "#old-to=2s&from=2s"), (["--diff", old, new], "")]:
        with serving(*arguments) as server:
            page = Page(browser, server.page + fragment)
            assert page.text("#summary").startswith("CPU time: 2.00 s → 4.00 s (+0.1% per second)")
            assert {row[0]: row[-1] for row in page.functions()
                    if row[-1].endswith("er")} == expected
            page.click("#absolute")
            assert "(+100.2%). Verdict: slower. Functions that changed: 1" in page.text("#summary")


def test_source_lines_come_only_from_a_file_that_the_binary_names(browser, tmp_path):
    program = Program(tmp_path)
    with serving(program.profile) as server:
        page = Page(browser, server.page + "#function=leaf")
        assert page.rows(".lines")[0][:2] == ["1", program.source.read_text().split("\n")[0]]
        assert "does not name" in page.text(".lines:last-child p")
        assert page.rows(".lines:last-child") == [["1", "", "1.0 ms 50.0%"]]


def test_a_store_is_explored_from_hours_down_to_a_second(browser, store):
    def chosen():
        return [f"--{part}" for part in page.fragment.split("&") if not part.startswith("chart")]

    with serving("--store", store) as server:
        page = Page(browser, server.link)
        assert page.functions() == reported_functions("--store", store, "--from", at("07:00"))
        assert page.text("#legend") == "webapi"
        plot, gap = page.bounds("#plot"), page.bounds(".gap")
        assert [(gap[side] - plot["left"]) / plot["width"] for side in ("left", "right")] == (
            pytest.approx([2 / 8, 3 / 8], abs=0.01))
        page.drag_chart(0.1, 0.7)
        assert page.functions() == reported_functions("--store", store, *chosen())
        assert "60 min went unrecorded" in page.text("#summary")
        assert page.read("document.querySelector('.trigger').title").endswith("<b>CPU</b> at 99%")
        page.click(".trigger")
        page.click("#zoom-in")
        page.click("#legend button:last-child")
        page.enter("#to", at("05:00:01"))
        page.click("#zoom-in")
        assert chosen() == [f"--from={at('05:00:00')}", "--where=service=api",
                            f"--to={at('05:00:01')}"]
        assert page.functions() == reported_functions("--store", store, *chosen())
        assert page.text("#scale") == "1 CPU" and page.text("#legend") == "api"
        assert browser.complaints() == []
        assert all(url.startswith((server.link, "data:")) for url in browser.requests())


def test_a_link_compares_two_ranges_of_a_store_and_failures_show(browser, store):
    expected = diff(f"{at('03:00')}..{at('05:00')}", f"{at('05:00')}..{at('07:00')}",
                    "--store", store)
    with serving("--store", store) as server:
        page = Page(browser, f"{server.link}#from={at('05:00')}&to={at('07:00')}")
        page.click("#compare")
        page = Page(browser, browser.call("/url", "GET"))
        assert f"(+63.6%). Verdict: {expected['summary']['verdict']}." in page.text("#summary")
        assert {row[0]: row[-1] for row in page.functions() if row[-1].endswith("er")} == changed(
            expected["self"]) == {"parse": "slower"}
        page.go(f"from={at('02:10')}&to={at('02:20')}")
        assert "no readable window of that time" in page.text("#problem")
        assert page.text("#summary") is None
        browser.call("/back")
        assert page.text("#problem") is None
        server.stop()
        page.click("#compare")
        assert "did not answer" in page.text("#problem")


class Viewer(http.server.BaseHTTPRequestHandler):
    """Takes a profile as the Firefox Profiler does, and posts it back here."""

    def do_GET(self):
        self.send_response(200 if self.path.startswith("/from-post-message/") else 404)
        self.end_headers()
        self.wfile.write(b"""<!DOCTYPE html><script>onmessage = ({data, source}) =>
            data.name == "ready:request" ? source.postMessage({name: "ready:response"}, "*") :
            fetch("/" + data.name, {method: "POST", body: data.profile}).then(() => close())
            </script>""")

    def do_POST(self):
        self.server.got = self.path, self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


def test_the_chosen_range_goes_to_a_file_or_to_the_firefox_profiler(browser, store, tmp_path):
    flags = [f"--from={at('04:50')}", f"--to={at('05:20')}", "--where=service=api"]
    expected = report("--store", store, *flags)["self"]
    browser.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Viewer) as viewer, serving(
            "--store", store, f"--viewer=http://127.0.0.1:{viewer.server_port}") as server:
        threading.Thread(target=viewer.serve_forever, args=[0.02], daemon=True).start()
        page = Page(browser, server.link + "#" + "&".join(flag[2:] for flag in flags))
        for extension in ".pb.gz", ".html":
            page.click("#download")
            page.click(f"#formats [value='{extension}']")
            eventually((tmp_path / f"profile{extension}").exists)
        page.click("#viewer")
        route, body = eventually(lambda: getattr(viewer, "got", None))
        viewer.shutdown()
    (tmp_path / "sent").write_bytes(body)
    assert route == "/inject-profile"
    assert [report(tmp_path / name)["self"] for name in ("sent", "profile.pb.gz")] == [expected] * 2
    assert Page(browser, (tmp_path / "profile.html").as_uri()).functions() == reported_functions(
        "--store", store, *flags)


def test_a_store_needs_the_token_and_refuses_other_origins_hosts_and_flags(store):
    with serving("--store", store) as server:
        def status(path, method="POST", **headers):
            response = server.request(method, path, headers=headers)
            assert "Access-Control-Allow-Origin" not in response.headers
            return response.status

        token, own = server.base.path, server.base.netloc
        assert status(f"{token}/start", Origin=f"http://{own}") == 200
        assert status(f"{token}/start", Host="localhost:1", Origin="http://localhost:1") == 200
        assert status("/start") == status(f"{token[:-1]}/start") == status("/", "GET") == 404
        assert status(f"{token}/profile.json", "GET") == 404
        for origin in "http://127.0.0.1:1", "null", f"http://{own}.invalid":
            assert status(f"{token}/start", Origin=origin) == 403
        assert status(f"{token}/", "GET", Host="rebound.invalid") == 403
        assert status(f"{token}/data", "GET") == 405
        for query in "store=/", "config=x", "from=soon", "where=x", "measure=":
            assert status(f"{token}/data?{query}") == 400
        server.stop()


def test_under_sudo_roots_store_is_served_and_no_browser_starts(store, tmp_path):
    need_root()
    private = shutil.copytree(store, tmp_path / "private")
    os.chmod(private, 0o700)
    with serving("--store", private, SUDO_UID=str(NOBODY), SUDO_GID=str(NOBODY),
                 BROWSER="/no/such") as server:
        reply = server.request("POST", server.base.path + "/start")
        assert json.loads(reply.body)["store"]["from"] == MIDNIGHT_S * 1000
        assert "cannot start" not in server.stop()
