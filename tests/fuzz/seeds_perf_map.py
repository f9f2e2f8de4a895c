"""seeds_perf_map.py DIR: maps as V8, HotSpot and a Java agent write them."""

import sys
from pathlib import Path

MAPS = {
    "v8": "1000 80 JS:~get a /my app/a.js:1:2\n2000 20 RegExp:a+\n1000 60 JS:*b node:fs:3:4\n" * 3,
    "hotspot": "0x0000000000001000 0x0000000000000080 void a.B.c(int, long)\n0x2000 0x20 Interpr",
    "agent": "1000 80 La/B;::c->La/D;::e\r\n",
}
for name, text in MAPS.items():
    Path(sys.argv[1], name).write_text(text)
