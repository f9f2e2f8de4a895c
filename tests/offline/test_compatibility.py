"""What each release wrote or accepted, as kept in tests/compat, still means the same."""

import json
import re
import shutil

import pytest
import yaml

from support.tools import ROOT, build, plumbline

RELEASES = sorted(path for path in (ROOT / "tests/compat").iterdir() if path.is_dir())
SINCE_0_2 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
# Wording, and the estimates behind a verdict, may improve.
ONLY_THE_TYPE = {"advice", "noise_ms", "scale", "scaled_new_ms", "change_ms", "change_share"}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def assert_includes(new, old, place=""):
    """Objects may gain keys; nothing else may change."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for key in old.keys() - ONLY_THE_TYPE:
            assert_includes(new[key], old[key], f"{place}.{key}")
        for key in old.keys() & ONLY_THE_TYPE:
            assert isinstance(new[key], list) == isinstance(old[key], list), key
            assert not isinstance(new[key], (str, dict)), key
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for number, pair in enumerate(zip(new, old)):
            assert_includes(*pair, f"{place}[{number}]")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), place


def lines(path):
    return sorted(path.read_text().splitlines())


def test_this_version_has_its_fixtures():
    assert plumbline("--version").stdout.split()[1] in [path.name for path in RELEASES]


@pytest.mark.parametrize("container", ["json.gz", "jslb.gz"])
def test_a_profile_has_the_same_stacks(release, container, tmp_path):
    plumbline("convert", release / f"profile.{container}", "-o", tmp_path / "out.folded")
    assert lines(tmp_path / "out.folded") == lines(release / "profile.folded")


def test_a_store_has_the_same_stacks(release, tmp_path):
    plumbline("extract", "--store", release / "store", "-o", tmp_path / "out.folded")
    assert lines(tmp_path / "out.folded") == lines(release / "store.folded")


@pytest.mark.parametrize("flags", [[], ["--thin-after=1s"]], ids=["packed", "thinned"])
def test_a_store_has_the_same_stacks_after_compaction(release, tmp_path, flags):
    store = shutil.copytree(release / "store", tmp_path / "store")
    (tmp_path / "step").write_text(str(10 * 365 * 86400))  # so that the fixtures' hour is over
    clock = build("stepped_clock.c", tmp_path, "-shared", "-fPIC")
    plumbline("compact", "--store", store, *flags, cwd=tmp_path, env={"LD_PRELOAD": str(clock)})
    assert {path.suffix for path in store.iterdir()} == {".pack"}
    plumbline("extract", "--store", store, "-o", tmp_path / "out.folded")
    assert lines(tmp_path / "out.folded") == lines(release / "store.folded")


@SINCE_0_2
@pytest.mark.parametrize("store", ["packed", "thinned"])
def test_a_pack_has_the_same_stacks(release, store, tmp_path):
    assert {path.suffix for path in (release / store).iterdir()} == {".pack"}
    plumbline("extract", "--store", release / store, "-o", tmp_path / "out.folded")
    assert lines(tmp_path / "out.folded") == lines(release / "store.folded")


@SINCE_0_2
def test_an_otlp_file_has_the_same_stacks_on_a_cpu(release, tmp_path):
    for name in "otlp", "json":
        plumbline("convert", release / f"profile.{name}.gz", "--no-off-cpu",
                  "-o", tmp_path / f"{name}.folded")
    assert lines(tmp_path / "otlp.folded") == lines(tmp_path / "json.folded")


@SINCE_0_2
@pytest.mark.parametrize("name, arguments", [
    ("memory", "-n 3 --measure retained --group-by service memory.jslb.gz"),
    ("faults", "-n 3 --measure page-faults memory.jslb.gz"),
    ("trend", "--store packed --show trend --group-by service")])
def test_measures_groups_and_trends_keep_their_json(release, name, arguments):
    output = plumbline("report", "--json", *arguments.split(), cwd=release).stdout
    assert_includes(json.loads(output), json.loads((release / f"{name}.json").read_text()))


@pytest.mark.parametrize("name, arguments", [
    ("report", "profile.json.gz"), ("report", "profile.jslb.gz"),
    ("function", "--function serve profile.json.gz"), ("diff", "--diff old.jslb.gz new.jslb.gz")])
def test_json_output_keeps_its_keys_and_values(release, name, arguments):
    output = plumbline("report", "--json", "-n", 3, *arguments.split(), cwd=release).stdout
    assert_includes(json.loads(output), json.loads((release / f"{name}.json").read_text()))


def test_a_session_has_the_same_effect(release):
    """The effective settings spell out every key, so reading them back shows that none is gone."""
    expectations = list(release.glob("sessions/*.effective"))
    assert expectations
    for effective in expectations:
        for session in (effective, effective.with_suffix(".yaml")):
            assert_includes(yaml.safe_load(plumbline("check", "-c", session).stdout),
                            yaml.safe_load(effective.read_text()), session.name)


def test_no_command_or_flag_is_gone(release):
    def flags(usage):
        switches = "".join(re.findall(r"\[-([a-zA-Z?]+)[] ]", usage))
        return {*switches, *re.findall(r"\[(--[a-z0-9-]+=?)", usage)}

    for old in lines(release / "usage.txt"):
        assert flags(old) <= flags(" ".join(plumbline(old.split()[2], "--usage").stdout.split()))
