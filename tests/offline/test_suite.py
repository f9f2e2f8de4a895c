"""The suite itself must be able to fail: the sanitizers' plugin, and the count of parts."""

import os
import sys

import pytest

from support.tools import ROOT, need, run

FAULTY = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static char *bytes;
static void *touch(void *unused) { bytes[0]++; bytes[1]++; return unused; }
int main(void)
{
    pthread_t thread;
    bytes = calloc(1, 1);
    pthread_create(&thread, NULL, touch, NULL);
    usleep(100000);
    touch(NULL);
    return pthread_join(thread, NULL);
}
"""


@pytest.mark.parametrize("sanitizer, words", [("address", "heap-buffer-overflow"),
                                              ("thread", "data race")])
def test_a_report_fails_a_test_that_ignores_the_program(tmp_path, sanitizer, words):
    need("clang")
    run("clang", f"-fsanitize={sanitizer}", "-xc", "-", "-o", tmp_path / "faulty", input=FAULTY)
    (tmp_path / "test_a.py").write_text(
        "import os\ndef test_blind(): os.system('./faulty 2>/dev/null')\ndef test_next(): pass\n")
    done = run(sys.executable, "-B", "-m", "pytest", "-p", "support.sanitizers", cwd=tmp_path,
               env=os.environ | {"SANITIZER": sanitizer, "PYTHONPATH": str(ROOT / "tests")},
               status=1)
    assert words in done.stdout and "1 failed, 1 passed" in done.stdout


@pytest.mark.parametrize("script, count", [
    ("echo '3 passed, 0 failed, 1 skipped'", "3 passed, 0 failed, 1 skipped"),
    ("echo '3 passed, 10 failed'; exit 1", "3 passed, 10 failed"),
    ("echo '3 passed, 0 failed'; exit 2", "3 passed, 1 failed"),
    ("echo a compiler complains; exit 2", "0 passed, 1 failed"),
    ("true", ""),
])
def test_a_part_that_fails_is_counted_and_shown(tmp_path, script, count):
    done = run(ROOT / "scripts/run-part.sh", tmp_path / "part", "sh", "-c", "echo noise; " + script)
    assert (tmp_path / "part.count").read_text() == count + "\n"
    assert ("noise" in done.stdout) == ("exit" in script)
