"""Measure the peak memory of `opgraph rewrite` on a model with external data, and time it beside a copy of that data.

python tests/benchmarks/rewrite.py --megabytes 3072
"""

import argparse
import sys
import tempfile
from pathlib import Path

from large_model import OPGRAPH, WEIGHT_BYTES, measure, show, write_sources

MOST_MEGABYTES = 300
COPY = "import os, shutil, sys; os.fsync(os.open(shutil.copyfile(*sys.argv[1:]), os.O_RDWR))"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=3072)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text = write_sources(folder, arguments.megabytes * 2**20 // WEIGHT_BYTES)
        model, copy = folder / "stack.onnx", folder / "copy"
        measure(*OPGRAPH, "rewrite", text, "-o", model, "--axis", "N=1")
        show("copy", [measure(sys.executable, "-c", COPY, f"{model}.data", copy)])
        copy.unlink()
        flags = ["--dynamic", "batch", "--opset", "21", "--rename", "x0=features"]
        _, megabytes = show("opgraph rewrite", [measure(*OPGRAPH, "rewrite", model, "-o", folder / "new.onnx", *flags)])
    return int(megabytes > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
