"""Check that each part of the source includes only itself and the parts before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# docs/architecture.md says what each part does.
LAYERS = [
    "include", "bpf", "user/base", "arch", "user/object", "user/unwind", "user/symbol",
    "user/process", "user/profile", "user/model", "user/collect", "user/kernel", "user/sampler",
    "user/runtime", "user/resolve", "user/codec", "user/format", "user/store", "user/export",
    "user/report", "user/serve", "user/settings", "user/record", "user/daemon", "user/app",
]
SEARCH_PATH = ["include", "user", "arch", "bpf"]
INCLUDE = re.compile(r'^\s*#\s*include\s+["<]([^">]+)[">]', re.MULTILINE)


def layer_of(root: Path, path: Path) -> int | None:
    return next((i for i, name in enumerate(LAYERS) if path.is_relative_to(root / name)), None)


def violations(root: Path) -> Iterator[str]:
    for top in sorted({name.split("/")[0] for name in LAYERS}):
        for path in sorted((root / top).rglob("*.[ch]")):
            own = layer_of(root, path)
            if own is None:
                yield f"{path}: belongs to no layer"
                continue
            folders = [path.parent, *(root / name for name in SEARCH_PATH)]
            for name in INCLUDE.findall(path.read_text()):
                found = next((f / name for f in folders if (f / name).exists()), None)
                other = layer_of(root, found.resolve()) if found else None
                if other is not None and other > own:
                    yield f"{path}: {LAYERS[own]} must not include {name} from {LAYERS[other]}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path.cwd())) or None)
