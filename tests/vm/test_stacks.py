"""The programs whose stacks are known have them on every architecture and kernel."""

import pytest

from support.guest import Job
from support.profiles import Profile
from support.stack_cases import PORTABLE_CASES


def job_for(cases):
    """Starting takes seconds in a guest, so the cases share a recording."""
    commands = " && ".join(case.command for case in cases)
    # An emulated collector can fall seconds behind, which must not cost a case all its samples.
    options = "--no-off-cpu -F 500 --buffer-size 128MiB"
    return Job(f"$PLUMBLINE record {options} -- sh -c '{commands}'",
               tuple(case.program for case in cases))


def parameters():
    for arch in (None, "x86_64"):
        cases = [case for case in PORTABLE_CASES if case.only_on == (arch or "")]
        mark = pytest.mark.guest(job_for(cases), arch=arch)
        yield from (pytest.param(case, id=case.name, marks=mark) for case in cases)


@pytest.mark.parametrize("case", parameters())
def test_every_sample_has_its_true_stack(case, folder):
    case.check(Profile(folder / "profile.json.gz"), scarcity=20)
