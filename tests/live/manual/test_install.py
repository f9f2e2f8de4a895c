"""`make install` and `make deb`, from a clone that is gone by the time the program runs."""

import os
import re
import shutil
import time

import pytest

from support.profiles import MAIN, Profile, assert_stacks
from support.tools import BUILD, PROGRAMS, ROOT, isolated, need, plumbline, run

PREFIX = "/opt/plumbline"
COMMANDS = ["record", "report", "convert", "open", "daemon", "snapshot", "extract", "compact",
            "check"]
pytestmark = pytest.mark.unsanitized("it installs the plain build")


def clone_with_objects(folder):
    """A clone of the tree as it is now. It gets our objects, so that it only has to link."""
    git = ["git", f"--git-dir={folder}/origin", f"--work-tree={ROOT}", "-c", "user.name=test",
           "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "--all"], ["commit", "--message", "The tree"]):
        run(*git, *command, cwd=ROOT)
    run("git", "clone", f"file://{folder}/origin", folder / "clone")
    for part in ("arch", "bpf", "generated", "user"):
        shutil.copytree(BUILD / part, folder / "clone/build" / part)
    now = time.time()
    for path in (folder / "clone/build").rglob("*"):
        os.utime(path, (now, now))
    return folder / "clone"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    need("git", "dpkg-shlibdeps")
    folder = tmp_path_factory.mktemp("install")
    clone = clone_with_objects(folder)
    run("make", "install", f"DESTDIR={folder}/staged", f"PREFIX={PREFIX}", cwd=clone, timeout=600)
    run("make", "deb", cwd=clone)
    package, = clone.glob("*.deb")
    run("dpkg", "--extract", shutil.move(package, folder), folder / "unpacked")
    shutil.rmtree(clone)
    return folder


@pytest.fixture(params=["staged" + PREFIX, "unpacked/usr"], ids=["installed", "package"])
def prefix(made, request):
    return made / request.param


def flags_of(command):
    """From --usage, which the man page and the completions do not read."""
    return set(re.findall(r"\[(--[a-z0-9-]+)", plumbline(command, "--usage").stdout))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_opens_with_examples_of_real_flags(command):
    opening = re.split(r"^ +-", plumbline(command, "--help").stdout, flags=re.M)[0]
    examples = re.findall(rf"^  # .+\n  \$ (?:sudo )?plumbline {command}(.*)\n(?=\n|  #)", opening,
                          re.M)
    assert 0 < len(examples) == opening.count("  $ ")
    assert set(re.findall(r"--[a-z][a-z0-9-]*", "".join(examples))) <= flags_of(command)


def test_it_records_with_no_source_tree_in_sight(prefix, chain, tmp_path):
    isolated(f"""
        mount -t tmpfs none '{ROOT}'
        '{prefix}/bin/plumbline' record -o out.json -o out.html {chain} 0.1""", tmp_path)
    assert_stacks(Profile(tmp_path / "out.json").stacks(), MAIN + ";outer;middle;leaf", share=0.9)
    assert "<canvas" in (tmp_path / "out.html").read_text()


def test_the_header_the_examples_and_the_unit_come_along(prefix):
    run("gcc", "-fsyntax-only", f"-I{prefix}/include", PROGRAMS / "marked_library.c")
    assert {path.name for path in prefix.glob("share/doc/plumbline/examples/*")} == {
        path.name for path in ROOT.glob("configs/*.yaml")} | {"kubernetes"}
    program = "/usr/bin" if prefix.name == "usr" else f"{PREFIX}/bin"
    assert f"ExecStart={program}/plumbline daemon" in (
        prefix / "lib/systemd/system/plumbline.service").read_text()


def test_uninstall_leaves_no_file(made, tmp_path):
    shutil.copytree(made / "staged", tmp_path / "staged")
    run("make", "uninstall", f"DESTDIR={tmp_path}/staged", f"PREFIX={PREFIX}", cwd=ROOT)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_the_package_is_named_for_its_version_and_depends_on_each_library(made):
    package, = made.glob("*.deb")
    version = plumbline("--version").stdout.split()[1]
    architecture = run("dpkg", "--print-architecture").stdout.strip()
    assert package.name == f"plumbline_{version}_{architecture}.deb"
    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg", "-f", package, "Depends").stdout))
    program = (made / "unpacked/usr/bin/plumbline").read_bytes().decode("latin-1")
    libraries = re.findall(r"\0(lib[\w-]+\.so[.\d]+)(?=\0)", program)
    files = run("dpkg", "--listfiles", *depends).stdout.split()
    assert {"libbpf.so.1", "libcurl.so.4"} <= set(libraries) <= set(map(os.path.basename, files))


def test_the_man_page_is_clean_and_has_every_flag(prefix):
    need("man")
    page, = prefix.glob("share/man/man1/plumbline.1*")
    done = run("man", "--warnings", "-l", page, env=os.environ | {"MANWIDTH": "300", "LC_ALL": "C"})
    assert not done.stderr and "EXIT STATUS" in done.stdout
    for command in COMMANDS:
        section = re.search(rf"^plumbline {command}\n(.*?)^\S", done.stdout, re.M | re.S)[1]
        assert flags_of(command) <= {"--help", "--usage", *re.findall(r"--[a-z0-9-]+", section)}


def complete_in_bash(prefix, words):
    return f"""source '{prefix}/share/bash-completion/completions/plumbline'
        COMP_WORDS=(plumbline {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _plumbline plumbline; printf '%s\\n' "${{COMPREPLY[@]}}" """


def complete_in_zsh(prefix, words):
    """`_describe` is zsh's own when there is a terminal."""
    return f"""_describe() {{ print -rl -- ${{choices%%:*}} }}
        words=(plumbline {words}); CURRENT=$#words; PREFIX=$words[-1]
        fpath=('{prefix}'/share/zsh/*); autoload _plumbline; _plumbline"""


@pytest.mark.parametrize("shell, script", [("bash", complete_in_bash), ("zsh", complete_in_zsh)])
def test_completion_offers_every_command_and_flag(prefix, shell, script):
    def offers(words):
        return set(run(shell, "-c", script(prefix, words),
                       env={"PATH": f"{prefix}/bin:{os.defpath}"}).stdout.split())

    need(shell)
    assert offers("''") == set(COMMANDS)
    for command in COMMANDS:
        assert offers(f"{command} --") == flags_of(command)
