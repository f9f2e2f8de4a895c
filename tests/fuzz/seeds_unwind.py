"""seeds_unwind.py DIR: small libraries with each kind of table, under stacks of their calls."""

import random
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
SOURCES = [PROGRAMS / "unwind" / name for name in ("realigned.c", "kernels.S", "last_call.S")]
TABLES = [[], ["-Wl,--no-eh-frame-hdr"],
          ["-g1", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]]
IN_STACK = 0x8000

random.seed(1)
for arch in ("x86_64", "aarch64"):
    for kind, flags in enumerate(TABLES):
        with tempfile.NamedTemporaryFile() as library:
            subprocess.run([f"{arch}-linux-gnu-gcc", "-O2", "-shared", "-fPIC", "-nostdlib", *flags,
                            "-Wl,-z,max-page-size=16,-z,norelro", *SOURCES,
                            "-o", library.name], check=True)
            listing = subprocess.check_output([f"{arch}-linux-gnu-objdump", "-d", library.name],
                                              text=True)
            image = Path(library.name).read_bytes()
        returns = [int(each, 16) for each in re.findall(r"\t(?:call|blr?)\s.*\n +(\w+):", listing)]
        for pc in returns:
            numbers = [0, pc] + [IN_STACK + 8] * 32
            numbers += random.choices([*returns, IN_STACK + 40, IN_STACK + 80], k=128)
            Path(sys.argv[1], f"{arch}-{kind}-{pc}").write_bytes(
                struct.pack(f"<{len(numbers)}H", *numbers) + image)
