"""Code that a program has moved onto anonymous pages."""

import pytest

from support.profiles import MAIN, Profile, assert_stacks, record, weight_of
from support.tools import OWN_PID_NAMESPACE, PLUMBLINE, build, need_root, run

CHAIN = MAIN + ";outer;inner(;|$)"


def build_mover(folder, *flags):
    library = build("moved_text.c", folder, "-DMOVER", "-shared", "-fPIC", name="mover.so")
    return build("moved_text.c", folder, library, "-Wl,-z,now", *flags)


@pytest.mark.parametrize("how", ["quickly", "slowly"])
def test_moved_code_keeps_its_names_and_rules(how, tmp_path):
    profile = record(tmp_path, build_mover(tmp_path), how)
    assert_stacks(profile.stacks(), CHAIN, share=0.95, at_least=300)
    assert "perf map" not in profile.stderr


@pytest.mark.parametrize("layout", ["-fuse-ld=bfd", "-fuse-ld=lld", "-no-pie",
                                    "-Wl,-z,noseparate-code"])
def test_so_does_code_that_was_moved_before_the_recording(layout, tmp_path):
    need_root()
    run(*OWN_PID_NAMESPACE, "bash", "-ec",
        'exec 3< <(exec "$1" quickly 60); read -r <&3; "$2" record -p $! -d 0.5s -o out.json',
        "bash", build_mover(tmp_path, layout), PLUMBLINE, cwd=tmp_path)
    assert_stacks(Profile(tmp_path / "out.json").stacks(), CHAIN)


def test_other_code_in_a_files_place_does_not_get_its_names(tmp_path):
    stacks = record(tmp_path, build_mover(tmp_path), "altered").stacks()
    assert weight_of(stacks, "0x[0-9a-f]+$") > 100 and not weight_of(stacks, "inner")
