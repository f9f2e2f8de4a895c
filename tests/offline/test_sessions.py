"""Session files, through `check -c` and `record -c`. PyYAML is the independent reader."""

import json

import pytest
import yaml

from support.tools import BUILD, ROOT, plumbline, run

EXAMPLES = sorted((ROOT / "configs").glob("*.yaml"))


@pytest.fixture
def check(tmp_path):
    def run_check(content, status=0):
        (tmp_path / "s.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        done = plumbline("check", "-c", "s.yaml", cwd=tmp_path, status=status)
        return done.stderr if status else done.stdout
    return run_check


def respellings(text):
    data = yaml.safe_load(text)
    return [
        text.replace("\n", "\r\n"), text.replace("\n", "\r"), "\ufeff" + text, text.rstrip("\n"),
        text.encode("utf-16"), text.replace("\n", "  # a note\n\n"), text.replace("\n", " \t\n"),
        f"%YAML 1.1\n---\n{text}...\n", text + "---\n", text.replace(": ", ":\t"),
        text.replace("true", "Yes"), "".join("  " + line for line in text.splitlines(True)),
        json.dumps(data, indent=2), yaml.dump(data, default_flow_style=True, width=20),
        yaml.dump(data, default_flow_style=False, indent=6), yaml.dump(data, default_style='"'),
        yaml.dump(yaml.load(text, yaml.BaseLoader), default_style="'"),
        yaml.dump(data, canonical=True), f"<<: &all {json.dumps(data)}\n",
    ]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_loads_the_same_however_it_is_spelled(example, check):
    effective = check(example.read_text())
    assert check(effective) == effective
    for text in respellings(example.read_text()):
        assert check(text) == effective, text


def test_text_stays_text(check):
    words = ["null", "~", "no", "010", "", " a ", "a: b", "#", "*", "\t\n\x1b", "日本語", "'\"\\"]
    session = {"name": "null", "targets": {"command": words}}
    effective = check(json.dumps(session, ensure_ascii=False))
    assert yaml.safe_load(effective)["targets"]["command"] == words
    assert yaml.safe_load(check(effective))["name"] == "null"
    assert "\x1b" not in effective


def test_aliases_merges_and_short_forms_are_expanded(check):
    effective = yaml.safe_load(check(
        "labels:\n- &a {name: A, prefixes: &p [x, y]}\n- {<<: *a, name: B}\n"
        "- {name: C, prefixes: z}\ntargets: {names: *p, pids: 7, cgroups: }\noutput: a.html\n"
        "symbols:\n"))
    assert [(label["name"], label["prefixes"]) for label in effective["labels"]] == \
        [("A", ["x", "y"]), ("B", ["x", "y"]), ("C", ["z"])]
    assert effective["targets"] == {"all": False, "pids": [7], "names": ["x", "y"]}
    assert effective["output"] == ["a.html"]


def test_a_daemons_file_gets_the_daemons_defaults(check):
    effective = yaml.safe_load(check("continuous:\n  store:\n    directory: /var/lib/plumbline\n"))
    assert (effective["targets"]["all"], effective["sampling"]["rate"],
            effective["sampling"]["off_cpu"], effective["symbols"]["detail"]) == \
        (True, 19, False, "functions")


@pytest.mark.parametrize("text, message", [
    ("sampling:\n  rat: 5", "2: sampling.rat: unknown key; did you mean sampling.rate?"),
    ("\nrate: 5", "2: rate: unknown key; did you mean sampling.rate?"),
    ("sampling: {off-cpu: no}", "did you mean sampling.off_cpu?"),
    ("Lables: []", "did you mean labels?"),
    ("sampling.rate: 5", "write sampling.rate as nested keys"),
    ("tracks: {zebra_stripes: 1}", "the keys here are per_cpu, merge_by_name"),
    ("sampling:\n\u00a0\u00a0rate: 5", "no-break space"),
    ("name: a\n\nname: b", "3: name: duplicate key; it is also on line 1"),
    ("sampling:\n\trate: 5", "2: a tab is used to indent"),
    ("sampling:\n  rate: 5\n\toff_cpu: no", "3: a tab is used to indent"),
    ("sampling:\n  rate: fast", "2: sampling.rate: 'fast' is not a whole rate"),
    ("sampling:\n  rate: 0", "2: sampling.rate: 0 is out of range; the range is 1 to 50000"),
    ("sampling:\n  rate: [1]", "2: sampling.rate: expected a single value, not a list"),
    ("sampling:\n  rate:", "2: sampling.rate: has no value"),
    ("sampling:\n  rate:99", "2: sampling: expected keys such as `rate`, not a single value; put"),
    ("sampling: {off_cpu: maybe}", "1: sampling.off_cpu: 'maybe' is not true or false"),
    ("- name: a", "1: the session: expected keys"),
    ("targets:\n  pids:\n  - 1\n  - x", "4: targets.pids: 'x' is not a process id"),
    ("targets:\n  all: true\n  pids: [1]", "3: targets.pids: contradicts targets.all"),
    ("targets:\n  names: a\n  exclude: {names: a}", "3: targets.exclude.names: 'a' is also a"),
    ("targets: {command: make -j8}", "1: targets.command: list the words"),
    ("targets: {names: [*sql]}", "needs quotes"),
    ("targets: {names: [\u201cpg\u201d]}", "curly quotes"),
    ("output: {name}.json", "needs quotes"),
    ("output: a.txt", "1: output: cannot tell the format of 'a.txt'"),
    ("output: '{pid}.json'", "name, host, date or time"),
    ("output: []", "1: output: must not be empty"),
    ("labels:\n- name: A", "2: labels: this label has no `prefixes`"),
    ("labels:\n- name: A\n  prefix: [a]", "3: labels.prefix: unknown key"),
    ("labels:\n- {name: A, prefixes: ['']}", "2: labels.prefixes: an empty prefix"),
    ("continuous: {triggers: {out_of_memory: true}}", "out_of_memory: there is nowhere to save"),
    ("continuous: {triggers: {services: [api]}}", "services: has no effect without a condition"),
    ("continuous: {triggers: {cpu: 150%, directory: t}}", "the whole machine is at most 100% busy"),
    ("continuous: {triggers: {memory_growth_period: 1h}}", "without continuous.triggers.memory_gr"),
    ("continuous: {triggers: {cpu: 90}}", "1: continuous.triggers.cpu: there is nowhere to save"),
    ("name: a\n---\nname: b", "3: a second document"),
    ('name: "a\\0b"', "1: text cannot hold a NUL"),
    (b"\nname: caf\xe9 noir\n", "2: invalid trailing UTF-8 octet; save the file as plain text"),
    ("name: a\ntargets:\u00a0\n  all: true", "2: a no-break space stands where"),
    ("```yaml\nname: a\n```", "1: a backquote"),
    ("# nothing\n", "has no settings"),
    ("sampling: {rate: 1.000}", "'1.000' is not a whole rate"),
    ("&a {<<: *a}", "limit of 16 levels"),
    pytest.param("name: " + "[" * 900_000, "limit of 16 levels", id="deep"),
    pytest.param("#" * (2**20 + 1), "limit of 1048576 bytes", id="large"),
    pytest.param("name: [" + "".join(f"&a{i} x, " for i in range(1001)) + "]", "limit of 1000",
                 id="anchors"),
    pytest.param(f"labels: [&a {{name: A, prefixes: [{'x,' * 9999}]}}{', *a' * 9999}]",
                 "aliases expand beyond the limit of 4 MiB", id="aliases"),
])
def test_a_mistake_is_named_with_its_place(check, text, message):
    said = check(text, status=2)
    assert "s.yaml" in said and message in said


def test_a_bad_session_starts_nothing(tmp_path):
    (tmp_path / "s.yaml").write_text("duration: soon\n")
    plumbline("record", "-c", "s.yaml", "touch", "started", cwd=tmp_path, status=2)
    assert not (tmp_path / "started").exists()


def test_the_reference_follows_the_table():
    assert (ROOT / "docs/settings.md").read_text() == \
        run(BUILD / "tests/tools/settings_reference").stdout, "run `make settings-reference`"
