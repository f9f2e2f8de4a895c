"""Naming addresses with Plumbline's symbolizer, and with llvm-symbolizer as its oracle."""

import json
import os
import random
import re
from pathlib import Path
from typing import NamedTuple

from support.tools import BUILD, PROGRAMS, build, need, run

SYMBOLIZE = BUILD / "tests/tools/symbolize"
SOURCES = PROGRAMS / "symbols"
CLONE_SUFFIX = re.compile(r"(\.(cold|part|isra|constprop|lto_priv|llvm|localalias)\b|@).*")


class Frame(NamedTuple):
    function: str
    file: str
    function_line: int
    line_file: str
    line: int
    column: int


class Answer(NamedTuple):
    address: int
    image: str
    symbol: str
    start: int
    size: int
    frames: list

    @property
    def chain(self):
        return ";".join(frame.function for frame in self.frames)


def address_lines(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def symbolize(path, addresses, *options, under=(), **run_options):
    """The answers for ascending addresses in a file, or in the kernel, and the warnings."""
    done = run(*under, SYMBOLIZE, *options, *([path] if path else []),
               input=address_lines(addresses), **run_options)
    answers = []
    for line in done.stdout.splitlines():
        first, *rest = line.split("\t")
        if first:
            answers.append(Answer(int(first, 16), *rest[:2], int(rest[2], 16), int(rest[3]), []))
        else:
            answers[-1].frames.append(Frame(*rest[:2], int(rest[2]), rest[3], *map(int, rest[4:])))
    assert [answer.address for answer in answers] == list(addresses)
    return answers, done.stderr.splitlines()


def functions_of(path):
    """(start, size, symbol) for each sized function, by nm."""
    rows = (line.split() for line in run("nm", "-S", "--defined-only", path).stdout.splitlines())
    return [(int(row[0], 16), int(row[1], 16), row[3])
            for row in rows if len(row) == 4 and row[2] in "tTwWi"]


def code_addresses(path, limit=None):
    """Every address in a function, or a seeded sample of them."""
    spans = {(start, size) for start, size, _ in functions_of(path)}
    every = sorted({start + i for start, size in spans for i in range(size)})
    return sorted(random.Random(1).sample(every, limit)) if limit and limit < len(every) else every


def oracle(path, addresses):
    """For each address, llvm-symbolizer's frames, outermost first, with mangled names."""
    need("llvm-symbolizer")
    done = run("llvm-symbolizer", f"--obj={path}", "--output-style=JSON", "--no-demangle",
               input=address_lines(addresses), timeout=600)
    return [json.loads(line)["Symbol"][::-1] for line in done.stdout.splitlines()]


def readable_names(symbols):
    """What binutils makes of each symbol, less the suffixes of a compiler's copies."""
    symbols = sorted(symbols)
    stems = "".join(CLONE_SUFFIX.sub("", symbol) + "\n" for symbol in symbols)
    done = run("c++filt", "--no-params", "--no-verbose", "--no-recurse-limit", input=stems)
    return dict(zip(symbols, done.stdout.splitlines(), strict=True))


def alias_groups(functions, readable):
    """For each name, the addresses that have it: names that share one are aliases."""
    groups = {}
    for start, _, symbol in functions:
        groups.setdefault(readable[symbol], set()).add(start)
    return groups


def is_same_function(ours, symbol, readable, groups):
    theirs = readable[symbol]
    ours = re.sub(r" \(or .*\)$", "", ours)
    # Overloads have parameters or numbers, which the oracle is not asked for.
    ours = theirs if ours.startswith((theirs + "(", theirs + "#")) else re.sub(r"#\d+$", "", ours)
    if ours == theirs or groups.get(ours, set()) & groups.get(theirs, set()):
        return True
    # Where there is no linkage name, the oracle gives the bare name. We qualify it, or take the
    # symbol of a copy, whose template arguments are spelled another way.
    bare = re.escape(re.sub(r"(?<=[\w)])<.*", "", symbol))
    return not symbol.startswith(("_Z", "_R")) and bool(re.search(rf"(^|::){bare}($|<|\[)", ours))


def is_same_place(frame, theirs):
    if not theirs["Line"]:
        return not frame.line
    path = os.path.normpath(theirs["FileName"])
    # llvm-symbolizer 14 repeats a unit's directory if that is relative, as in Debian's packages.
    return frame.line == theirs["Line"] and (
        path == frame.line_file or path[0] != "/" and path.endswith("/" + frame.line_file))


def disagreements(answers, expected, symbol_file):
    """The pairs of answers that differ, by what they differ in."""
    functions = functions_of(symbol_file)
    readable = readable_names({frame["FunctionName"] for frames in expected for frame in frames}
                              | {symbol for _, _, symbol in functions})
    groups = alias_groups(functions, readable)
    kinds = {}
    for answer, theirs in zip(answers, expected, strict=True):
        pairs = list(zip(answer.frames, theirs))
        if len(answer.frames) != len(theirs):
            kind = "inline chain"
        elif not all(is_same_function(a.function, b["FunctionName"], readable, groups)
                     for a, b in pairs):
            kind = "function"
        elif not all(is_same_place(a, b) for a, b in pairs):
            kind = "line"
        else:
            continue
        kinds.setdefault(kind, []).append((answer, theirs))
    return kinds


def build_store(folder, *flags, compiler="g++"):
    return build("symbols/store.cc", folder, SOURCES / "audit.cc", *flags, compiler=compiler)


def build_rust_store(folder, *flags):
    need("rustc")
    run("rustc", "-O", "-g", *flags, SOURCES / "store.rs", "-o", folder / "store")
    return folder / "store"


def marked_line(source, mark):
    """The number of the line that ends in `// line: MARK`."""
    lines = (SOURCES / source).read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}"))


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def by_build_id(directory, path):
    """Where a directory of debug files keeps the one for `path`."""
    text = build_id(path)
    return Path(directory, ".build-id", text[:2], text[2:] + ".debug")


def system_library(name):
    return Path(run("gcc", f"-print-file-name={name}").stdout.strip()).resolve()
