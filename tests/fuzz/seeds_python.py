"""seeds_python.py DIR: string objects of each width, and line tables, from this interpreter."""

import argparse
import ctypes
import sys
from pathlib import Path

TABLES = [function.__code__.co_linetable for function in (argparse.ArgumentParser.error, Path.glob)]
for number, value in enumerate(["plain", "caf\xe9", "\u51fd\u6570", "\U00020000\udc80", *TABLES]):
    Path(sys.argv[1], str(number)).write_bytes(ctypes.string_at(id(value), sys.getsizeof(value)))
