"""The share of complete stacks in Debian's programs, of many languages and ways of building.

With arguments, it runs only the programs of those names.
"""

import random
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from measure import PLUMBLINE, PROGRAMS, heading, measure, target

BREAK = re.compile(r"\[incomplete stack: ([^]]*)\];?([^;]*)")
# A short command is run again and again, for at least a second.
REPEAT = 'end=$((${EPOCHREALTIME/./} + 1000000)); while ((${EPOCHREALTIME/./} < end)); do %s; done'


class Program(NamedTuple):
    name: str
    kind: str
    command: str  # for bash, in a folder that holds FILES
    limit: str = ""  # why its stacks cannot be finished, which keeps it out of the whole


FILES = {
    "work.lua": "local t = {} for i = 1, 3e6 do t[i % 999] = ('x' .. i):upper():find('9') end",
    "work.py": "import json, re\nfor i in range(150000): re.sub('a+', 'b', json.dumps({'a': [i]}))",
    "work.rb": "Array.new(2) { Thread.new { 300000.times { |i| \"a#{i}\".sub(/\\d+/, 'b') } } }"
               ".each(&:join)",
    "work.php": "<?php for ($i = 0; $i < 1e6; $i++) preg_replace('/\\d+/', md5($i), \"a$i\");",
    "work.js": "for (let i = 0; i < 2e6; i++) JSON.parse(JSON.stringify({a: [i, 'b' + i]}));",
    "work.tcl": "for {set i 0} {$i < 500000} {incr i} {dict set d [expr {$i % 999}] [list $i]}",
    "work.scm": "(do ((i 0 (+ i 1))) ((= i 30000)) (sort (map - (iota 100)) <))",
    "work.lisp": "(dotimes (i 30000) (sort (loop for j below 100 collect (random 999)) #'<))",
    "work.pl": "main :- forall(between(1, 20000, _), (numlist(1, 200, L), reverse(L, R), "
               "msort(R, _))).",
    "work.R": "for (i in 1:20) { m <- matrix(runif(40000), 200); svd(m); sort(m) }",
    "work.fs": ": fib dup 2 < if exit then dup 1- recurse swap 2 - recurse + ; 36 fib drop bye",
    "work.ml": "".join(f"let f{i} l = List.fold_left (fun a x -> a + x * {i}) 0 l\n"
                       for i in range(1500)),
    "work.nim": "import strutils, tables, json\necho parseJson(\"[1]\")",
    "work.pas": "unit work; interface implementation\n" + "".join(
        f"function f{i}(n: longint): longint; begin f{i} := n * {i} + n div 3 end;\n"
        for i in range(3000)) + "end.",
    "work.cs": "class Work { static void Main() {} " + "".join(
        f"int F{i}(int n) {{ return n * {i}; }}" for i in range(3000)) + "}",
    "work.go": "package main\n" + "".join(
        f"func f{i}(n int) int {{ for n < {i} {{ n *= 2 }}; return n }}\n" for i in range(9000)),
    "work.rs": "fn main() { let mut m = std::collections::BTreeMap::new(); "
               "for a in std::env::args() { m.insert(a, 1); } println!(\"{:?}\", m); }",
    "work.gpr": "project Work is for Source_Dirs use (); " + "".join(
        f'V{i} := ("a", "b") & "c{i}";\n' for i in range(3000)) + "end Work;",
    "dub.json": '{"name": "work", "x": [' + ",".join(["{\"a\": [1, 2.5]}"] * 50000) + "]}",
    "work.sh": "for f in $(ls *.c); do echo $f | grep x; done\n" * 300,
}
SQL = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 1e6) "
       "select count(distinct i * i % 99991) from n")
ERLANG = "[lists:sort([rand:uniform(999) || _ <- lists:seq(1, 999)]) || _ <- lists:seq(1, 200)]"
CXX = f"-O2 -c -I{PROGRAMS} {PROGRAMS}/symbols/store.cc"

