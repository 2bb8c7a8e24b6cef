"""Scratch environments, in which the scripts install the runtimes that they learn from."""

import subprocess
import sys
import tempfile
from pathlib import Path

SCRATCH = Path(tempfile.gettempdir()) / "opgraph-runtimes"


def environment(folder, *requirements):
    """Gives the Python of an environment. It is made unless it has NumPy, which comes with every runtime."""
    python = folder / "bin" / "python"
    if not any(folder.glob("lib/*/site-packages/numpy")):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
    return python
