"""seeds_scripts.py DIR: a function each of PHP and Ruby, and a file that passes for both."""

import struct
import subprocess
import sys
from pathlib import Path

LOOKALIKE = """
const int ruby_api_version[] = { 3, 1, 0 };
int module_entry[4] = { 168, 20220829 };
long symbols[3] = { 238 }, **vm[200], executor_globals, sapi_globals;
int zend_vm_kind(void) { return 4; }
void execute_ex(void (*handler)(void)) { handler(); }
void zend_fiber_switch_context(void) {}
long rb_gc_count(void) { return (long)vm[100][100]; }
static __attribute__((noipa)) long loop(long x) { return rb_gc_count() + x; }
long rb_iseq_eval(void) { return loop(1); }
long rb_iseq_eval_main(void) { return loop(2); }
"""


def function(fact: int, *parts: bytes) -> bytes:
    return struct.pack("<B8H", fact, *map(len, parts), *[0] * (8 - len(parts))) + b"".join(parts)


def php_string(text: str) -> bytes:
    return struct.pack("<IIQQ", 1, 6, 0, len(text.encode())) + text.encode() + b"\0"


folder = Path(sys.argv[1])
(folder / "php").write_bytes(function(3, *map(php_string, ["測定", "Größe", "/a/b.php"])))
(folder / "ruby").write_bytes(function(
    1, b"block in save", b"/a/b.rb", struct.pack("<I", 2), struct.pack("<6i", 4, 0, 0, 5, 0, 0),
    bytes([1] * 48 + [2] + [0] * 79), b"Shop", b"__classpath__"))
subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code", "-xc", "-",
                "-o", folder / "file"], input=LOOKALIKE, text=True, check=True)
