"""Each fuzz target, under the sanitizers, on its seeds and on every input that once broke it."""

import sys

import pytest

from support.tools import ROOT, SANITIZED_BUILD, run

FUZZ = ROOT / "tests/fuzz"
TARGETS = sorted(path.stem.removeprefix("fuzz_") for path in FUZZ.glob("fuzz_*.c"))


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_and_findings_pass(target, tmp_path):
    run(sys.executable, "-B", FUZZ / f"seeds_{target}.py", tmp_path, cwd=ROOT)
    inputs = [*tmp_path.iterdir(), *FUZZ.glob(f"findings/{target}/*")]
    assert inputs
    done = run(SANITIZED_BUILD / f"tests/fuzz/fuzz_{target}", "-timeout=20", *inputs, cwd=tmp_path)
    assert done.stderr.count("\nExecuted ") == len(inputs)


def test_every_finding_has_its_target():
    assert {path.name for path in FUZZ.glob("findings/*")} <= set(TARGETS)
