"""seeds_pack.py DIR: each release's store as a pack, and an edit that changes nothing."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

for store in ROOT.glob("tests/compat/*/store"):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(store, folder, dirs_exist_ok=True)
        subprocess.run([ROOT / "build/plumbline", "compact", "--store", folder], check=True)
        for pack in Path(folder).glob("*.pack"):
            shutil.copy(pack, sys.argv[1])
Path(sys.argv[1], "edit").write_bytes(bytes([79, 0, 0, 0]))
