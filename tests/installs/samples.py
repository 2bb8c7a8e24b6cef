"""Fill a folder with a sound model of every format, for `.ci/installs`."""

import shutil
import sys
from pathlib import Path

import onnx

from tests.formats.cntk.builder import crosswise
from tests.support import EXAMPLES

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    shutil.copytree(EXAMPLES, folder, ignore=shutil.ignore_patterns("faulty.*"))
    onnx.save(onnx.parser.parse_model((EXAMPLES / "residual.onnxtxt").read_text()), folder / "residual.onnx")
    (folder / "crosswise.model").write_bytes(crosswise())
