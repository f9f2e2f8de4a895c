"""Programs that publish attributes in each way that there is, and what their profiles must say."""

from dataclasses import dataclass

from support.programs import Program
from support.reports import report

BIG_TRACE = "a0" * 16
LOADER = Program("loader", "attributes/loader.c")
MUSL_LOADER = Program("musl-loader", "attributes/loader.c", compiler="musl-gcc")
# How each processor's compiler calls the two ways to reach a library's thread-local variables.
DIALECTS = {"x86_64": ("gnu", "gnu2"), "aarch64": ("trad", "desc")}


def is_work(function):
    return function.removeprefix("main.") in ("for_big", "for_small", "for_nobody")


@dataclass(frozen=True)
class Case:
    program: Program
    loader: Program | None = None
    has_context: bool = True

    def __str__(self):
        return self.program.name

    def command(self, seconds):
        """The process is named after the program."""
        name = self.program.name
        if not self.loader:
            return f"./{name} {seconds} > {name}.times"
        return (f"ln {self.loader.name} {name}.run && "
                f"./{name}.run ./{name} {seconds} > {name}.times")

    def time_in(self, path, *conditions):
        """The time in each of the three functions, of the samples that meet the conditions."""
        name = self.program.name + ".run" * bool(self.loader)
        rows = report(path, "-p", name, "--show=total", *(f"--where={c}" for c in conditions))
        return {row["function"].rpartition("for_")[2]: row["total_ms"]
                for row in rows["total"] if is_work(row["function"]) and row["total_ms"]}

    def check(self, path, least_share=0.9):
        whole = self.time_in(path)
        expected = {"tenant=big": "big", "tenant=small": "small"}
        if self.has_context:
            expected |= {f"trace_id={BIG_TRACE}": "big", f"span_id={'b1' * 8}": "small",
                         "route=/pay": "big"}
        for condition, function in expected.items():
            found = self.time_in(path, condition)
            assert list(found) == [function], condition
            assert found[function] >= least_share * whole[function], condition
        assert self.time_in(path, "tenant=", "trace_id=")["nobody"] == whole["nobody"]


def cases_for(arch, with_musl=False):
    def program(name, flags, compiler=""):
        return Program(name, "attributes/requests.c", flags, compiler)

    def library(name, flags, compiler=""):
        return Case(program(name, f"-shared -fPIC {flags}", compiler),
                    MUSL_LOADER if compiler else LOADER)

    by_call, by_descriptor = (f"-mtls-dialect={each}" for each in DIALECTS[arch])
    cases = [Case(program("exported", "-rdynamic")),
             Case(program("static", "-static"), has_context=False),
             library("by-call", by_call),
             library("descriptor", by_descriptor),
             library("late-block", f"{by_descriptor} -DLARGE_BLOCK"),
             library("fixed", "-ftls-model=initial-exec"),
             library("symbolic", f"{by_call} -Wl,-Bsymbolic"),
             Case(Program("go", "attributes/labels.go"), has_context=False)]
    return cases + [library("musl-call", by_call, "musl-gcc"),
                    library("musl-desc", by_descriptor, "musl-gcc")] * with_musl


def programs_of(cases):
    return tuple(dict.fromkeys(each for case in cases
                               for each in (case.program, case.loader) if each))
