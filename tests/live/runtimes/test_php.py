"""PHP's frames among native ones."""

import functools
import json
import re
from collections import Counter

import pytest

from support.phps import MODES, OPCACHE, SCENES, VERSIONS, evaluate, php_of, prefix_of
from support.profiles import Profile, assert_stacks, record, weight_of
from support.tools import BUILD, PROGRAMS, isolated, need, run

ALL_SCENES = "spin dozing names callback generator fiber deep pattern churn racing oracle".split()
SCRIPT = r"^_start;.*;php_execute_script(_ex)?;.*;scenes.php;"
NAMES = SCRIPT + "names;class@anonymous::run;Größe::make;Größe::__call;Größe::測定;spin(;|$)"
CLOSURE = r"\{closure[^;]*\}"
every_version = pytest.mark.parametrize("version", VERSIONS)
every_mode = pytest.mark.parametrize("mode", MODES)


def stacks_of(profile, **options):
    """Without the scenes' namespace."""
    return Counter({stack.replace("Scenes\\", ""): n
                    for stack, n in profile.stacks(**options).items()})


def number_of(version):
    return int(evaluate(version, "PHP_VERSION_ID"))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def of(version, mode="plain"):
        if mode != "plain":
            if number_of(version) < 80000:
                pytest.skip("this version has no JIT")
            assert evaluate(version, "opcache_get_status()['jit']['on']", mode) == "1"
        return record(tmp_path_factory.mktemp("php"), *php_of(version, mode), SCENES, *ALL_SCENES)
    return of


@every_version
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_the_layouts_are_those_of_the_headers(version, arch):
    need(f"{arch}-linux-gnu-gcc")
    api_number = re.search(r"PHP Extension => (\d+)", run(*php_of(version), "-i").stdout)[1]
    headers = next(prefix_of(version).glob("include/php/**/TSRM")).parent
    assertions = run(BUILD / "tests/tools/php_layout", api_number, arch).stdout
    run(f"{arch}-linux-gnu-gcc", "-fsyntax-only", "-D_GNU_SOURCE", "-xc", "-",
        *(f"-I{headers / part}" for part in ("", "main", "Zend", "TSRM")), input=assertions)


@every_version
@every_mode
@pytest.mark.parametrize("among, pattern", [
    ("測定;spin", NAMES),
    ("compare;spin", SCRIPT + f"callback;array_map;.+;{CLOSURE};usort;.*zend_insert_sort;.*"
                              "zend_call_function;compare;spin"),
    ("numbers;spin", SCRIPT + "generator;.*zend_generator_resume;relay;middle;numbers;spin"),
    ("descend;spin", SCRIPT + "deep;(descend;){901}spin"),
    ("pcre2?_jit_match", SCRIPT + "pattern;.+;php_pcre_match_impl;"),
], ids="names callback generator deep pattern".split())
def test_frames_are_in_their_true_order(recorded, version, mode, among, pattern):
    assert_stacks(stacks_of(recorded(version, mode)), pattern, among, share=0.97, at_least=20)


@every_version
@every_mode
def test_a_fiber_stands_on_the_frames_that_resumed_it(recorded, version, mode):
    if number_of(version) < 80100:
        pytest.skip("this version has no fibers")
    assert_stacks(stacks_of(recorded(version, mode)),
                  "^scenes.php;fiber;wake;Fiber::resume;.*zend_call_function;task;spin",
                  "task;spin", at_least=20)


@every_version
@every_mode
def test_stacks_are_whole_and_the_loop_is_replaced(recorded, version, mode):
    assert_stacks(stacks_of(recorded(version, mode)),
                  r"^(?!\[incomplete|.*(;execute_ex|;spin;0x))", share=0.95)


@every_version
@every_mode
def test_a_stack_is_that_of_debug_backtrace(recorded, version, mode):
    profile = recorded(version, mode)
    trace = json.loads(profile.stdout.splitlines()[-1])[::-1]
    names = ["::".join(call[key] for key in ("class", "function") if key in call) for call in trace]
    chain = ";(.+;)?".join(map(re.escape, ["scenes.php", *names, "Scenes\\spin"]))
    assert len(names) >= 8
    assert_stacks(profile.stacks(), chain, "Oracle::inner.*spin", share=1, at_least=20)
    # A call has the line at which its caller stands.
    for caller, call in zip(names, trace[1:]):
        if "line" in call:
            assert call["line"] in {frame.line for frame in profile.script_frames(caller)}, call


@every_version
def test_a_sleeping_process_has_its_frames(recorded, version):
    assert_stacks(stacks_of(recorded(version), idle=True), SCRIPT + "dozing;usleep;", "nanosleep")


