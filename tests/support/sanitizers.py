"""
A pytest plugin for runs with SANITIZER set. Any report fails the test that it came in, even if the
test ignores that process's status and output.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

REPORTS = pytest.StashKey()
# Leaks are found by tracing the process, which a recording forbids; the unit tests look for them.
OPTIONS = {"ASAN": "detect_leaks=0", "UBSAN": "print_stacktrace=1", "TSAN": "halt_on_error=0"}


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized(reason): cannot hold under a sanitizer")
    if not os.environ.get("SANITIZER"):
        return
    folder = config.stash[REPORTS] = Path(tempfile.mkdtemp(prefix="sanitizer-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    folder.chmod(0o1777)
    for name, options in OPTIONS.items():
        os.environ[f"{name}_OPTIONS"] = f"{options}:log_path={folder}/report"


def pytest_collection_modifyitems(config, items):
    if REPORTS in config.stash:
        items[:] = [item for item in items if not item.get_closest_marker("unsanitized")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    for path in item.config.stash[REPORTS].iterdir() if REPORTS in item.config.stash else []:
        report.outcome, report.longrepr = "failed", path.read_text(errors="replace")[:20000]
        path.unlink()
