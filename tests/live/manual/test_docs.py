"""Every command that the README and the docs show is run, and must succeed.

Commands are `sh` blocks, the `$ ` lines of `console` blocks, indented blocks, and table cells that
hold one whole Plumbline command. A block that cannot run here follows `<!-- needs: WHAT -->`.
"""

import re
import shutil
import time

import pytest

from support.made_up import MadeUp
from support.manual import blocks
from support.tools import PROGRAMS, ROOT, build, isolated, need

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]

# Stands for the person at the keyboard, who is patient with the daemon but not with a recording.
STAND_IN = """#!/bin/sh
command=$1; shift
case $command in
record) exec "$PLUMBLINE" record -d 300ms "$@" ;;
open) [ "$1" != --store ] || cp -rL ../store "$2"
    BROWSER=true exec timeout --preserve-status -s INT 1 "$PLUMBLINE" open "$@" ;;
daemon) exec "$PLUMBLINE" daemon --window 200ms "$@" ;;
snapshot) timeout 60 sh -c 'until ls /var/lib/plumbline/*.gz; do sleep 0.1; done' >/dev/null 2>&1 ;;
esac
exec "$PLUMBLINE" "$command" "$@"
"""
SURROUNDINGS = """
    set -o pipefail
    PATH=$PWD/build:$PATH
    sudo() { "$@"; }
    mount -t tmpfs none /run
    mount -t tmpfs none /var/lib
    mkdir /var/lib/dpkg && cp ../dpkg-status /var/lib/dpkg/status
    nice ./postgres 1000000 &
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The programs and files that the examples speak of."""
    need("jq", "go", "openssl")
    folder = tmp_path_factory.mktemp("template")
    build("workload.c", folder, name="postgres")
    for name in ("app", "server"):
        build("chain.c", folder, name=name)
    build("shop.cc", folder, compiler="g++")
    shutil.copy(PROGRAMS / "shop.mk", folder / "Makefile")
    isolated("$PLUMBLINE record ./postgres 500", folder)
    shutil.copy(folder / "profile.json.gz", folder / "new.json.gz")
    # Far longer than any recording of the examples, so that the gate lets them pass.
    MadeUp().thread([("main;parse", 60000)]).save(folder / "old.json.gz")
    (folder / "build").mkdir()
    (folder / "build/plumbline").write_text(STAND_IN)
    (folder / "build/plumbline").chmod(0o755)
    for name in ("build/tests", "configs", "include", "scripts"):
        (folder / name).symlink_to(ROOT / name)
    return folder


def zone_where_it_is_03_12():
    minutes_behind = (int(time.time()) // 60 - (3 * 60 + 12)) % (24 * 60)
    return "NIGHT{}:{:02}".format(*divmod(minutes_behind, 60))


def has_examples(page):
    """The tutorial's have a test of their own."""
    return page.name != "tutorial.md" and any(language in ("sh", "yaml")
                                              for language, _ in blocks(page))


@pytest.mark.parametrize("page", filter(has_examples, PAGES), ids=lambda page: page.name)
def test_the_examples_work(page, template, tmp_path):
    folder = shutil.copytree(template, tmp_path / "home", symlinks=True)
    shutil.copy("/var/lib/dpkg/status", tmp_path / "dpkg-status")
    (tmp_path / "store").symlink_to(ROOT / "tests/compat/0.1.0/store")
    for language, text in blocks(page):
        if language == "yaml":
            (folder / "latest.yaml").write_text(text)
            isolated("$PLUMBLINE check -c latest.yaml", folder)
        elif language == "sh":
            assert "scripts/test.sh" not in text, "this would run itself: mark the block"
            for name in re.findall(r"-c ([\w-]+\.yaml)", text):
                shutil.copy(folder / "latest.yaml", folder / name)
            text = re.sub(r"(record .*(?:-d|--duration)) \d\w*", r"\1 300ms", text)
            isolated(SURROUNDINGS + text, folder, env={"TZ": zone_where_it_is_03_12()})


def anchors_of(page):
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_do_not_hide_in_other_blocks_and_links_lead_somewhere(page):
    for language, text in blocks(page):
        assert language == "sh" or not re.search(r"^(\$ |sudo |plumbline \w)", text, re.MULTILINE)
    for target, anchor in re.findall(r"\]\(([^:#)]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in anchors_of(linked)
