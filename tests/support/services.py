"""Many short programs, each a service of its own."""

import os
from collections import Counter

from support.tools import build, plumbline


def make_services(folder, count, cpu_s=0.003):
    """Returns a shell command that runs service0, service1... in turn."""
    program = build("chain.c", folder)
    for number in range(count):
        os.link(program, folder / f"service{number}")
    return f"for each in service*; do OTEL_SERVICE_NAME=$each ./$each {cpu_s}; done"


def stored_services(server):
    """Samples on a CPU in the store, by the name of the program."""
    folded, totals = server.folder / "services.folded", Counter()
    plumbline("extract", "--store", server.store, "-p", "service*", "--measure", "cpu",
              "-o", folded)
    for line in folded.read_text().splitlines():
        totals[line.partition(";")[0]] += int(line.split()[-1])
    return totals
