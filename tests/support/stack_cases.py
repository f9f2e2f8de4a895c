"""Programs whose true stacks are known, for recording both on this machine and in the guests."""

import re
from dataclasses import dataclass

from support.profiles import assert_stacks
from support.programs import Program

# Guests have no debug files, so these do not rely on the names of the C library's own functions.
COMPLETE = r"^(?!\[incomplete)"
MAIN = r"^_start;(?:[^;]+;){1,2}main;"
THREAD = COMPLETE + r"[^;]+;[^;]+;"
GO_MAIN = r"^runtime\.goexit;runtime\.main;main\.main;"


@dataclass(frozen=True)
class Expectation:
    """Nearly all of the stacks that match `among` match `pattern`."""
    pattern: str
    among: str = ""
    share: float = 0.99
    at_least: int = 20


@dataclass(frozen=True)
class StackCase:
    program: Program
    arguments: str
    expectations: tuple
    only_on: str = ""

    @property
    def name(self):
        return self.program.name

    @property
    def command(self):
        return f"./{self.name} {self.arguments}"

    def check(self, profile):
        stacks = profile.stacks(f"^{self.name}$")
        for each in self.expectations:
            assert_stacks(stacks, each.pattern, each.among, each.share, each.at_least)

    def check_emulated(self, profile):
        """There are few samples, so chance counts for more, and a stall gives one much weight."""
        stacks = profile.stacks(f"^{self.name}$", weighted=False)
        for each in self.expectations:
            assert_stacks(stacks, each.pattern, each.among, each.share - 0.02 * (each.share < 1),
                          each.at_least // 20)


def chain(name, sources, arguments, pattern, only_on="", **options):
    """A case in which every sample in the pattern's last function has one stack."""
    leaf = re.search(r"\w+$", pattern)[0]
    expected = Expectation(pattern + "(;|$)", rf"(^|;){leaf}(;|$)", share=1)
    return StackCase(Program(name, sources, **options), arguments, (expected,), only_on)


NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
PLAIN = MAIN + "outer;middle;leaf"
HANDLERS = r"main;interrupted;[^;]+;outer_handler;(?:[^;]+;){2,5}inner_handler"
KERNELS = "unwind/kernels.c unwind/kernels.S"
MIXED = "unwind/mixed_frames.c unwind/mixed_frames.S"
FIBER = "unwind/fiber.c unwind/planted.S"
LAST_CALL = "unwind/last_call.c unwind/last_call.S"
CLOCK = r"main\.readClock;time\.Now;(?:time\.runtimeNow;)?time\.now;"
GO_CALLS_C = r"main\._Cfunc_enter_c;runtime\.cgocall;runtime\.asmcgocall;(?:[^;]+;)?enter_c"
C_CALLS_GO = r";backInGo;crosscall2;runtime\.cgocallback;(?:[^;]+;){2,4}main\.backInGo;"

GO_SWITCHES = (
    Expectation(COMPLETE, share=0.98),
    Expectation(GO_MAIN + r"(main\.recoverFromFault;.*)?" + CLOCK, r"time\.now;.*clock_gettime"),
    Expectation(GO_MAIN + r"main\.walkFrames;runtime\.Callers;runtime\.callers;"
                r"runtime\.systemstack;runtime\.callers\.func1",
                r"runtime\.Callers;.*runtime\.callers\.func1"),
    Expectation(r"^runtime\.goexit;(?:[^;]+;)?main\.grow;(main\.descend;)+runtime\.morestack;",
                r"descend;runtime\.morestack;runtime\.newstack"),
    Expectation(GO_MAIN + r"main\.takeSignal;.*;runtime\.sigtramp", r"takeSignal;.*sigtramp",
                at_least=1),
    Expectation(GO_MAIN + r"main\.recoverFromFault;main\.fault;runtime\.sigpanic;",
                r"runtime\.sigpanic;.*readClock"),
    Expectation(r"^runtime\.(mcall|morestack|goexit|mstart);", r"runtime\.schedule", at_least=5),
)
CGO = (
    Expectation(GO_MAIN + f"({GO_CALLS_C}{C_CALLS_GO}){{2}}{GO_CALLS_C}(;|$)",
                r"^(?!.*c_thread).*enter_c;spin", share=1),
    Expectation(THREAD + f"c_thread{C_CALLS_GO}{GO_CALLS_C}(;|$)", r"c_thread.*enter_c;spin",
                share=1),
)

PORTABLE_CASES = [
    chain("plain", "chain.c", "", PLAIN),
    chain("static", "chain.c", "", PLAIN, flags="-static"),
    chain("no-tables", "chain.c", "", PLAIN, flags=f"-g0 {NO_TABLES}"),
    chain("debug-frame", "chain.c", "", PLAIN, flags=f"-gz {NO_TABLES}"),
    chain("thread", "unwind/thread.c", "", THREAD + "worker;leaf"),
    chain("last-call", LAST_CALL, "", MAIN + "ends_in_call;frameless"),
    chain("realigned", "unwind/realigned.c", "", MAIN + "realigned;leaf"),
    chain("signal", "unwind/signal.c", "0", MAIN.removesuffix("main;") + HANDLERS),
    chain("signal-stack", "unwind/signal.c", "1", MAIN.removesuffix("main;") + HANDLERS),
    chain("deep", "unwind/deep.c", "10000 48", MAIN + "(descend;){9999}descend;leaf"),
    chain("absent-pages", "unwind/deep.c", "20 20000", MAIN + "(descend;){19}descend;leaf"),
    chain("sparse-thread", "unwind/sparse.c", "", THREAD + "worker;leaf"),
    chain("fiber", FIBER, "0", COMPLETE + "[^;]+;fiber_main;leaf"),
    chain("planted-fiber", FIBER, "1", "^start_planted;fiber_main;leaf"),
    chain("assembly", KERNELS, "0", MAIN + "caller;no_table;callback"),
    chain("wrong-table", KERNELS, "1", MAIN + "caller;wrong_table;callback"),
    chain("generated", KERNELS, "2", MAIN + "caller;[^;]+;callback"),
    chain("mixed-frames", MIXED, "", MAIN + "framed;unframed;grown;pushing;leaf", only_on="x86_64"),
    StackCase(Program("stubs", "unwind/stubs.c"), "", (
        Expectation(MAIN + "caller(;|$)", r"caller|strto|clock_gettime|getpagesize", share=1),
        Expectation(COMPLETE))),
    StackCase(Program("spawn", "unwind/spawn.c"), "", (
        Expectation(MAIN + "by_vfork;", r"(^|;)_*vfork", share=1, at_least=3),
        Expectation(COMPLETE))),
    StackCase(Program("return-probes", "unwind/probed.c"), "1", (
        Expectation(MAIN + "outer;middle;often;leaf", "leaf", share=1, at_least=10),
        # For a moment the kernel has hidden an address but not yet noted it.
        # Emulation draws that out.
        Expectation(MAIN + "outer;middle(;|$)", "middle|often|incomplete", share=0.85))),
    StackCase(Program("go", "unwind/switches.go"), "", GO_SWITCHES),
    StackCase(Program("cgo", "unwind/cgo"), "", CGO),
    chain("i386", "unwind/bare.c", "", "^_start;outer;leaf", only_on="x86_64",
          flags=f"-m32 -static -nostdlib -g0 -fno-omit-frame-pointer {NO_TABLES}"),
]
