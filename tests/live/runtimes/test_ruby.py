"""Ruby's frames among native ones."""

import functools
import os
import platform
import re
from collections import Counter
from pathlib import Path

import pytest

from support.profiles import THREAD, Profile, assert_stacks, record, weight_of
from support.rubies import MODES, NEWEST, SCENES, VERSIONS, prefix_of, ruby_of
from support.tools import BUILD, build, isolated, run

ALL_SCENES = ["spin", "names", "disguised", "callback", "rescuing", "fiber", "threads", "forked",
              "deep", "racing", "oracle"]
SCRIPT = r"^_start;.*;ruby_run_node;.*;<main>;Array#each;(.+;)?block in <main>;"
NAMES = SCRIPT + ("names;Shop::Größe.make_one_with_a_name_that_is_too_long_to_be_embedded;"
                  "(.+;)?Shop::Größe#method_missing;Shop::Sized#測定;spin(;|$)")
# Only these install their internal headers. For the others, name a folder that has the sources of
# each in a folder such as 3.4.
WITH_HEADERS = ["debian", "3.1", "3.2"]
SOURCES = os.environ.get("RUBY_SOURCES")
every_version = pytest.mark.parametrize("version", VERSIONS)
every_mode = pytest.mark.parametrize("mode", MODES)


def stacks_of(profile, **options):
    """Without the class of top-level methods, or the stacks in YJIT's code that nothing proves."""
    return Counter({stack.replace("Object#", ""): n
                    for stack, n in profile.stacks(**options).items()
                    if not stack.startswith("[incomplete stack: no unwind")})


def evaluate(version, expression):
    return run(*ruby_of(version), "-rrbconfig", "-e", f"print {expression}").stdout


def library_of(version):
    return Path(re.search(r"=> (\S*libruby\S*)", run("ldd", ruby_of(version)[0]).stdout)[1])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def of(version, mode="plain"):
        if mode == "yjit" and "+YJIT" not in run(*ruby_of(version), "--yjit", "-v").stdout:
            pytest.skip("this build has no YJIT")
        return record(tmp_path_factory.mktemp("ruby"), *ruby_of(version, mode), SCENES, *ALL_SCENES)
    return of


@pytest.mark.parametrize("version", [each for each in VERSIONS if SOURCES or each in WITH_HEADERS])
def test_the_layouts_are_those_of_the_headers(version):
    number = evaluate(version, "RUBY_VERSION")
    major, minor, _ = number.split(".")
    assertions = run(BUILD / "tests/tools/ruby_layout", major, minor, platform.machine()).stdout
    includes = [f"-I{evaluate(version, f'RbConfig::CONFIG[{key!r}]')}"
                for key in ("rubyhdrdir", "rubyarchhdrdir")]
    if version in WITH_HEADERS:
        headers = [next(prefix_of(version).glob(f"include/**/rb_mjit_min_header-{number}.h"))]
    else:
        includes.append(f"-I{SOURCES}/{version}")
        headers = ["vm_core.h", "iseq.h", "internal/class.h"]
    run("gcc", "-fsyntax-only", "-w", *includes, *(f"-include{each}" for each in headers),
        "-xc", "-", input=assertions)


@every_version
@every_mode
@pytest.mark.parametrize("among, pattern", [
    ("測定;spin", NAMES),
    ("act;spin", SCRIPT + "disguised;(Disguised#)?act;spin"),
    ("in callback;spin", SCRIPT + "callback;Hash#each_pair;.*rb_hash_foreach;.*block in callback;"
     r"Array#sort;.*rb_ary_sort;.*block \(2 levels\) in callback;spin"),
    ("rescuing;spin", SCRIPT + "rescuing;rescue in rescuing;spin"),
    ("task;spin", r"^[^[<]+;block in fiber;task;spin"),
    ("working;spin", THREAD + ";.*;block in threads;working;spin"),
    ("fork.*;spin", SCRIPT + "forked;Kernel#fork;.+;block in forked;spin"),
    ("descend;spin", SCRIPT + "deep;(descend;){901}spin"),
], ids="names disguised callback rescue fiber thread fork deep".split())
def test_frames_are_in_their_true_order(recorded, version, mode, among, pattern):
    assert_stacks(stacks_of(recorded(version, mode)), pattern, among, share=0.97, at_least=20)


@every_version
@every_mode
def test_stacks_are_whole_and_the_loop_is_replaced(recorded, version, mode):
    assert_stacks(recorded(version, mode).stacks(),
                  r"^(?!\[incomplete|.*(;rb_vm_exec|;vm_exec_core|;0x))", "Object#spin", share=0.9)


@every_version
@every_mode
def test_a_stack_is_that_of_caller_locations(recorded, version, mode):
    profile = recorded(version, mode)
    places = [line.split("\t") for line in profile.stdout.splitlines()][::-1]
    # Before 3.4, Ruby's own labels have no class.
    labels = [re.sub(r"^(.* in )?", r"\1([^; ]+[#.])?", re.sub(r"[()]", r"\\\g<0>", label))
              for label, _ in places]
    assert len(places) >= 11
    assert_stacks(profile.stacks(), ";(.+;)?".join(labels) + ";Object#witness",
                  "Object#witness;Object#spin", share=1, at_least=20)
    lines = {label.replace("Object#", ""): int(line) for label, line in places}
    for name in "oracle", "long", "block in long", "block (2 levels) in oracle":
        frames = profile.script_frames(re.sub(r"\w+$", r"Object#\g<0>", name))
        assert lines[name] in {frame.line for frame in frames}, name


