"""seeds_attributes.py DIR: a process context beside a thread's block, and some names."""

import struct
import sys
from pathlib import Path


def field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2, len(content)]) + content


def pair(key: bytes, value: bytes) -> bytes:
    return field(1, key) + field(2, value)


CONTEXT = (field(1, field(1, pair(b"service.name", field(1, b"cart"))))
           + field(2, pair(b"threadlocal.attribute_key_map", field(5, field(1, field(1, b"pod"))))))
RECORD = bytes(range(24)) + struct.pack("BBH", 1, 0, 6) + b"\0\x04/pay"
BLOCK = struct.pack("HH", 0, len(RECORD)) + RECORD + struct.pack("HH", 6, 4) + b"tenantbig\0"
SEEDS = {
    "published": CONTEXT + BLOCK.ljust(len(CONTEXT), b"\0"),
    "command": b"java -cp 'a b' -jar /srv/order-api-1.4.jar",
    "pod": b"cart-7d9c5bf4d8-x2x9z",
    "cgroup": b"/system.slice/web@1.service",
}

for name, seed in SEEDS.items():
    Path(sys.argv[1], name).write_bytes(seed)
