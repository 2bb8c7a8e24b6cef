"""Adds releases of onnxruntime to schemas/targets/onnxruntime.json.gz, or learns them again.

    python -m scripts.onnxruntime_targets.table 1.33

`server/opgraph/formats/onnx/targets/runtime/releases.py` explains the table.
"""

import argparse
import gzip
import json
from collections import defaultdict
from contextlib import closing
from itertools import count
from pathlib import Path

import onnx

from opgraph.graph.operations import qualified_name
from scripts.onnxruntime_targets.runtimes import SCRATCH, installed, version_key

TABLE = Path(__file__).parents[2] / "schemas" / "targets" / "onnxruntime.json.gz"
# onnxruntime limits the versions of these domains, though it has no operators in some of them.
_DOMAINS = (
    *("", "ai.onnx.ml", "ai.onnx.training", "ai.onnx.preview", "ai.onnx.preview.training", "org.pytorch.aten"),
    *("com.microsoft", "com.microsoft.experimental", "com.microsoft.nchwc", "com.ms.internal.nhwc"),
)
_BEYOND_ANY_LIMIT = 999
_OPEN_ENDED = 2**31 - 1


def learn(runtime):
    """Gives one release's limits, and its rows as pairs of an operator and a row."""
    described = runtime.describe()
    rows = []
    for schema in described["schemas"]:
        row = ["schema", *(schema[key] for key in ("since", "deprecated", "inputs", "outputs", "attributes"))]
        rows.append((qualified_name(schema["domain"], schema["name"]), row))
    for kernel in described["kernels"]:
        first, last = kernel["versions"]
        types = {variable: sorted(map(_short, names)) for variable, names in sorted(kernel["types"].items())}
        row = ["kernel", first, 0 if last == _OPEN_ENDED else last, types]
        rows.append((qualified_name(kernel["domain"], kernel["name"]), row))
    return _limits(runtime), rows


def _short(type_name):
    return type_name.removeprefix("tensor(").removesuffix(")") if type_name.startswith("tensor(") else type_name


def _limits(runtime):
    def loads(ir_version, imports):
        model = onnx.parser.parse_model("g (float[1] x) => (float[1] y) { y = Identity (x) }")
        model.ir_version = ir_version
        model.opset_import.extend(onnx.helper.make_opsetid(*each) for each in ({"": 13} | imports).items())
        return not runtime.attempt(model).stage

    ir_version = next(each for each in count(8) if not loads(each + 1, {}))
    opsets = {
        domain: next(each for each in count(1) if not loads(8, {domain: each + 1}))
        for domain in _DOMAINS
        if not loads(8, {domain: _BEYOND_ANY_LIMIT})
    }
    return {"ir_version": ir_version, "opsets": opsets}


def unpacked(table):
    """Gives what `learn` gave for each release of a table."""
    releases = {version: (limits, []) for version, limits in table["releases"].items()}
    for operator, text in table["operators"].items():
        for mask, *row in json.loads(text):
            for index, (_, rows) in enumerate(releases.values()):
                if mask >> index & 1:
                    rows.append((operator, row))
    return releases


def packed(releases):
    versions = sorted(releases, key=version_key)
    masks = defaultdict(lambda: defaultdict(int))
    for index, version in enumerate(versions):
        for operator, row in releases[version][1]:
            masks[operator][json.dumps(row)] |= 1 << index
    operators = {
        operator: json.dumps([[mask, *json.loads(row)] for row, mask in sorted(rows.items())], separators=(",", ":"))
        for operator, rows in sorted(masks.items())
    }
    return {"releases": {version: releases[version][0] for version in versions}, "operators": operators}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("versions", nargs="*", help="minor versions; by default, all that the table has")
    parser.add_argument("--scratch", type=Path, default=SCRATCH, help="the folder for the runtimes' environments")
    arguments = parser.parse_args()
    releases = unpacked(json.loads(gzip.decompress(TABLE.read_bytes()))) if TABLE.exists() else {}
    for version in arguments.versions or list(releases):
        with closing(installed(version, arguments.scratch)) as runtime:
            releases[version] = learn(runtime)
        print(version, releases[version][0], flush=True)
    TABLE.write_bytes(gzip.compress(json.dumps(packed(releases)).encode(), mtime=0))


if __name__ == "__main__":
    main()
