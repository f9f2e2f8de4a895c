"""A recording that a test acts on while it runs, and the users that it may run as."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from support.profiles import Profile
from support.tools import PLUMBLINE, need_root

NOBODY = 65534
UNDER_SUDO = os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
TIMEOUT_S = 60


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def as_nobody(*capabilities):
    """The start of a command that runs as another user, with only these capabilities."""
    held = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
            f"--inh-caps={held}", f"--ambient-caps={held}"]


def status_field(status, name):
    """From the text of /proc/PID/status."""
    return dict(line.split(":", 1) for line in status.splitlines())[name].strip()


class Recording(subprocess.Popen):
    def __init__(self, folder, script, *flags, **options):
        need_root()
        self.path = folder / "profile.json.gz"
        super().__init__([PLUMBLINE, "record", *flags, "--", "sh", "-ec", "echo; " + script],
                         cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         stderr=subprocess.PIPE, text=True, start_new_session=True, **options)
        self.proc = Path(f"/proc/{self.pid}")

    def status(self):
        return (self.proc / "status").read_text()

    def command_pid(self):
        return int((self.proc / f"task/{self.pid}/children").read_text())

    def await_line(self):
        assert self.stdout.readline(), self.stderr.read()

    def send_line(self):
        print(file=self.stdin, flush=True)

    def finish(self, status=0):
        """Ends the script's input, and returns the profile; its `.stderr` has the summary."""
        stderr = self.communicate(timeout=TIMEOUT_S)[1]
        assert self.returncode == status, stderr
        profile = Profile(self.path)
        profile.stderr = stderr
        return profile


@contextlib.contextmanager
def recording(folder, script, *flags, **options):
    """Records a shell script, and nothing else. On entry the script has begun."""
    with Recording(folder, script, *flags, **options) as process:
        try:
            process.await_line()
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
