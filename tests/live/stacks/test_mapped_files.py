"""Reading the file that is mapped, wherever it is, and never another."""

import shutil

import pytest

from support.profiles import MAIN, Profile, assert_stacks, record, weight_of
from support.tools import build, isolated, run

CHAIN = MAIN + ";outer;middle;leaf"
ANY_BUILD_ID = pytest.mark.parametrize("build_id", ["sha1", "none"])
# Each puts ./app, under the name /mnt/app or /app, where only its own process can see it.
HIDEOUTS = {
    "tmpfs": "mount -t tmpfs none /mnt; cp app /mnt; exec /mnt/app",
    "chroot": "mkdir -p jail; cp app jail; exec chroot jail /app",
    "overlay": "mount -t tmpfs none /mnt; mkdir /mnt/low /mnt/up /mnt/work; cp app /mnt/low; "
               "mount -t overlay none -o lowerdir=/mnt/low:.,upperdir=/mnt/up,workdir=/mnt/work"
               " /srv; exec /srv/app",
}


def app(folder, build_id, *flags, name="app"):
    return build("chain.c", folder, "-static", f"-Wl,--build-id={build_id}", *flags, name=name)


@ANY_BUILD_ID
@pytest.mark.parametrize("hideout", HIDEOUTS)
def test_a_container_that_has_exited_keeps_its_names(tmp_path, hideout, build_id):
    app(tmp_path, build_id)
    profile = record(tmp_path, "unshare", "-mpf", "sh", "-ec", HIDEOUTS[hideout] + " 0.2")
    assert_stacks(profile.stacks("^app$"), CHAIN, share=0.97)


@ANY_BUILD_ID
@pytest.mark.parametrize("hideout", HIDEOUTS)
def test_attaching_to_a_container_reads_its_files(tmp_path, hideout, build_id):
    app(tmp_path, build_id)
    isolated(f"""
        unshare -m sh -ec '{HIDEOUTS[hideout]} 1000' & pid=$!
        until grep -q app /proc/$pid/comm; do sleep 0.01; done
        $PLUMBLINE record -p $pid -d 0.4 -o out.json""", tmp_path)
    assert_stacks(Profile(tmp_path / "out.json").stacks(), CHAIN)


@ANY_BUILD_ID
@pytest.mark.parametrize("way", ["memfd", "delete"])
def test_a_program_with_no_path_keeps_its_names(tmp_path, way, build_id):
    profile = record(tmp_path, build("vanish.c", tmp_path), way, app(tmp_path, build_id), 0.2)
    assert_stacks(profile.stacks(), CHAIN, share=0.95)
    assert "app" in {thread["processName"] for thread in profile.threads()}


@ANY_BUILD_ID
def test_a_file_replaced_under_a_running_process_is_not_the_one_read(tmp_path, build_id):
    app(tmp_path, build_id)
    app(tmp_path, build_id, "-Dleaf=impostor", name="next")
    isolated("""
        ./app 1000 & pid=$!
        until grep -q app /proc/$pid/comm; do sleep 0.01; done
        mv next app
        $PLUMBLINE record -p $pid -d 0.4 -o out.json""", tmp_path)
    assert_stacks(Profile(tmp_path / "out.json").stacks(), CHAIN)


@ANY_BUILD_ID
def test_each_version_of_a_file_rewritten_in_place_has_its_own_names(tmp_path, build_id):
    app(tmp_path, build_id)
    app(tmp_path, build_id, "-Dleaf=successor", name="next")
    profile = record(tmp_path, "sh", "-c", "./app 0.2; cp next app; ./app 0.2; true")
    before, after = profile.threads("^app$")
    for thread, name in ((before, "leaf"), (after, "successor")):
        thread["name"] = name
        assert_stacks(profile.stacks(name), MAIN + f";outer;middle;{name}", share=0.97)


def test_a_damaged_library_costs_only_its_own_frames(tmp_path):
    good = build("plugin.c", tmp_path, "-shared", "-fPIC", name="good.so")
    bad = shutil.copy(good, tmp_path / "bad.so")
    run("objcopy", "--strip-all", bad)
    image = bytearray(bad.read_bytes())
    image[0x28:0x30] = b"\xff" * 8  # where the section headers are
    bad.write_bytes(image)
    profile = record(tmp_path, build("plugin_host.c", tmp_path), good, bad)
    stacks = profile.stacks()
    assert_stacks(stacks, MAIN + ";host_first;run_plugin;plugin_entry;work", among=";work")
    assert weight_of(stacks, MAIN + ";host_second;run_plugin;") > 50
