"""seeds_profile.py DIR: small profiles in each format."""

import gzip
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = "build/tests/tools/write_synthetic"

subprocess.run(["make", "-s", TOOL], cwd=ROOT, check=True)
for samples in (16, 136):
    names = [f"{sys.argv[1]}/{samples}.{kind}"
             for kind in ("json", "jslb", "jslb.gz", "folded", "otlp", "pb.gz")]
    subprocess.run([ROOT / TOOL, "1", str(samples), "hostile", *names], check=True)
    Path(names[-1][:-3]).write_bytes(gzip.decompress(Path(names[-1]).read_bytes()))
subprocess.run([ROOT / TOOL, "1", "32", "bytes", f"{sys.argv[1]}/bytes.json"], check=True)
for window in ROOT.glob("tests/compat/*/store/*"):
    Path(sys.argv[1], window.stem).write_bytes(gzip.decompress(window.read_bytes()))
