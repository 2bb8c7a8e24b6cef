"""The programs that these tests drive. `.ci/editors` installs them; a missing one is a failure, never a skip."""

import shutil
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Only a failure waits this long.
PATIENCE_SECONDS = 120


def program(name):
    return shutil.which(name) or pytest.fail(f"{name} is not on PATH. Run .ci/editors, which installs it.")


def eventually(probe, seconds=PATIENCE_SECONDS):
    """The probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"Still {result!r} after {seconds} s."
        time.sleep(0.1)
    return result