@every_version
@every_mode
@pytest.mark.parametrize("among, pattern", [
    (r"parent_.;.*leaf_", r"parent_([ab]);.*leaf_\1"),
    (r"array_map;.*leaf_", r"array_map;.*zend_call_function;leaf_"),
], ids=["caller", "place"])
def test_calls_that_come_and_go_are_never_misplaced(recorded, version, mode, among, pattern):
    assert_stacks(stacks_of(recorded(version, mode)), pattern, among, share=1, at_least=1)


@every_version
def test_code_never_gets_the_lines_of_code_that_was_freed(recorded, version):
    profile = recorded(version)
    frames, stacks = profile.shared["frameTable"], profile.shared["stackTable"]
    seen = set()
    for row, parent in enumerate(stacks["prefixOffset"]):
        name = profile.frames(row)[-1][0]
        if "helper_" in name:
            seen.add((name, frames["line"][stacks["frame"][row - parent]]))
    assert seen == {("Scenes\\helper_a", 1), ("Scenes\\helper_b", 2)}


@every_version
def test_frames_have_files_lines_and_a_category(recorded, version):
    first = SCENES.read_text().splitlines().index("function spin(float $seconds = 0.1): int") + 1
    frames = recorded(version).script_frames("Scenes\\spin")
    assert {frame[:3] for frame in frames} == {("PHP", str(SCENES), first)}
    lines = {frame.line for frame in frames} - {None}
    assert {first + 4, first + 5} <= lines <= {*range(first, first + 8)}


def test_a_stack_that_is_too_deep_keeps_its_inner_frames(tmp_path):
    assert_stacks(stacks_of(record(tmp_path, *php_of("debian"), SCENES, "too_deep")),
                  r"^\[incomplete stack: too many frames\];(descend;){2044,}spin", ";spin",
                  at_least=20)


def test_a_process_that_was_already_asleep(tmp_path):
    isolated(f"""mkfifo ready; {php_of('debian')[0]} -n {SCENES} asleep > ready & read < ready
                 until grep -q '^State:.S' /proc/$!/status; do sleep 0.01; done
                 $PLUMBLINE record -p $! -d 200ms -o p.json""", tmp_path)
    assert_stacks(stacks_of(Profile(tmp_path / "p.json"), idle=True),
                  SCRIPT + "asleep;sleep;.*nanosleep", "nanosleep")


@pytest.mark.parametrize("options", [[], OPCACHE], ids=["plain", "opcache"])
def test_fpm_behind_nginx_keeps_the_names_of_short_requests(tmp_path, options):
    """The pages differ only in their names, so each takes the addresses of the one before."""
    need("php-fpm8.2", "nginx", "curl", "ip")
    php_of("debian")
    for page in "abc":
        (tmp_path / f"page_{page}.php").write_text(f"""<?php
            class Shop_{page} {{ static function sell_{page}() {{ return sum_{page}(); }} }}
            function sum_{page}() {{ for ($i = 0; $i < 300000; $i++); return $i; }}
            echo $_SERVER['REQUEST_TIME'] ? Shop_{page}::sell_{page}() : 0, "\\n";""")
    done = isolated(f"unshare --net sh -e {PROGRAMS}/runtimes/serve_php.sh {' '.join(options)}",
                    tmp_path)
    assert done.stdout.split() == ["300000"] * 450
    stacks = Profile(tmp_path / "p.json").stacks("php")
    assert_stacks(stacks, r"^_start;.*;page_(.)\.php;Shop_\1::sell_\1;sum_\1", ";sum_", share=1)
    assert_stacks(stacks, r";page_.\.php", ";zend_execute;", share=0.9)
    assert all(weight_of(stacks, f";sum_{page}") for page in "abc")


def test_it_can_be_turned_off(tmp_path):
    stacks = record(tmp_path, "--no-php", *php_of("debian"), SCENES, "names").stacks()
    assert_stacks(stacks, "^_start;(?!.*Scenes)", ";execute_ex", at_least=20)


def test_an_unknown_version_gets_native_frames_and_one_warning(tmp_path):
    image = php_of("debian")[0].read_bytes()
    known, unknown = (number.to_bytes(4, "little") for number in (20220829, 20990101))
    (tmp_path / "php").write_bytes(image.replace(known, unknown))
    (tmp_path / "php").chmod(0o755)
    profile = record(tmp_path, "sh", "-c", f"./php -n {SCENES} names; ./php -n {SCENES} names")
    assert weight_of(profile.stacks(), "execute_ex") > 40
    assert not weight_of(profile.stacks(), "Scenes")
    assert profile.stderr.count("A PHP process shows native frames only") == 1
