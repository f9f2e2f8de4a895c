"""Signals to `record`, from other processes and from its terminal."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support.profiles import MAIN, Profile, assert_stacks
from support.running import TIMEOUT_S, UNDER_SUDO, recording, status_field, wait_until
from support.tools import PLUMBLINE, need_root

CHAIN = MAIN + ";outer;middle;leaf"
# Every signal that ends a process, but for faults and those that ask the profiler to stop.
PASSED_ON = [signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGSTKFLT,
             signal.SIGVTALRM, signal.SIGPROF, signal.SIGIO, signal.SIGPWR,
             *range(signal.SIGRTMIN, signal.SIGRTMAX + 1)]


class Terminal:
    """Plumbline in the foreground of a terminal of its own."""

    def __init__(self, folder, *arguments):
        need_root()
        self.fd, far_end = pty.openpty()
        self.process = subprocess.Popen(["setsid", "--ctty", PLUMBLINE, *arguments], cwd=folder,
                                        stdin=far_end, stdout=far_end, stderr=far_end)
        os.close(far_end)
        self.shown = ""

    def expect(self, pattern):
        while not re.search(pattern, self.shown):
            assert select.select([self.fd], [], [], TIMEOUT_S)[0], self.shown
            self.shown += os.read(self.fd, 4096).decode(errors="replace")

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def close(self):
        os.close(self.fd)
        self.process.kill()
        self.process.wait()


@pytest.fixture
def busy(chain):
    with subprocess.Popen([chain, "1000"]) as process:
        yield str(process.pid)
        process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("environment", [None, UNDER_SUDO], ids=["root", "sudo"])
def test_a_signal_saves_the_profile_and_reaches_the_command(public, number, environment):
    with recording(public, "./chain 0.1; echo; exec sleep 1000", env=environment) as process:
        process.await_line()
        process.send_signal(number)
        assert_stacks(process.finish(128 + number).stacks("^chain$"), CHAIN, share=0.9)


def test_a_terminal_shows_progress_and_ctrl_c_saves(tmp_path, busy):
    with contextlib.closing(Terminal(tmp_path, "record", "-p", busy)) as terminal:
        terminal.expect(r"\rRecording: \d+ s, 1 process(es)?, \d{3,} samples, 0 lost")
        terminal.type("\x03")
        terminal.expect("plumbline open profile.json.gz")
        assert terminal.process.wait(TIMEOUT_S) == 0
    assert_stacks(Profile(tmp_path / "profile.json.gz").stacks(), CHAIN)


def test_the_command_keeps_its_terminal_and_hears_ctrl_c_once(tmp_path):
    script = """trap 'count=$((count + 1))' INT
        read -r word </dev/tty; [ -t 0 ] && [ -t 1 ] && [ -t 2 ] && echo "got $word"
        until [ "$word" = end ]; do read -r word; done; exit $count"""
    with contextlib.closing(Terminal(tmp_path, "record", "sh", "-c", script)) as terminal:
        terminal.type("hello\n")
        terminal.expect("got hello")
        terminal.type("\x03")
        terminal.expect("Waiting for the command")
        terminal.type("end\n")
        assert terminal.process.wait(TIMEOUT_S) == 1 and "Recording:" not in terminal.shown


def test_other_signals_reach_the_command_and_the_recording_goes_on(tmp_path, chain):
    traps = "".join(f"trap 'echo {number:d}' {number:d}; " for number in PASSED_ON)
    script = f"{traps} echo; until read -r word; do :; done; {chain} 0.1"
    with recording(tmp_path, script) as process:
        process.await_line()
        for number in PASSED_ON:
            wait_until(lambda: is_asleep(process.command_pid()))
            process.send_signal(number)
            assert int(process.stdout.readline()) == number
        process.send_line()
        assert_stacks(process.finish().stacks("^chain$"), CHAIN, share=0.9)


def is_asleep(pid):
    """A shell runs no trap for a signal that comes just before it starts to read."""
    return status_field(Path(f"/proc/{pid}/status").read_text(), "State").startswith("S")


def test_a_signal_that_ends_the_command_gives_its_status_and_a_profile(tmp_path):
    with recording(tmp_path, "exec sleep 1000") as process:
        process.send_signal(signal.SIGUSR2)
        assert process.finish(128 + signal.SIGUSR2).threads()


def test_under_nohup_a_hangup_does_not_stop_the_recording(tmp_path, chain):
    with recording(tmp_path, f"kill -HUP $PPID; sleep 0.3; {chain} 0.1",
                   preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        assert_stacks(process.finish().stacks("^chain$"), CHAIN, share=0.9)


@pytest.mark.parametrize("number", [signal.SIGQUIT, signal.SIGUSR1, signal.SIGALRM])
def test_with_no_command_any_signal_stops_and_saves(tmp_path, busy, number):
    with contextlib.closing(Terminal(tmp_path, "record", "-p", busy)) as terminal:
        terminal.expect(r"\d{3,} samples")
        terminal.process.send_signal(number)
        terminal.expect("Saved")
        assert terminal.process.wait(TIMEOUT_S) == 0
    assert_stacks(Profile(tmp_path / "profile.json.gz").stacks(), CHAIN)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_during_the_start_is_named_as_the_cause(tmp_path, number):
    need_root()

    def is_caught(pid):
        caught = status_field(Path(f"/proc/{pid}/status").read_text(), "SigCgt")
        return int(caught, 16) >> (number - 1) & 1

    def came_in_time():
        with subprocess.Popen([PLUMBLINE, "record", "sleep", "1000"], cwd=tmp_path,
                              stderr=subprocess.PIPE, text=True) as process:
            wait_until(lambda: is_caught(process.pid))
            process.send_signal(number)
            errors = process.communicate(timeout=TIMEOUT_S)[1]
        if process.returncode == 128 + number:
            (tmp_path / "profile.json.gz").unlink()
            return False
        assert f"signal {number:d} " in errors and "before the recording began" in errors
        assert process.returncode == 1 and not os.listdir(tmp_path)
        return True

    assert any(came_in_time() for _ in range(20))
