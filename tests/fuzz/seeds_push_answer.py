"""seeds_push_answer.py DIR: a partial success, a status, and a proxy's words."""

import sys
from pathlib import Path

Path(sys.argv[1], "partial").write_bytes(b"\x0a\x0b\x08\x02\x12\x07too old")
Path(sys.argv[1], "status").write_bytes(b"\x08\x0e\x12\x09come back")
Path(sys.argv[1], "text").write_bytes(b"Bad Gateway\n")
