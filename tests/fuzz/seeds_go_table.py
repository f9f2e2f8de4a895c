"""Seeds for fuzz_go_table: each version's layout for one function with one inlined call.

Real Go programs are megabytes long, which a fuzzer mutates too thinly.
"""

import subprocess
import sys
from pathlib import Path

# An inlined call, and the runtime's record from `text` to `gofunc`.
VERSIONS = {
    0xfffffffa: (".long 0, 0, 0, 2, 1", ""),
    0xfffffff0: (".long 0, 0, 0, 2, 1", ".fill 15, 8, 0"),
    0xfffffff1: (".long 0, 2, 1, 7", ".fill 17, 8, 0"),
}


def assembly(magic):
    call, gap = VERSIONS[magic]
    is_wide = magic == 0xfffffffa
    field, text, tree = (".quad", "_start", "tree") if is_wide else (".long", "0", "0")
    return f"""
        .text; .globl _start; _start: .fill 16, 1, 0
        .section .gopclntab, "a"
        table: .long {magic}; .byte 0, 0, 1, 8; .quad 1, 1{"" if is_wide else ", 0"}
        .quad names - table, units - table, files - table, values - table, index - table
        names: .asciz "f", "g"
        units: .long 0
        files: .asciz "f.go"
        values: .byte 0,  2, 16, 0,  0, 4, 2, 12, 0
        .balign 8
        index: {field} {text}, record - index, {text} + 16; .balign 8
        record: {field} {text}; .long 0, 0, 0, 1, 1, 1, 3, 0{", 5" * (magic == 0xfffffff1)}
        .byte 0, 0, 0, 4; .long 0, 0, 4; .balign {8 if is_wide else 4}; {field} 0, 0, 0, {tree}
        tree: {call}
        .section .noptrdata, "aw"
        .quad table, names; .fill 20, 8, 0; .quad _start; {gap}; .quad tree
    """


if __name__ == "__main__":
    for magic in VERSIONS:
        subprocess.run(["clang", "--target=x86_64-linux-gnu", "-fuse-ld=lld", "-nostdlib",
                        "-static", "-xassembler", "-", "-o", Path(sys.argv[1], f"{magic:x}")],
                       input=assembly(magic), text=True, check=True)
