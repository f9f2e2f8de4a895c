"""energy_counter.py FOLDER: lays out a package of 50 W and its memory of 5 W, as powercap does."""

import os
import sys
import time
from pathlib import Path

RANGE_UJ = 40_000_000  # which the package passes more often than once a second

zones = []
for folder, name, watts in (("intel-rapl:0", "package-0", 50), ("intel-rapl:0:0", "dram", 5)):
    path = Path(sys.argv[1], folder)
    path.mkdir(parents=True)
    (path / "name").write_text(name + "\n")
    (path / "max_energy_range_uj").write_text(f"{RANGE_UJ}\n")
    zones.append((os.open(path / "energy_uj", os.O_WRONLY | os.O_CREAT), watts))
while True:
    for fd, watts in zones:
        os.pwrite(fd, b"%08d\n" % (time.monotonic() * watts * 1e6 % RANGE_UJ), 0)
    Path("counting").touch()
    time.sleep(0.002)