@every_version
def test_a_sleeping_thread_has_its_own_frames(recorded, version):
    assert_stacks(stacks_of(recorded(version), idle=True),
                  THREAD + ";.*;block in threads;dozing;Kernel#sleep;", "dozing")


@every_version
@every_mode
def test_calls_that_come_and_go_are_never_misplaced(recorded, version, mode):
    stacks = stacks_of(recorded(version, mode))
    assert_stacks(stacks, r"^(?!.*parent_(.);.*(leaf|parent)_(?!\1))", "parent_", share=0.99)
    assert_stacks(stacks, "Range#each;.*rb_yield;(.+;)?block in parent_", "block in parent_",
                  share=0.99, at_least=1)


@every_version
def test_a_method_never_gets_the_name_of_one_that_was_freed(tmp_path, version):
    stacks = stacks_of(record(tmp_path, *ruby_of(version), SCENES, "churn"))
    assert_stacks(stacks, r";made_([ab])\d+;helper_\1", ";helper_", share=1)
    assert len({re.search(r"made_\w+", stack)[0] for stack in stacks if ";helper_" in stack}) > 60


@every_version
def test_frames_have_files_lines_and_a_category(recorded, version):
    first = SCENES.read_text().splitlines().index("def spin(seconds = 0.1)") + 1
    frames = recorded(version).script_frames("Object#spin")
    assert {frame[:3] for frame in frames} == {("Ruby", str(SCENES), first)}
    assert {first + 4} <= {frame.line for frame in frames} <= {*range(first, first + 8)}


def test_stacks_are_whole_while_yjit_compiles(tmp_path):
    profile = record(tmp_path, *ruby_of(NEWEST, "yjit"), SCENES, "spin", "compiling")
    assert_stacks(stacks_of(profile), SCRIPT + "compiling;", ";branchy;.*branch_stub_hit",
                  share=0.9,
                  at_least=20)


def test_a_stripped_build_that_exports_no_loop(tmp_path):
    run("strip", "-o", tmp_path / library_of(NEWEST).name, library_of(NEWEST))
    profile = record(tmp_path, "env", f"LD_PRELOAD={tmp_path / library_of(NEWEST).name}",
                     *ruby_of(NEWEST), SCENES, "spin", "names")
    assert_stacks(stacks_of(profile), NAMES, "測定;spin", at_least=20)
    assert_stacks(stacks_of(profile), ";fun_[0-9a-f]+;<main>", "測定;spin", at_least=20)


def test_a_preloaded_library_may_have_many_thread_variables(tmp_path):
    (tmp_path / "many.c").write_text("__thread long many[400] = { 1 << 20 };")
    library = build(tmp_path / "many.c", tmp_path, "-shared", "-fPIC")
    profile = record(tmp_path, "env", f"LD_PRELOAD={library}", *ruby_of("debian"), SCENES,
                     "spin", "names", "names")
    assert_stacks(stacks_of(profile), NAMES, "測定;spin", at_least=20)


def test_a_stack_that_is_too_deep_keeps_its_inner_frames(tmp_path):
    assert_stacks(stacks_of(record(tmp_path, *ruby_of("debian"), SCENES, "too_deep")),
                  r"^\[incomplete stack: too many frames\];(descend;){2044,}spin", ";spin",
                  at_least=20)


def test_a_process_that_was_already_asleep(tmp_path):
    isolated(f"""mkfifo ready; {ruby_of('debian')[0]} {SCENES} asleep > ready & read < ready
                 until grep -q '^State:.S' /proc/$!/status; do sleep 0.01; done
                 $PLUMBLINE record -p $! -d 200ms -o p.json""", tmp_path)
    stacks = stacks_of(Profile(tmp_path / "p.json"), idle=True)
    assert_stacks(stacks, SCRIPT + "asleep;Kernel#sleep;", "ruby_run_node")


def test_it_can_be_turned_off(tmp_path):
    stacks = record(tmp_path, "--no-ruby", *ruby_of("debian"), SCENES, "names").stacks()
    assert_stacks(stacks, "^_start;(?!.*<main>)", ";rb_vm_exec", at_least=20)


def test_an_unknown_version_gets_native_frames_and_one_warning(tmp_path):
    library = tmp_path / library_of("debian").name
    symbols = run("nm", "--dynamic", library_of("debian")).stdout
    # Its built-in scripts are compiled already, and must name the same version.
    image = bytearray(library_of("debian").read_bytes().replace(b"YARB\3", b"YARB\11"))
    image[int(re.search(r"(\w+) R ruby_api_version", symbols)[1], 16)] = 9
    library.write_bytes(image)
    once = f"LD_PRELOAD={library} {ruby_of('debian')[0]} --disable-gems {SCENES} names"
    profile = record(tmp_path, "sh", "-c", f"{once}; {once}")
    assert weight_of(profile.stacks(), "rb_vm_exec") > 40
    assert not weight_of(profile.stacks(), "<main>")
    assert profile.stderr.count("A Ruby process shows native frames only") == 1
