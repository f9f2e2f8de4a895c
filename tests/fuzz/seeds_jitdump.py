"""seeds_jitdump.py DIR: code with lines and unwind data, moved and replaced, on each clock."""

import struct
import sys
from pathlib import Path


def record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(time, start, index, name):
    return record(0, time, struct.pack("<8x4Q", start, start, 0x60, index) + name + bytes(0x61))


LINES = struct.pack("<QQQI4x", 0x1000, 2, 0x1040, 7) + b"/a.js\0" + struct.pack("<QI4x", 0x1050, 9)
EH_FRAME = (struct.pack("<II", 20, 0) + bytes.fromhex("017a5200 0178 10 011b 0c0708 9001 0000")
            + struct.pack("<IIiI", 20, 28, -32 - 0x60, 0x60) + bytes.fromhex("00 440e10 8602 0d06"))
RECORDS = (record(2, 5, LINES + b"\xff\0")
           + record(4, 5, struct.pack("<3Q", len(EH_FRAME) + 20, 20, 0) + EH_FRAME + bytes(20))
           + load(5, 0x1000, 1, b"JS:*f /a.js:3:1")
           + record(1, 40, struct.pack("<8x5Q", 0x2000, 0x1000, 0x2000, 0x60, 1))
           + load(60, 0x1000, 2, b"int a.B.c()") + record(3, 90, b""))
for flags in range(2):
    Path(sys.argv[1], str(flags)).write_bytes(
        struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 1, flags) + RECORDS)
