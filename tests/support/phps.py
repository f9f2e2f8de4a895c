"""The builds of PHP that the tests record."""

import os
from pathlib import Path

import pytest

from support.tools import BUILD, PROGRAMS, run

# `make test-runtimes` names them all. Debian's is stripped.
VERSIONS = os.environ.get("PHP_VERSIONS", "debian").split()
SCENES = PROGRAMS / "runtimes/scenes.php"
OPCACHE = ["-dzend_extension=opcache", "-dopcache.enable_cli=1", "-dopcache.optimization_level=0",
           "-dopcache.file_update_protection=0"]
MODES = {"plain": [],
         "tracing": [*OPCACHE, "-dopcache.jit_buffer_size=8M", "-dopcache.jit=tracing"],
         "function": [*OPCACHE, "-dopcache.jit_buffer_size=8M", "-dopcache.jit=1205"]}


def prefix_of(version):
    prefix = Path("/usr") if version == "debian" else BUILD / f"php{version}"
    if not (prefix / "bin/php").exists():
        pytest.skip(f"PHP ({version}) is not installed")
    return prefix


def php_of(version, mode="plain"):
    """The command, which reads no php.ini."""
    return [prefix_of(version) / "bin/php", "-n", "-ddisplay_errors=stderr", *MODES[mode]]


def evaluate(version, expression, mode="plain"):
    return run(*php_of(version, mode), "-r", f"echo {expression};").stdout
