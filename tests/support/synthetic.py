"""Made-up profiles, from tests/unit/support/synthetic.c."""

from support.tools import BUILD, run


def write_synthetic(*paths, samples=2000, seed=1, hostile=False):
    """Write one profile to each path, in the format that its extension names."""
    run(BUILD / "tests/tools/write_synthetic", seed, samples, "hostile" if hostile else "plain",
        *paths)
