"""The built-in page in a browser, as a person sees and uses it."""

import decimal

from support.daemon import eventually
from support.reports import report

ROW_HEIGHT = 20


class Page:
    """A place in the flame graph is a row, and a fraction of the width."""

    def __init__(self, browser, address):
        self.browser = browser
        browser.visit("about:blank")
        browser.requests(), browser.complaints()
        browser.visit(address)

    def read(self, expression):
        """An expression's value, once nothing is under way."""
        return eventually(lambda: self.browser.evaluate(
            "document.querySelector('.started [aria-busy=true]') || problem.hidden && "
            f"!document.querySelector('.started') ? null : [{expression}]"))[0]

    def text(self, selector):
        """None if it cannot be seen."""
        return self.read(f"[...document.querySelectorAll({selector!r})].find((each) => "
                         "each.checkVisibility({visibilityProperty: true}))?.textContent.trim()")

    def rows(self, within="#sheet"):
        return self.read(f"[...document.querySelectorAll('{within} tbody tr')].map((row) => "
                         "[...row.cells].map((cell) => cell.textContent.trim()))")

    def click(self, selector):
        self.read("null")
        self.browser.click(selector)

    def enter(self, selector, text):
        self.read(f"document.querySelector({selector!r}).select()")
        self.browser.call(self.browser.element(selector) + "/value", text=text)
        self.browser.press("Enter")

    def go(self, fragment):
        self.read(f"location.hash = {fragment!r}")

    @property
    def fragment(self):
        return self.read("location.hash.slice(1)")

    def bounds(self, selector):
        element = f"document.querySelector({selector!r})"
        return self.read(f"({element}.scrollIntoView({{block: 'nearest'}}), "
                         f"{element}.getBoundingClientRect().toJSON())")

    def drag_chart(self, start, end, pointer="mouse"):
        plot = self.bounds("#plot")
        self.browser.drag(*((plot["left"] + plot["width"] * fraction, plot["bottom"] - 20)
                            for fraction in (start, end)), pointer)

    def offsets(self, row, fraction):
        width, scrolled = self.read("[graph.clientWidth, scroller.scrollTop]")
        return width * fraction, (row + 0.5) * ROW_HEIGHT - scrolled

    def place(self, row, fraction):
        scroller, (x, y) = self.bounds("#scroller"), self.offsets(row, fraction)
        return scroller["left"] + x, scroller["top"] + y

    def zoom(self, row, fraction, pointer="mouse"):
        place = self.place(row, fraction)
        self.browser.drag(place, place, pointer)

    def tooltip(self, row, fraction):
        self.browser.point(*self.place(row, fraction))
        return self.read("[...document.querySelectorAll('#tooltip:not([hidden]) p')]"
                         ".map((line) => line.textContent)")

    def color(self, row, fraction):
        """Of the box's fill, above any letter."""
        x, y = self.offsets(row, fraction)
        return self.read(f"[...graph.getContext('2d').getImageData({x}, {y - 8}, 1, 1).data]")

    def functions(self):
        """The whole table: each function's name, and the text of its other cells."""
        while self.text("#sheet .more"):
            self.click("#sheet .more")
        return sorted(self.read(
            "[...sheet.querySelectorAll('tbody tr')].map(({cells}) => [cells[0].querySelector("
            "'button').textContent, ...[...cells].slice(1).map((cell) => cell.textContent)])"))


def spelled(row, part, whole):
    """A figure of `report --json` with its share, as a person should read it."""
    unit = next(unit for unit in ("ms", "bytes", "count") if f"{part}_{unit}" in row)
    amount = row[f"{part}_{unit}"]
    sizes = {"ms": [(36e6, 36e5, ".2f", " h"), (1e3, 1e3, ".2f", " s"), (0, 1, ".1f", " ms")],
             "count": [(0, 1, ",.0f", "")],
             "bytes": [*((1024 ** (4 - i), 1024 ** (4 - i), ".1f", f" {letter}iB")
                         for i, letter in enumerate("TGMK")), (0, 1, ".0f", " B")]}
    size, digits, name = next(each[1:] for each in sizes[unit] if amount >= each[0])
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        number = format(decimal.Decimal(amount / size), digits)
        return f"{number}{name} {decimal.Decimal(100 * amount / whole):.1f}%"


def reported_functions(*arguments):
    """What Page.functions() should be, given the arguments of `report`."""
    rows = report(*arguments, "--show", "total")["total"]
    whole = sum(value for row in rows for key, value in row.items()
                if key in ("self_ms", "self_bytes", "self_count"))
    assert whole
    return sorted([row["function"], spelled(row, "self", whole), spelled(row, "total", whole)]
                  for row in rows if row["total_share"])
