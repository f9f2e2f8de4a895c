"""The programs whose stacks are known have them on every architecture and kernel."""

import pytest

from support.guest import Job
from support.profiles import Profile
from support.stack_cases import MAIN, PORTABLE_CASES, chain

# Only an emulated processor is sure to have SVE.
CASES = PORTABLE_CASES + [chain("scalable", "unwind/scalable.c", "", MAIN + "scalable;leaf",
                                only_on="aarch64", flags="-march=armv8-a+sve -fomit-frame-pointer")]


def job_for(cases):
    """Starting takes seconds in a guest, so the cases share a recording."""
    commands = " && ".join(case.command for case in cases)
    # An emulated collector can fall seconds behind, which must not cost a case all its samples.
    options = "--no-off-cpu -F 500 --buffer-size 128MiB"
    return Job(f"$PLUMBLINE record {options} -- sh -c '{commands}'",
               tuple(case.program for case in cases))


def parameters():
    for arch in (None, "x86_64", "aarch64"):
        cases = [case for case in CASES if case.only_on == (arch or "")]
        mark = pytest.mark.guest(job_for(cases), arch=arch)
        yield from (pytest.param(case, id=case.name, marks=mark) for case in cases)


@pytest.mark.parametrize("case", parameters())
def test_every_sample_has_its_true_stack(case, folder):
    case.check_emulated(Profile(folder / "profile.json.gz"))
