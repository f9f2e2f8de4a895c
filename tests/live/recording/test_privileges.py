"""Least privilege: what is held, what the command gets, and whose rights open a file."""

import os
import resource
import signal
from pathlib import Path

import pytest

from support.profiles import MAIN, Profile, assert_stacks, record, weight_of
from support.running import NOBODY, UNDER_SUDO, as_nobody, recording, status_field, wait_until
from support.tools import OWN_PID_NAMESPACE, PROGRAMS, build, isolated, run

CHAIN = MAIN + ";outer;middle;leaf"
PERF_IS_RESTRICTED = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
REQUIRED = ["bpf", "perfmon", *["sys_admin"] * PERF_IS_RESTRICTED]
USEFUL = ["sys_ptrace", "dac_read_search", "checkpoint_restore", "syslog"]
FOR_FILES = {"dac_override", "dac_read_search", "fowner", "setuid", "setgid"}
FOR_NAMING = FOR_FILES | {"bpf", "perfmon", "syslog", "kill"}
FOR_RECORDING = FOR_NAMING | {"sys_ptrace", "checkpoint_restore", "ipc_lock"}
# The start of a command, and its environment.
NOT_ROOT = {"sudo": ([], UNDER_SUDO), "capabilities": (as_nobody(*REQUIRED, *USEFUL), None)}


def permitted(status):
    mask = int(status_field(status, "CapPrm"), 16)
    names = run("setpriv", "--list-caps").stdout.split()
    return {name for number, name in enumerate(names) if mask >> number & 1}


def record_as(way, folder, *arguments):
    prefix, environment = NOT_ROOT[way]
    done = run(*OWN_PID_NAMESPACE, *prefix, "./plumbline", "record", *arguments, cwd=folder,
               env=environment)
    return Profile(folder / "profile.json.gz"), done


@pytest.mark.parametrize("markers", [False, True])
def test_root_keeps_only_the_capabilities_that_each_stage_needs(tmp_path, markers):
    with recording(tmp_path, "cat", "-d2", "--markers" if markers else "--no-markers") as process:
        assert permitted(process.status()) == FOR_RECORDING | (
            {"sys_admin"} if markers or PERF_IS_RESTRICTED else set())
        assert status_field(process.status(), "NoNewPrivs") == "1"
        wait_until(process.path.exists)
        assert permitted(process.status()) == FOR_NAMING


def test_the_daemon_limits_every_thread_and_can_still_reload(tmp_path):
    done = isolated("""
        $PLUMBLINE daemon --store store --control-socket $PWD/s 2>log & daemon=$!
        until grep -qs Sampling log; do kill -0 $daemon; sleep 0.02; done
        kill -HUP $daemon
        until [ "$(grep -c Sampling log)" -gt 1 ]; do sleep 0.02; done
        grep -h CapPrm /proc/$daemon/task/*/status; cat /proc/$daemon/coredump_filter log >&2
        """, tmp_path)
    assert [line.partition(",")[0] for line in done.stderr.splitlines()] == \
        ["00000000", "Sampling at 19 Hz", "Reloaded the settings.", "Sampling at 19 Hz"]
    threads = done.stdout.splitlines()
    assert len(threads) > 1 and len(set(threads)) == 1
    assert permitted(threads[0]) == FOR_RECORDING | {"net_bind_service"} | set(REQUIRED)


def test_roots_command_is_as_free_as_it_would_be_alone(tmp_path):
    script = "grep -e Cap -e NoNewPrivs /proc/self/status; cat /proc/self/coredump_filter"
    assert record(tmp_path, "sh", "-c", script).stdout == run("sh", "-c", script).stdout


@pytest.mark.parametrize("way", NOT_ROOT)
def test_the_command_and_the_output_are_the_users_own(public, way):
    profile, done = record_as(way, public, "sh", "-c", "./chain 0.2; cat /proc/self/status")
    assert_stacks(profile.stacks("^chain$"), CHAIN, share=0.95)
    for field in ("Uid", "Gid"):
        assert status_field(done.stdout, field).split() == [str(NOBODY)] * 4
    assert "0" not in status_field(done.stdout, "Groups").split()
    for field in ("CapInh", "CapPrm", "CapEff", "CapAmb"):
        assert int(status_field(done.stdout, field), 16) == 0
    output = profile.path.stat()
    assert (output.st_uid, output.st_gid, output.st_mode & 0o7777) == (NOBODY, NOBODY, 0o600)


