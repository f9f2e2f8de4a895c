"""seeds_control.py DIR: a request, a refusal, and an answer of two pieces."""

import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = "build/tests/tools/write_synthetic"
SNAPSHOT, PIECE, END, FAILURE = range(0x31424c50, 0x31424c54)


def message(kind, duration_ns=0, payload=b""):
    return struct.pack("<IIq", kind, len(payload), duration_ns) + payload


answer = Path(sys.argv[1], "answer.jslb")
subprocess.run(["make", "-s", TOOL], cwd=ROOT, check=True)
subprocess.run([ROOT / TOOL, "1", "16", "hostile", answer], check=True)
piece = answer.read_bytes()
answer.write_bytes(message(PIECE, 10**6, piece) + message(PIECE, 0, piece) + message(END))
Path(sys.argv[1], "request").write_bytes(message(SNAPSHOT, 10**9))
Path(sys.argv[1], "refusal").write_bytes(message(FAILURE, 0, b"no"))
