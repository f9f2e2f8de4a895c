"""seeds_v8.py DIR: for each tier, a frame of `outer` and a small heap in the form of V8 13.6."""

import struct
import sys
from pathlib import Path

HEAP_ADDRESS = 1 << 20
FUNCTION, SCRIPT, SCOPE, DEBUG, BYTECODE, CODE, WRAPPER, OTHER = range(200, 208)
FLAT, JOINED, SLICED, ONE_BYTE = 0, 1, 3, 8
BASELINE = 10
# As in `struct v8_layout`, with opcodes of one byte.
LAYOUT = struct.pack("<27I", 1306, 32, 24, 40, 60, 48, SCOPE, FUNCTION, SCRIPT, DEBUG, BYTECODE,
                     CODE, 56, 5, 64, 24, 32, 8, 16, 52, 56, 40, 3, BASELINE, 3, 7, 8)
LAYOUT += struct.pack("<2I", WRAPPER, 4) + bytes([1]) * 768
heap = bytearray()


def add(*words: int, tail: bytes = b"") -> int:
    heap.extend(bytes(-len(heap) % 32))
    start = len(heap)
    heap.extend(struct.pack(f"<{len(words)}Q", *words) + tail)
    return HEAP_ADDRESS + start + 1


def new(kind: int, *words: int, tail: bytes = b"") -> int:
    return add(add(0, kind << 32), *words, tail=tail)


def array(content: bytes) -> int:
    return new(OTHER, len(content) << 32, tail=content)


def function(name: int, number: int) -> int:
    scope = new(SCOPE, 1 << 12, 0, 0, 2 * number << 32, 0, name, 0)
    return new(FUNCTION, bytecode, 0, scope, 0, script, 0, number << 32)


def set_word(target: int, offset: int, word: int) -> None:
    struct.pack_into("<Q", heap, target - 1 - HEAP_ADDRESS + offset, word)


def code(kind: int, data: int, table: int) -> tuple[int, int]:
    made = new(CODE, data, table, 0, 0, 0, kind << 32, 64)
    start = new(OTHER, made, 0, 0, tail=bytes(64)) - 1 + 32
    set_word(made, 40, start)
    return made, start + 8


lines = new(FLAT | ONE_BYTE, 6 << 32, tail=b"a\nb\r\nc")
wide = new(FLAT, 5 << 32, tail="inner".encode("utf-16-le"))
script = new(SCRIPT, new(JOINED, 12 << 32, lines, lines), new(SLICED, 3 << 32, wide, 1 << 32),
             0, 0, 0, 0, 0, 7 << 32)
bytecode = new(BYTECODE, 3 << 32, 0, array(bytes([0, 4, 4, 8])), 0, 0, 0, 0, tail=bytes([5, 5, 5]))
outer, inner = function(new(FLAT | ONE_BYTE, 5 << 32, tail=b"outer"), 1), function(wide, 2)
closure = new(OTHER, 0, 0, 0, outer)
data = new(OTHER, 9 << 32, 0, 0, 0, new(OTHER, 1 << 32, inner), 0, 0, 0, new(WRAPPER, outer),
           array(struct.pack("<QQ", 3 << 1, 0)))
_, optimized_pc = code(BASELINE + 2, data, array(bytes([2, 0x98, 0x80, 0x80, 0x80, 0x10])))
baseline, baseline_pc = code(BASELINE, bytecode, array(bytes([2, 4, 4, 4])))
set_word(outer, 8, baseline)
heap.extend(bytes(-len(heap) % 4096))

# As in v8_function_id(), of the thread, the script's id and length, and the function's number.
identity = 0
for word in 0, 7 << 32, 12, 1:
    identity = (identity ^ word) * 0x9e3779b97f4a7c15 % (1 << 64)
    identity ^= identity >> 32
TEXTS = 2 * struct.pack("<2I256s", 6, 1, b"sketch")
STACK = struct.pack("<7Q", 64 << 32, bytecode, 0, closure, closure, 0, 0)
for name, pc in ("optimized", optimized_pc), ("baseline", baseline_pc), ("interpreted", 0):
    for state, address in ("alive", outer), ("freed", closure):
        Path(sys.argv[1], f"{name}-{state}").write_bytes(
            LAYOUT + struct.pack("<4Q", address, identity, 1, 0) + TEXTS + struct.pack("<Q", pc) +
            STACK + heap)
