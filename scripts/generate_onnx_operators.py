"""Write schemas/onnx_operators.json.gz: the signatures of the installed onnx's operators, without their documentation.

Run it with the oldest onnx that pyproject.toml accepts, since opgraph takes every opset in the table to be installed.
"""

import gzip
import json
from pathlib import Path

from opgraph.formats.onnx.installed import operator_table

TARGET = Path(__file__).parents[1] / "schemas" / "onnx_operators.json.gz"

if __name__ == "__main__":
    TARGET.write_bytes(gzip.compress(json.dumps(operator_table(), separators=(",", ":")).encode(), mtime=0))
