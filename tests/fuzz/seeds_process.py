"""seeds_process.py DIR: the maps, arguments and cgroup of a made-up process."""

import sys
from pathlib import Path

SEEDS = {
    "maps": b"400000-401000 r-xp 00001000 fe:01 1234    /bin/an app (deleted)\n"
            b"7f0000-7f2000 rwxp 00000000 00:00 0 \n"
            b"7ff000-7ff800 r-xp 00000000 00:00 0       [vdso]\n",
    "arguments": b"/bin/python3\0-u\0/srv/it's a script.py\0\0caf\xc3\xa9\x1b[2J\0\0\0",
    "cgroup": b"docker-" + b"0123456789abcdef" * 4 + b".scope" + bytes(256),
}

for name, seed in SEEDS.items():
    Path(sys.argv[1], name).write_bytes(seed)
