"""seeds_analysis.py DIR: pieces of the project's own code, compiled for each architecture."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PIECE_BYTES = 512

for number, arch in enumerate(["x86_64", "aarch64"]):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([f"{arch}-linux-gnu-gcc", "-O2", "-c", f"-I{ROOT}/bpf", f"-I{ROOT}/user",
                        f"-I{ROOT}/arch", ROOT / "arch/analysis/state.c"], cwd=folder, check=True)
        subprocess.run([f"{arch}-linux-gnu-objcopy", "-O", "binary", "-j", ".text", "state.o"],
                       cwd=folder, check=True)
        code = Path(folder, "state.o").read_bytes()
    for start in range(0, len(code), PIECE_BYTES // 2):
        piece = bytes([number, 128]) + code[start:start + PIECE_BYTES]
        Path(sys.argv[1], f"{arch}-{start}").write_bytes(piece)
