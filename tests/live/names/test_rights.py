"""Names that depend on who asks: the kernel's, and those in a file that only root may read."""

from pathlib import Path

import pytest

from support.running import UNDER_SUDO
from support.symbols import build_store, code_addresses, symbolize
from support.tools import need_root, run


@pytest.fixture(scope="module")
def kernel_text():
    """The names at each address of the kernel's text."""
    need_root()
    rows = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    start, end = (next(int(r[0], 16) for r in rows if r[2] == n) for n in ("_stext", "_etext"))
    if not start:
        pytest.skip("the kernel hides its addresses")
    names = {}
    for address, _, name, *_ in rows:
        if start <= int(address, 16) < end:
            names.setdefault(int(address, 16), set()).add(name)
    return names


def test_kernel_names_are_those_of_kallsyms(kernel_text):
    starts = sorted(kernel_text)
    spans = list(zip(starts, starts[1:]))[::20]
    answers, warnings = symbolize(None, [end - 1 for _, end in spans])
    assert not warnings and len(spans) > 1000
    for answer, (start, end) in zip(answers, spans):
        assert answer.image == "[kernel.kallsyms]"
        assert (answer.start, answer.size) == (start, end - start)
        assert answer.symbol in kernel_text[start] or any(
            name.startswith(("_R", "_Z")) for name in kernel_text[start])


def test_an_address_beyond_the_kernels_symbols_has_no_name(kernel_text):
    (answer,), warnings = symbolize(None, [2**64 - 4096])
    assert (answer.image, answer.symbol, warnings) == ("[unknown kernel code]", "", [])


def test_without_privileges_kernel_frames_get_one_warning(kernel_text):
    answers, warnings = symbolize(None, sorted(kernel_text)[:50],
                                  under=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    assert len(warnings) == 1 and "kernel frames have no names" in warnings[0]
    assert all(answer.chain.startswith("0x") for answer in answers)


def test_a_directory_is_read_with_the_invoking_users_rights(tmp_path):
    need_root()
    program, private = build_store(tmp_path), tmp_path / "private"
    addresses = code_addresses(program)
    private.mkdir(0o700)
    run("objcopy", "--only-keep-debug", program, private / "store.debug")
    run("objcopy", "--strip-all", program)
    answers, _ = symbolize(program, addresses, "-d", private)
    assert any(answer.chain.endswith("weigh;spin") for answer in answers)
    answers, warnings = symbolize(program, addresses, "-d", private, env=UNDER_SUDO)
    assert all(answer.chain.startswith(("fun_", "0x")) for answer in answers)
    assert len(warnings) == 1 and "Permission denied" in warnings[0]
