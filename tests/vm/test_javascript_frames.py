"""The programs that note JavaScript frames, under the verifier of each x86-64 guest."""

import pytest

from support.guest import Job

# Any program of that name has them loaded, for each hook that is in use.
JOB = Job("""
cp $PLUMBLINE node
mount -t tracefs tracefs /sys/kernel/tracing || true
$PLUMBLINE record --tracepoint syscalls:sys_enter_getppid -- \\
    sh -c 'grep -sl "^prog_type:.7$" /proc/$PPID/fdinfo/* | wc -l > count; : ./node'
rm node""", ())


@pytest.mark.guest(JOB, arch="x86_64")
def test_the_programs_load(folder):
    assert (folder / "count").read_text().strip() == "2"
