"""What a profile says of the heap, and what it must say of tests/programs/heap/family.c."""

import re
from collections import Counter

from support.tools import plumbline

MIB = 1 << 20
CALLS, KEPT, BYTES = 20, 5, 1000
EXACT_SITES = ["by_malloc", "by_calloc", "by_realloc", "by_reallocarray", "by_posix_memalign",
               "by_malloc_to_grow", "by_malloc_to_hand_on", "by_malloc_to_inherit"]
OPERATOR_SITES = ["by_new", "by_new_sized", "by_new_array", "by_new_nothrow", "aligned_new"]


def by_site(path, measure, *options):
    """The measure by the function that main() called, in any program but a shell."""
    folded = path.with_name("sites.folded")
    plumbline("convert", path, "--measure", measure, *options, "-o", folded)
    sites = Counter()
    for line in folded.read_text().splitlines():
        if found := re.search(r"^(?!bash|sh\b).*;main;(?:use_operators;)?(\w+).* (\d+)$", line):
            sites[found[1]] += int(found[2])
    del sites["puts"], sites["__isoc99_scanf"]  # their buffers are sampled now and then
    return sites


def assert_family(path, has_operators=False):
    """For a recording with `--heap-interval 1`."""
    allocated, retained = by_site(path, "allocated"), by_site(path, "retained")
    blocks, kept_blocks = by_site(path, "allocations"), by_site(path, "retained-blocks")
    sizes = dict.fromkeys(EXACT_SITES + OPERATOR_SITES * has_operators, BYTES)
    sizes |= {"large_new": 1000 * BYTES} if has_operators else {}
    assert {site: (allocated[site], retained[site]) for site in sizes} == {
        site: (CALLS * size, KEPT * size) for site, size in sizes.items()}
    assert allocated["grow"] == retained["grow"] == (CALLS - KEPT) * 100 * BYTES
    # Some allocators ask themselves for more, so as to align it.
    assert (blocks["aligned_far"], kept_blocks["aligned_far"]) == (CALLS, KEPT)
    assert "never_given" not in allocated
