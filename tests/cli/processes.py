"""Run the command as a process of its own, for what only a real process shows."""

import os
import shutil
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "opgraph"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links or signals")
needs_git = pytest.mark.skipif(shutil.which("git") is None, reason="needs git")


def run(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *map(str, words)], stdin=subprocess.DEVNULL, timeout=120, **options)


def run_unprivileged(*words):
    """The superuser may read and give away anything, so it gives up those powers first."""
    prefix = []
    if os.geteuid() == 0:
        if shutil.which("setpriv") is None:
            pytest.skip("the superuser needs setpriv to give up its powers")
        powers = "-dac_override,-dac_read_search,-chown,-fowner"
        prefix = ["setpriv", f"--bounding-set={powers}", f"--inh-caps={powers}"]
    return subprocess.run([*prefix, *COMMAND, *map(str, words)], capture_output=True, text=True, timeout=120)