def test_the_required_capabilities_are_enough(public):
    assert "FAILED" not in run(*as_nobody(*REQUIRED), "./plumbline", "check", cwd=public).stdout
    run(*as_nobody(*REQUIRED), "./plumbline", "record", "./chain", 0.2, cwd=public)
    assert_stacks(Profile(public / "profile.json.gz").stacks(), CHAIN, share=0.95)


def test_capabilities_name_another_users_private_program(public):
    (public / "chain").chmod(0o700)
    prefix = " ".join(as_nobody(*REQUIRED, *USEFUL))
    run(*OWN_PID_NAMESPACE, "sh", "-c",
        f"./chain 1000 & {prefix} ./plumbline record -p $! -d 0.5", cwd=public)
    assert_stacks(Profile(public / "profile.json.gz").stacks(), CHAIN)


@pytest.mark.parametrize("missing", ["bpf", "perfmon"])
def test_a_required_capability_is_named_before_the_command_runs(public, missing):
    prefix = as_nobody(*{"bpf", "perfmon"} - {missing})
    for arguments in (["check"], ["record", "touch", "ran"]):
        done = run(*prefix, "./plumbline", *arguments, cwd=public, status=1)
        assert f"needs CAP_{missing.upper()}" in done.stderr and "sudo" in done.stderr
    assert sorted(os.listdir(public)) == ["chain", "plumbline"]


def test_check_says_what_each_optional_capability_is_for(public):
    report = run(*as_nobody(*REQUIRED), "./plumbline", "check", cwd=public).stdout
    assert all(f"limited  without CAP_{name.upper()}, " in report for name in USEFUL)


def test_reading_a_profile_neither_needs_nor_uses_capabilities(public):
    profile = record(public, "./chain", 0.1).path
    profile.chmod(0o644)
    assert "spin" in run(*as_nobody(), "./plumbline", "report", profile.name, cwd=public).stdout
    profile.chmod(0o600)
    for command in (["report"], ["convert", "-o", "out.folded"], ["open"]):
        done = run(*as_nobody("dac_read_search"), "./plumbline", *command, profile.name,
                   cwd=public, status=1)
        assert "Permission denied" in done.stderr


@pytest.mark.parametrize("way", NOT_ROOT)
@pytest.mark.parametrize("mode", [0o644, 0o600], ids=["readable", "private"])
def test_a_debug_link_or_a_source_path_is_followed_with_the_users_rights(public, way, mode):
    source = public / "app.c"
    source.write_text((PROGRAMS / "chain.c").read_text() + "/* only for root */\n")
    build(source, public)
    build("chain.c", public, "-Dleaf=confidential", name="stripped")
    run("objcopy", "--only-keep-debug", "stripped", "link.dbg", cwd=public)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=link.dbg", "stripped", cwd=public)
    for path in (source, public / "link.dbg"):
        path.chmod(mode)
    profile, _ = record_as(way, public, "--embed-sources", "sh", "-c", "./app 0.1; ./stripped 0.1")
    assert weight_of(profile.stacks(), CHAIN)
    assert ["confidential" in profile.strings, "only for root" in str(profile.json)] == [
        mode == 0o644] * 2


@pytest.mark.parametrize("mode", ["644", "600"], ids=["readable", "private"])
def test_under_sudo_a_perf_map_of_roots_is_shown_only_if_the_user_could_read_it(public, mode):
    """The shell, as root, stands for a link that the process makes to root's file."""
    build("runtimes/generator.c", public)
    isolated(f"""
        mount -t tmpfs none /tmp; mkfifo -m 666 /tmp/asked /tmp/done
        (read -r map range </tmp/asked; echo "$range confidential" >/tmp/new
         chmod {mode} /tmp/new; mv /tmp/new $map; echo >/tmp/done) &
        ./plumbline record ./generator 'echo $MAP $RANGE >/tmp/asked; read line </tmp/done'
        """, public, env=UNDER_SUDO)
    profile = Profile(public / "profile.json.gz")
    assert weight_of(profile.stacks(), "call_first")
    assert ("confidential" in profile.strings) == (mode == "644")


def allow_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)


@pytest.mark.parametrize("environment", [None, UNDER_SUDO], ids=["root", "sudo"])
def test_a_crash_leaves_no_core_dump(public, environment):
    with recording(public, "cat", env=environment, preexec_fn=allow_core_dumps) as process:
        assert int((process.proc / "coredump_filter").read_text(), 16) == 0
        process.send_signal(signal.SIGABRT)
        assert os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_code == os.CLD_KILLED
