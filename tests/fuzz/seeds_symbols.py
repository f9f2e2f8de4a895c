"""Seeds for fuzz_symbols: small libraries from each compiler and kind of DWARF."""

import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "programs/symbols"
SMALL = ["-O2", "-fPIC", "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro"]
KINDS = [["-gdwarf-4"], ["-gdwarf-5", "-ffunction-sections"], ["-g", "-gz"], ["-g", "-flto"]]


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True)


def build_split(output, version, scratch):
    """A library that carries its own package's sections."""
    run("clang++", "-O2", "-fPIC", f"-gdwarf-{version}", "-gsplit-dwarf", "-c",
        SOURCES / "store.cc", cwd=scratch)
    run("clang++", *SMALL, "store.o", "-o", output, cwd=scratch)
    run("llvm-dwp", "store.dwo", "-o", "store.dwp", cwd=scratch)
    for name in ["info.dwo", "abbrev.dwo", "str.dwo", "str_offsets.dwo", "cu_index",
                 *["rnglists.dwo"] * (version == 5)]:
        run("objcopy", f"--dump-section=.debug_{name}=part", "store.dwp", "unused", cwd=scratch)
        run("objcopy", f"--add-section=.debug_{name}=part", output, cwd=scratch)


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for compiler, linker in [("g++", "bfd"), ("clang++", "lld")]:
            for number, flags in enumerate(KINDS):
                run(compiler, *SMALL, f"-fuse-ld={linker}", *flags, SOURCES / "store.cc", "-o",
                    folder / f"{compiler}-{number}", cwd=scratch)
        for target in ["x86_64", "i386", "aarch64"]:
            run("clang", f"--target={target}-linux-gnu", *SMALL, "-g", "-fuse-ld=lld",
                SOURCES / "labels.S", "-o", folder / target, cwd=scratch)
        for target in ["x86_64", "aarch64"]:
            run("clang", f"--target={target}-linux-gnu", *SMALL, "-ffreestanding", "-fuse-ld=lld",
                SOURCES.parent / "heap/endless.c", "-o", folder / f"heap-{target}", cwd=scratch)
        for version in (4, 5):
            build_split(folder / f"split-{version}", version, scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
