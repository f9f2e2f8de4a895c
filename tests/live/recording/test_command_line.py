"""`record` as a shell sees it: statuses, inherited state, and refusals that come in time."""

import os
import re
import signal

import pytest

from support.profiles import MAIN, Profile, record, weight_of
from support.running import TIMEOUT_S, UNDER_SUDO, recording, wait_until
from support.tools import PLUMBLINE, isolated, need, plumbline, run

CHAIN = MAIN + ";outer;middle;leaf"


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 42", 42), ("kill -USR1 $$", 138)])
def test_the_status_is_the_commands_own_and_the_profile_is_saved(tmp_path, script, status):
    assert record(tmp_path, "sh", "-c", script, status=status).threads("^sh$")


@pytest.mark.parametrize("arguments, status, words", [
    (["no-such-program"], 127, "cannot run 'no-such-program'"),
    (["/etc/passwd"], 126, "Permission denied"),
    (["--no-such-flag", "touch", "ran"], 2, "--no-such-flag"),
    (["-F", "0", "touch", "ran"], 2, "--rate"),
    (["-d", "soon", "touch", "ran"], 2, "soon"),
    (["-o", "out.svg", "touch", "ran"], 2, ".json"),
    (["-p", "4000000", "touch", "ran"], 2, "no process 4000000"),
    (["--cgroup", "/long" * 80, "touch", "ran"], 2, "longer than 378 characters"),
    (["-o", "no/folder.json", "touch", "ran"], 1, "create its directory"),
    (["-o", "fine.json", "-o", "/proc/out.json", "touch", "ran"], 1, "cannot write /proc/out.json"),
])
def test_a_refusal_names_its_cause_and_leaves_nothing(tmp_path, arguments, status, words):
    assert words in isolated(f"$PLUMBLINE record {' '.join(arguments)}", tmp_path,
                             status=status).stderr
    assert not os.listdir(tmp_path)


def test_help_and_version_succeed_and_anything_else_is_a_usage_error():
    assert re.fullmatch(r"plumbline \d+\.\d+\.\d+\n", plumbline("--version").stdout)
    assert "record" in plumbline("--help").stdout
    assert "record" in plumbline(status=2).stderr
    assert "unknown command 'recrod'" in plumbline("recrod", status=2).stderr


@pytest.mark.parametrize("arguments", ["check", "record touch ran"])
def test_missing_btf_is_named(tmp_path, arguments):
    done = isolated(f"mount -t tmpfs none /sys/kernel/btf; $PLUMBLINE {arguments}", tmp_path,
                    status=1)
    assert "CONFIG_DEBUG_INFO_BTF" in done.stderr and not os.listdir(tmp_path)


def test_under_sudo_an_output_that_only_root_could_write_is_refused(public):
    (public / "roots.json").write_text("older")
    (public / "link.json").symlink_to("roots.json")
    for name in ("roots.json", "link.json", "/out.json"):
        done = run(PLUMBLINE, "record", "-o", name, "touch", "ran", cwd=public, env=UNDER_SUDO,
                   status=1)
        assert f"cannot write {name}" in done.stderr
    assert (public / "roots.json").read_text() == "older" and not (public / "ran").exists()


def test_a_full_disk_leaves_the_older_file_whole_and_costs_no_other_output(tmp_path, chain):
    done = isolated(f"""
        mkdir disk; mount -t tmpfs -o size=4k none disk; echo older > disk/out.json
        $PLUMBLINE record -o disk/out.json -o spare.json {chain} 0.1 || echo $?
        ls -A disk; cat disk/out.json""", tmp_path)
    assert done.stdout.split() == ["1", "out.json", "older"]
    assert "No space left on device; free some space" in done.stderr
    assert weight_of(Profile(tmp_path / "spare.json").stacks(), CHAIN)


def test_the_summary_goes_to_stderr_as_plain_text_and_quiet_omits_it(tmp_path, chain):
    loud = record(tmp_path, "sh", "-c", f"{chain} 0.1; echo out")
    assert loud.stdout == "out\n" and "spin" in loud.stderr and "\x1b" not in loud.stderr
    quiet = record(tmp_path, "-q", "sh", "-c", "echo out; sleep 0.05; echo err >&2")
    assert (quiet.stdout, quiet.stderr) == ("out\n", "err\n")


def test_the_command_inherits_no_descriptor_or_signal_setting_of_ours(tmp_path):
    for command in (["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]):
        assert run(PLUMBLINE, "record", *command, cwd=tmp_path).stdout == run(*command).stdout


def test_a_delay_leaves_out_the_start(tmp_path, chain):
    profile = record(tmp_path, "--delay", "1s", "sh", "-c", f"sleep 0; sleep 1.5; {chain} 0.1")
    assert len(profile.threads("^sleep$")) == 1 and weight_of(profile.stacks(), CHAIN) > 50


def test_a_duration_ends_the_recording_but_not_the_command(tmp_path, chain):
    with recording(tmp_path, f"cat; {chain} 0.05; exit 3", "-d", "300ms") as process:
        wait_until(process.path.exists)
        assert not process.finish(3).threads("^chain$")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_stays_in_the_kernel(tmp_path, number):
    need("/usr/sbin/bpftool")
    with recording(tmp_path, "exec cat") as process:
        # Workers close descriptors meanwhile.
        descriptors = run("cat", *process.proc.glob("fdinfo/*"), status=None).stdout
        held = set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", descriptors, re.MULTILINE))

        def loaded():
            return (run("/usr/sbin/bpftool", kind, "show", "id", id, status=None).returncode == 0
                    for kind, id in held)

        assert {kind for kind, _ in held} == {"prog", "map", "link"} and all(loaded())
        process.send_signal(number)
        process.wait(TIMEOUT_S)
        wait_until(lambda: not any(loaded()))
    assert os.listdir(tmp_path) == ["profile.json.gz"] * (number == signal.SIGTERM)
