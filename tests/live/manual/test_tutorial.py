"""The tutorial's commands, run as they stand, lead to the answers that it shows."""

import re

from support.manual import blocks
from support.tools import ROOT, isolated


def test_the_tutorial_finds_the_line_and_proves_the_fix(tmp_path):
    commands = [text for language, text in blocks(ROOT / "docs/tutorial.md") if language == "sh"]
    output = isolated('sudo() { "$@"; }; plumbline() { $PLUMBLINE "$@"; }\n' + "\n".join(commands),
                      tmp_path).stdout
    shares = re.findall(r"([\d.]+)% .* customers\.c:[56] ", output)
    assert sum(map(float, shares)) > 50
    assert "Verdict: faster" in output and re.search(r"faster +is_new\n", output)
    before, after = re.findall(r"\d+ customers, checksum \d+", output)
    assert before == after and (tmp_path / "before.html").exists()
