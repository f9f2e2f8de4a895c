"""Attributes are read, and cgroups matched, on every architecture and kernel."""

import pytest

from support.attribute_cases import cases_for, programs_of
from support.guest import Job
from support.programs import Program
from support.reports import report


def parameters():
    for arch in ("x86_64", "aarch64"):
        cases = cases_for(arch)
        # An emulated collector takes its time over a new file, so they all run at once.
        commands = " & ".join(case.command(0.3) for case in cases)
        job = Job(f"export WARM_UP_MS=5000; $PLUMBLINE record -F 200 --no-off-cpu -- "
                  f"sh -c '{commands} & wait'", programs_of(cases))
        mark = pytest.mark.guest(job, arch=arch)
        yield from (pytest.param(case, id=f"{case}-{arch}", marks=mark) for case in cases)


@pytest.mark.parametrize("case", parameters())
def test_each_sample_has_its_own_threads_attributes(case, folder):
    case.check(folder / "profile.json.gz", least_share=0.3)


@pytest.mark.guest(Job("""
mkdir cgroups; mount -t cgroup2 none cgroups; mkdir cgroups/old.service
join() { cgroup=cgroups/$1; shift; mkdir -p $cgroup; sh -c "echo 0 > $cgroup/cgroup.procs; $*"; }
mkfifo asleep; join old.service './unruly abc > asleep &'; read -r line < asleep
$PLUMBLINE record --cgroup '/*.service' --exclude-cgroup /new.service/private -- sh -c '
    mkdir -p cgroups/new.service/private
    echo 0 > cgroups/new.service/cgroup.procs; OTEL_SERVICE_NAME=named ./chain 0.1; ./chain 0.1
    echo 0 > cgroups/new.service/private/cgroup.procs; OTEL_SERVICE_NAME=private ./chain 0.1'
kill $(cat cgroups/old.service/cgroup.procs)
""", (Program("unruly", "attributes/unruly.c"), Program("chain", "chain.c"))))
def test_services_come_from_cgroups_variables_and_contexts(folder):
    path = folder / "profile.json.gz"
    services = {row["value"] for row in report(path, "--group-by=service")["groups"]}
    assert {"named", "new", "checkout"} <= services and "private" not in services
    assert report(path, "--where=trace_id=abc")["summary"]["wait_ms"] > 100
