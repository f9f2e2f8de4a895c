"""stalling_files.py FROM MOUNT SWITCH: serves FROM over FUSE, but not while SWITCH exists."""

import errno
import os
import sys
import time
from pathlib import Path

import fusepy


class Files(fusepy.Operations):
    def __init__(self, folder, switch):
        self.folder, self.switch = folder, switch

    def __call__(self, name, path, *rest):
        while self.switch.exists():
            time.sleep(0.02)
        return super().__call__(name, self.folder / path.lstrip("/"), *rest)

    def getattr(self, path, fh=None):
        if not path.exists():
            raise fusepy.FuseOSError(errno.ENOENT)
        return {f"st_{name}": getattr(path.stat(), f"st_{name}")
                for name in ("mode", "size", "mtime", "nlink")}

    def read(self, path, size, offset, fh):
        return path.read_bytes()[offset:offset + size]


folder, mount, switch = (Path(os.path.abspath(word)) for word in sys.argv[1:])
# Nothing is remembered of a name, so that every look-up must be answered.
fusepy.FUSE(Files(folder, switch), str(mount), foreground=True, entry_timeout=0, attr_timeout=0)
