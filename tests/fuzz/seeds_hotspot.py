"""seeds_hotspot.py DIR: a tiny JVM's memory, with a frame of each kind."""

import re
import struct
import sys
from pathlib import Path

LAYOUT = (Path(__file__).parents[2] / "user/runtime/hotspot/layout.c").read_text()
WANTED = re.findall(r'\{ "([^"]+)", (?:"([^"]+)"|NULL), AT\((\w+)\)', LAYOUT)
HEAP, SEGMENT = 0x400, 0x100
STUB, COMPILED, INTERPRETER = (HEAP + 2 * SEGMENT * i + 8 for i in range(3))
STACK = 0x200


def image(version: int, pc: int) -> bytes:
    memory = bytearray(HEAP + 6 * SEGMENT)
    places = {"block_bytes": 8, "block_is_used": 0, "body_bytes": 64, "pool_bytes": 32,
              "symbol_size": 0, "symbol_text": 2, "heap_memory": 0, "heap_map": 16,
              "heap_shift": 32, "space_start": 0, "space_end": 8}
    groups = [["blob", "code"], ["body"], ["pool"], ["class"], ["array"], ["queue"], ["codelet"],
              ["method"], ["loader"], ["counter", "first"]]
    for group in groups:
        members = dict.fromkeys(name for _, _, name in WANTED
                                if name.split("_")[0] in group and name not in places)
        places |= {name: 8 * i for i, name in enumerate(members)}

    def add(content: bytes) -> int:
        memory.extend(content)
        return len(memory) - len(content)

    def words(*values: int) -> bytes:
        return struct.pack(f"<{len(values)}Q", *values)

    def text(value: str) -> int:
        return add(value.encode() + b"\0")

    def symbol(value: str) -> int:
        return add(struct.pack("<H", len(value)) + value.encode())

    def put(at: int, content: bytes) -> None:
        memory[at:at + len(content)] = content

    def record(**fields: int) -> bytes:
        by_offset = {places[name]: value for name, value in fields.items()}
        return words(*(by_offset.get(at, 0) for at in range(0, max(by_offset) + 8, 8)))

    def part(base: int, offset: int) -> int:
        return base + offset if 8 < version < 25 else offset

    bias = bytes(byte + (version >= 20) for byte in range(255)) + b"\xff"
    holder = add(record(class_name=symbol("a/B"), class_file=3, class_loader=8))
    names = words(0, symbol("run"), symbol("(I[La/B;)V"), symbol("B.java"))
    pool = add(record(pool_count=4, pool_class=holder, pool_file=3).ljust(32, b"\0") + names)
    body = add(record(body_words=11, body_flags=1, body_pool=pool, body_code_size=8, body_name=1,
                      body_signature=2).ljust(72, b"\0") + b"\x03\xff" + b"\4\6\0".translate(bias))
    method = add(words(body))

    for blob, name in (STUB, "stub"), (COMPILED, "nmethod"), (INTERPRETER, "Interpreter"):
        put(blob - 8, words(1) + record(
            blob_name=text(name), blob_size=2 * SEGMENT - 8, blob_code=part(blob, 0x100),
            blob_frame_words=4 * (blob == COMPILED), blob_frame_complete=5,
            blob_mutable_data=blob + 0x180, blob_immutable_data=blob, code_method=method,
            code_stubs=0x140, code_metadata=0x180,
            code_pcs=0x150, code_pcs_end=0x160, code_scopes=part(blob, 0x160)))
        put(blob + 0x100, bytes.fromhex("554883ec10 e800000000 4883c4105dc3 55488bec"))
    put(COMPILED + 0x150, struct.pack("<4I", 10, 4, 0, 0) + b"\0\0\1\1\1\1\3".translate(bias))
    put(COMPILED + 0x180, words(method))
    put(INTERPRETER + 0xe0, record(codelet_size=0x40, codelet_name=text("method entry point")))
    put(STACK, words(COMPILED + 0x10a, 0, 0, STACK + 0x80, INTERPRETER + 0x130))
    put(STACK + 0x40, words(body + 66, body + 66, 0, 0, 0, method, 0, STACK + 0x90, 0,
                            STUB + 0x10a))

    heap = add(words(add(words(HEAP, HEAP + 6 * SEGMENT, add(b"\0\1" * 3), 0, 8))))
    statics = {"major_version_at": 25 if version == 8 else version, "release_at": 0,
               "counters_at": 0, "call_stub_at": STUB + 0x10a,
               "heaps_at": add(record(array_count=1, array_items=heap)),
               "interpreter_at": add(record(queue_start=INTERPRETER + 0xe0, queue_end=0x80))}
    places |= {name: add(words(value)) for name, value in statics.items()} | {"heap_at": heap}
    entries = [(text(owner), field and text(field), places[name]) for owner, field, name in WANTED
               if name != "heap_at" or version == 8]
    fields = add(b"".join(words(*entry) for entry in entries if entry[1]) + bytes(24))
    types = add(b"".join(words(owner, size) for owner, field, size in entries if not field) +
                bytes(16))
    put(0, words(fields, 24, 0, 8, 16, 16, types, 16, 0, 8, pc, STACK, 0))
    return bytes(memory)


for each in (8, 17, 25):
    for start in (STUB + 0x10f, COMPILED + 0x100, INTERPRETER + 0x110):
        Path(sys.argv[1], f"{each}-{start}").write_bytes(image(each, start))
