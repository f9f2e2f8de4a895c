"""The commands and files that a page of the manual shows."""

import re

BLOCK = re.compile(r"(?P<mark><!-- needs: [^>]+ -->\n+)?(?:"
                   r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$"
                   r"|(?<=\n\n)(?P<indented>(?: {4}\S.*\n)+)"
                   r"|(?P<table>(?:^\|.*\n)+))", re.MULTILINE)
SYNOPSIS = re.compile(r"\[|\.\.\.|\b[A-Z]{2,}\b")


def blocks(page):
    """Yields (language, text) for what is not marked; commands have the language `sh`."""
    for block in BLOCK.finditer(page.read_text()):
        if block["mark"]:
            continue
        if block["table"]:
            cells = re.findall(r"(?<=\|) `((?:sudo )?plumbline \w+ [^`]+)` \|", block["table"])
            yield from (("sh", cell) for cell in cells if not SYNOPSIS.search(cell))
        elif block["language"] == "console":
            yield "sh", "\n".join(re.findall(r"^\$ (.*)", block["fenced"], re.MULTILINE))
        elif block["indented"] or block["language"] in ("bash", "shell"):
            yield "sh", block["indented"] or block["fenced"]
        else:
            yield block["language"], block["fenced"]
