"""Reports start from the same files as the profile reader."""

import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).with_name("seeds_profile.py")), run_name="__main__")
