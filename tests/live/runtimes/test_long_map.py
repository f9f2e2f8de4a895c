"""What a long perf map costs the daemon."""

import subprocess
from pathlib import Path

from support.daemon import own_server
from support.profiles import weight_of
from support.pythons import python_of

LONG_MAP = """import os
with open(path := f"/tmp/perf-{os.getpid()}.map", "a") as file:
    file.writelines(f"{64 * n:x} 40 {n:0100}\\n" for n in range(200_000))
print(path, flush=True)
def busy():
    while True: sum(range(100))
busy()"""


def test_the_daemon_does_not_read_a_long_map_again_for_each_window(tmp_path):
    with own_server(tmp_path) as server:
        def bytes_read():
            return int(Path(f"/proc/{server.pid}/io").read_text().split()[1])
        server.start(rest="sampling: {rate: 200}\nruntimes: {python: false}")
        command = [python_of("3.13"), "-X", "perf", "-c", LONG_MAP]
        with server.spawn(*command, stdout=subprocess.PIPE).stdout as output:
            path = Path(output.readline().decode().strip())
        server.await_more("windows_total", 4)
        path.unlink()
        before = bytes_read()
        server.await_more("windows_total", 3)
        assert bytes_read() - before < 10_000_000
        server.stop()
        last = server.ask("convert", server.windows()[-2])
    assert weight_of(last.stacks(), ";busy;")
