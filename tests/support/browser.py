"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess

from support.tools import need

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
         "--window-size=1200,1000"]
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c", "Left": "\ue012", "Up": "\ue013",
        "Right": "\ue014", "Down": "\ue015"}


class Browser:
    def __init__(self, port):
        self.port, self.prefix = port, "/session"
        options = {"binary": shutil.which("chromium"),
                   "args": FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)}
        session = self.call("", capabilities={"alwaysMatch": {
            "goog:chromeOptions": options,
            "goog:loggingPrefs": {"browser": "SEVERE", "performance": "ALL"}}})
        self.prefix += "/" + session["sessionId"]

    def call(self, route, method="POST", **body):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 120)) as link:
            link.request(method, self.prefix + route, json.dumps(body) if method == "POST" else "")
            response = link.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def visit(self, url):
        self.call("/url", url=url)

    def evaluate(self, expression):
        """The value of an expression, once the page has drawn all that it had to."""
        return self.call("/execute/async", args=[], script=(
            f"requestAnimationFrame(() => setTimeout(() => arguments[0]({expression})))"))

    def element(self, selector):
        [key] = self.call("/element", using="css selector", value=selector).values()
        return f"/element/{key}"

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).textContent")

    def click(self, selector):
        self.call(self.element(selector) + "/click")

    def type(self, selector, text):
        self.call(self.element(selector) + "/clear")
        self.call(self.element(selector) + "/value", text=text)

    def point(self, x, y, click=False):
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp") if click]
        self.call("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def drag(self, start, end, pointer="mouse"):
        """A tap or a click if both are the same place."""
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0}
                 for x, y in (start, [(a + b) / 2 for a, b in zip(start, end)], end)]
        steps = [moves[0], {"type": "pointerDown", "button": 0}, *moves[1:] * (start != end),
                 {"type": "pointerUp", "button": 0}]
        self.call("/actions", actions=[{"type": "pointer", "id": pointer, "actions": steps,
                                        "parameters": {"pointerType": pointer}}])

    def press(self, *keys):
        steps = [{"type": kind, "value": KEYS.get(key, key)}
                 for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def emulate(self, width=1200, height=800, touch=False, dark=False, scale=1):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                      deviceScaleFactor=scale, mobile=touch)
        self.devtools("Emulation.setTouchEmulationEnabled", enabled=touch)
        self.devtools("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}])

    def complaints(self):
        """The console's errors since the last call, among them what the page's policy barred."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.call("/se/log", type="performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]


@contextlib.contextmanager
def chromium():
    need("chromium", "chromedriver")
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE,
                          text=True) as driver:
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(int(next(filter(None, started))[1]))
            try:
                yield browser
            finally:
                browser.call("", "DELETE")
        finally:
            driver.terminate()
