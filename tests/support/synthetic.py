"""Made-up profiles, from tests/unit/support/synthetic.c."""

from support.tools import BUILD, run


def write_synthetic(*paths, samples=2000, seed=1, hostile=False, with_bytes=False):
    """Write one profile to each path, in the format that its extension names."""
    kind = "hostile" if hostile else "bytes" if with_bytes else "plain"
    run(BUILD / "tests/tools/write_synthetic", seed, samples, kind, *paths)
