"""Check the shape of the source, which docs/architecture.md describes. Run it from the root."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A part includes only itself and the parts before it.
PARTS = [
    "include", "bpf/abi", "bpf/core", "bpf/samplers", "bpf/runtimes",
    "user/base", "user/codec", "arch", "user/object", "user/unwind", "user/symbol", "user/process",
    "user/profile", "user/kernel", "user/runtime", "user/model", "user/collect", "user/sampler",
    "user/resolve", "user/format", "user/store", "user/export", "user/report",
    "user/serve", "user/settings", "user/record", "user/daemon", "user/app",
]
SEARCH_PATH = ["include", "user", "arch", "bpf"]

# Each folder in these is a row of a table, and only the table, a .c file beside them, includes it.
TABLES = {"user/sampler": "sampler", "user/runtime": "runtime", "bpf/runtimes": "runtime",
          "user/format": "format"}
SHARED_BY_ROWS = ["user/runtime/jit", "user/runtime/interpreter", "bpf/runtimes/interpreter"]
# Code that needs one particular row, and would be wrong with any other.
USERS_OF_ONE_ROW = {
    "user/export/otlp.c": "user/format/otlp",  # a request is this format
    "user/export/pyroscope.c": "user/format/pprof",  # the protocol carries pprof
    "user/export/scrape.c": "user/format/pprof",  # scrapers take only pprof
    "user/report/diff_page.h": "user/format/page",  # only the page can show a difference
    "user/serve/page.c": "user/format/page",  # it serves the page
    "user/store/window.c": "user/format/firefox",  # a window is this format, packed
}

# Outside its two folders, only these files' code names a runtime. Few more may in comments.
MAY_NAME_RUNTIMES = ["user/runtime/runtime.c", "user/runtime/runtime.h", "user/settings/catalog.c",
                     "user/settings/settings.h"]
MOST_FILES_NAMING_A_RUNTIME = 6
# It knows interpreters' command lines, whether or not their frames can be read.
NAMES_PROGRAMS = Path("user/process/service.c")

INCLUDE = re.compile(r'^\s*#\s*include\s+["<]([^">]+)[">]', re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


def part_of(path: Path) -> str | None:
    return next((part for part in PARTS if path.is_relative_to(part)), None)


def row_of(path: Path) -> tuple[str, str] | None:
    """The kind and the name, such as ("runtime", "v8"), which a runtime's two folders share."""
    kind = TABLES.get("/".join(path.parts[:2]))
    is_shared = any(map(path.is_relative_to, SHARED_BY_ROWS))
    if kind and len(path.parts) > 3 and not is_shared:
        return kind, path.parts[2]
    # In the kernel, a sampler is NAME.bpf.c and NAME.h.
    name = path.name.partition(".")[0]
    if path.parent == Path("bpf/samplers") and path.with_name(f"{name}.bpf.c").exists():
        return "sampler", name
    return None


def included_by(path: Path) -> Iterator[Path]:
    for name in INCLUDE.findall(path.read_text()):
        places = (Path(folder, name) for folder in [str(path.parent), *SEARCH_PATH])
        if found := next(filter(Path.exists, places), None):
            yield found.resolve().relative_to(Path.cwd())


def fault_of_include(path: Path, header: Path) -> str | None:
    own, other = part_of(path), part_of(header)
    if own is None or other is None or PARTS.index(other) > PARTS.index(own):
        return f"which is in no part before {own}"
    row = row_of(header)
    if other.startswith("bpf/") and not own.startswith("bpf/") and other != "bpf/abi":
        is_own = row == row_of(path) if row else own == "user/runtime"
        if header.name != "abi.h" or not is_own:
            return "but user space sees only bpf/abi, and a runtime its own abi.h"
    is_table = str(path.parent) == other and other in TABLES and path.suffix == ".c"
    if row and row != row_of(path) and not is_table:
        if USERS_OF_ONE_ROW.get(str(path)) != str(header.parent):
            return f"which only the {row[0]} {row[1]} and its table may"
    return None


def faults_of_includes(sources: list[Path]) -> Iterator[str]:
    for path in sources:
        if not part_of(path):
            yield f"{path}: belongs to no part"
            continue
        for header in included_by(path):
            if fault := fault_of_include(path, header):
                yield f"{path}: includes {header}, {fault}"


def faults_of_names(sources: list[Path]) -> Iterator[str]:
    for row in sorted({row for row in map(row_of, sources) if row and row[0] == "runtime"}):
        name = re.compile(rf"{row[1]}(?![a-z])", re.IGNORECASE)
        naming = [path for path in sources if row_of(path) != row and path != NAMES_PROGRAMS
                  and name.search(path.read_text())]
        for path in naming:
            code = COMMENT.sub("", path.read_text())
            if name.search(code) and str(path) not in MAY_NAME_RUNTIMES:
                yield f"{path}: names the runtime {row[1]}"
        if len(naming) > MOST_FILES_NAMING_A_RUNTIME:
            yield f"{len(naming)} files speak of {row[1]}: {' '.join(map(str, naming))}"


def faults_of_public_headers() -> Iterator[str]:
    installed = Path("mk/install.mk").read_text().split()
    for path in sorted(Path("include").rglob("*")):
        if path.is_file() and str(path) not in installed:
            yield f"{path}: is not installed for users, so it belongs in its part"


def faults() -> list[str]:
    sources = sorted(path for top in SEARCH_PATH for path in Path(top).rglob("*.[ch]"))
    return [*faults_of_includes(sources), *faults_of_names(sources), *faults_of_public_headers()]


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