SWEEP = [
    Program("gzip", "C", "gzip -9 <text"),
    Program("bzip2", "C, a shared library", "bzip2 <text"),
    Program("xz", "C, threads", "xz -T2 --block-size=1MiB <text"),
    Program("zstd", "C and assembly", "zstd -12 <text | zstd -d"),
    Program("sqlite3", "C", f"sqlite3 :memory: '{SQL}'"),
    Program("git", "C", "git diff --no-index --word-diff text numbers || :"),
    Program("jq", "C", "jq -n '[range(300000) | {a: tostring}] | sort_by(.a) | length'"),
    Program("bc", "C", "bc -l <<<'scale=1500; 4*a(1)'"),
    Program("busybox", "C, static, built for size", "busybox sort text | busybox sha512sum"),
    Program("openssl", "generated assembly", "openssl speed -seconds 1 rsa2048"),
    Program("ffmpeg", "hand-written assembly, threads",
            "ffmpeg -nostdin -f lavfi -i testsrc=d=6:s=640x480 -c:v libx264 -f null -"),
    Program("ldconfig", "C, static and position-independent", "/sbin/ldconfig -NX"),
    Program("ld.so", "32-bit C", "/lib32/ld-linux.so.2 --list /lib32/libm.so.6"),
    Program("gcc", "C++, not position-independent", f"g++ {CXX}"),
    Program("clang", "C++, very large libraries", f"clang++ {CXX}"),
    Program("ripgrep", "Rust", r"rg -c '\w+[aeiou]{2}\s\w+x' text"),
    Program("rustc", "Rust and C++, threads", "/usr/bin/rustc -O work.rs"),
    Program("gofmt", "Go", "gofmt work.go"),
    Program("ocamlopt", "OCaml", "ocamlopt -c work.ml"),
    Program("nim", "Nim", "nim check work.nim"),
    Program("dub", "D", "dub convert --format=sdl --stdout"),
    Program("gprbuild", "Ada", "gprls -P work.gpr || :"),
    Program("fpc", "Pascal, static", "fpc -O2 work.pas"),
    Program("R", "C and Fortran", "Rscript work.R"),
    Program("bash", "an interpreter", "for ((i = 0; i < 100000; i++)); do x=${i//1/2}; done"),
    Program("gawk", "an interpreter", "gawk '{ for (i = 1; i <= NF; i++) n[$i]++ }' text"),
    Program("perl", "an interpreter", r"perl -ne '$n{lc $_}++ for /\w+/g' text"),
    Program("python", "an interpreter, with PGO and LTO", "/usr/bin/python3 work.py"),
    Program("ruby", "an interpreter, threads", "ruby work.rb"),
    Program("php", "an interpreter, compiled patterns", "php work.php"),
    Program("lua", "an interpreter", "lua5.4 work.lua"),
    Program("tcl", "an interpreter", "tclsh work.tcl"),
    Program("swipl", "an interpreter", "swipl -g main -t halt work.pl"),
    Program("gforth", "threaded code", "gforth-fast work.fs"),
    Program("luajit", "a tracing compiler", "luajit work.lua"),
    Program("pypy", "a tracing compiler", "pypy3 work.py"),
    Program("guile", "a compiler at run time", "guile --no-auto-compile work.scm"),
    Program("node", "a compiler at run time", "node work.js"),
    Program("java", "a compiler at run time",
            f"javac -J-XX:+PreserveFramePointer -d . {PROGRAMS}/runtimes/Chain.java"),
    Program("mono", "a compiler at run time", "mcs work.cs"),
    Program("qemu", "translated code", "qemu-x86_64 /usr/bin/gzip <text"),
    Program("erlang", "Erlang", f"erl -noshell -eval '{ERLANG}, halt().'",
            "its frames are on a stack of its own, which leads nowhere"),
    Program("sbcl", "Common Lisp", "sbcl --script work.lisp"),
    Program("shellcheck", "Haskell", "shellcheck -s sh work.sh || :",
            "its frames are on a stack of its own, which leads nowhere"),
]


def prepare(folder: Path) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlux", k=chance.randint(2, 9))) for _ in range(9999)]
    for name, text in FILES.items():
        (folder / name).write_text(text + "\n")
    (folder / "text").write_text("".join(" ".join(chance.choices(words, k=10)) + "\n"
                                         for _ in range(60000)))
    (folder / "numbers").write_text("".join(f"{i}\n" for i in range(9999)))


def sample(program: Program, folder: Path) -> tuple[int, Counter[str]]:
    """The number of samples, and of the broken ones by reason and outermost frame."""
    script = REPEAT % f"{{ {program.command}; }} >/dev/null"
    measure(["unshare", "--pid", "--fork", "--mount-proc", PLUMBLINE, "record", "--no-off-cpu",
             "-o", "out.folded", "--", "env", f"HOME={folder}", "LC_ALL=C.UTF-8", "bash", "-ec",
             script], folder)
    total, breaks = 0, Counter[str]()
    for line in (folder / "out.folded").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        total += int(count)
        if found := BREAK.search(stack):
            breaks[f"{found[1]}, at {found[2] or 'no frame'}"] += int(count)
    return total, breaks


def main(folder: Path, names: list[str]) -> None:
    heading("Complete stacks in Debian's programs")
    prepare(folder)
    shares: list[float] = []
    limited: list[float] = []
    for program in (each for each in SWEEP if each.name in names or not names):
        total, breaks = sample(program, folder)
        share = 100 - 100 * breaks.total() / total
        print(f"       {program.name:<11}{share:7.2f}% of {total:5}  {program.kind}", flush=True)
        for place, count in breaks.most_common(12 if names else 1):
            print(f"{'':19}{count:5} {place[:100]}")
        if program.limit:
            print(f"{'':25}not counted: {program.limit}")
        (limited if program.limit else shares).append(share)
    print(f"       the mean of all, counted or not: {statistics.mean(shares + limited):.2f}")
    if shares:
        target(f"percent complete, as the mean of {len(shares)} programs",
               statistics.mean(shares), at_least=99.9)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
