"""A daemon and its workloads in a PID namespace of their own, driven from outside."""

import contextlib
import os
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from support.profiles import Profile
from support.tools import OWN_PID_NAMESPACE, PLUMBLINE, need_root, plumbline

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(condition, timeout_s=60):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return value


def child_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return int(eventually(children.read_text))


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


class Server:
    """A machine of its own. Its daemon reads d.yaml, and keeps windows in store/."""

    def __init__(self, folder):
        need_root()
        self.folder, self.address, self.processes = folder, free_address(), []
        self.holder = subprocess.Popen(
            [*OWN_PID_NAMESPACE, "sh", "-c", "echo; exec tail -f /dev/null"],
            stdout=subprocess.PIPE)
        self.holder.stdout.readline()
        self.init = child_of(self.holder)
        self.store = folder / "store"
        self.notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.notices.bind("")
        self.notices.settimeout(60)

    def close(self):
        os.kill(self.init, signal.SIGKILL)
        for process in [*self.processes, self.holder]:
            process.send_signal(signal.SIGCONT)
            process.wait()
        self.holder.stdout.close()
        self.notices.close()

    def spawn(self, *command, **options):
        self.processes.append(subprocess.Popen(
            ["nsenter", f"--target={self.init}", "--pid", "--mount", f"--wdns={self.folder}",
             *command], **options))
        return self.processes[-1]

    def configure(self, continuous="", rest="sampling: {rate: 200}", window="300ms"):
        (self.folder / "d.yaml").write_text(
            f"{rest}\ncontinuous:\n  <<: {{window: {window}, store: {{directory: store}}, "
            f"control_socket: control, listen: '{self.address}'}}\n  {continuous}\n")

    def start(self, *continuous, environment=(), notifies=False, **options):
        self.configure(*continuous, **options)
        variables = {name: value for name, value in os.environ.items()
                     if not name.lower().endswith("_proxy")} | dict(environment)
        if notifies:
            variables["NOTIFY_SOCKET"] = "@" + self.notices.getsockname()[1:].decode()
        with open(self.folder / "log", "w") as log:
            self.daemon = self.spawn(PLUMBLINE, "daemon", "-c", "d.yaml", stderr=log, env=variables)
        eventually(lambda: "Sampling at" in self.log() or self.daemon.poll() is not None)
        assert self.daemon.poll() is None, self.log()
        self.pid = child_of(self.daemon)

    def signal(self, number):
        os.kill(self.pid, number)

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.daemon.wait(60) == 0, self.log()

    def log(self):
        return (self.folder / "log").read_text()

    def get(self, route):
        with HTTP.open(f"http://{self.address}{route}", timeout=60) as response:
            return response.read()

    def metric(self, name):
        lines = self.get("/metrics").decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.split()[0].endswith(name))

    def await_more(self, metric, count=1):
        goal = self.metric(metric) + count
        eventually(lambda: self.metric(metric) >= goal)

    def windows(self):
        return sorted(self.store.glob("*ms.jslb.gz"))

    def ask(self, command, *arguments, **options):
        """Run `snapshot`, `extract` or `convert`, and read the profile that it writes."""
        done = plumbline(command, *arguments, "-o", "out.json", cwd=self.folder, **options)
        profile = Profile(self.folder / "out.json")
        profile.stderr = done.stderr
        return profile

    def snapshot(self, last, *arguments):
        return self.ask("snapshot", "-c", "d.yaml", "--last", last, *arguments)

    def extract(self, *arguments, **options):
        return self.ask("extract", "--store", self.store, *arguments, **options)


@contextlib.contextmanager
def own_server(folder):
    server = Server(folder)
    try:
        yield server
    finally:
        server.close()


def length_ms(profile):
    return profile.meta["profilingEndTime"] - profile.meta["profilingStartTime"]


def window_length_ms(path):
    return int(path.name.split("-")[1].partition("ms")[0])
