"""Adds releases of onnxruntime to their table in schemas/targets/, or learns them again.

    python -m scripts.onnxruntime_targets.table 1.33
    python -m scripts.onnxruntime_targets.table --web 1.33

It also writes the signatures of onnxruntime's own operators, for which it installs every release in the table.
A release of onnxruntime-web needs Node.js, and the same release of onnxruntime in the table.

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

from opgraph.formats.onnx.dtypes import ELEMENT_TYPES
from opgraph.graph.operations import qualified_name
from scripts.onnxruntime_targets.bodies import body_rows
from scripts.onnxruntime_targets.limitations import limitations_of
from scripts.onnxruntime_targets.runtimes import SCRATCH, installed, installed_web, version_key
from scripts.onnxruntime_targets.signatures import write_signatures

TABLES = Path(__file__).parents[2] / "schemas" / "targets"
# onnxruntime limits the versions of these domains, though it has no operators in some of them.
_DOMAINS = (
    *("", "ai.onnx.ml", "ai.onnx.training", "ai.onnx.preview", "ai.onnx.preview.training", "org.pytorch.aten"),
    *("com.microsoft", "com.microsoft.experimental", "com.microsoft.nchwc", "com.ms.internal.nhwc"),
)
_BEYOND_ANY_LIMIT = 999


def learn(runtime):
    """Gives one release's limits, and its rows as pairs of an operator and a row."""
    described = runtime.describe()
    rows = []
    for schema in described["schemas"]:
        row = ["schema", *(schema[key] for key in ("since", "inputs", "outputs", "attributes"))]
        rows.append((qualified_name(schema["domain"], schema["name"]), row))
    for kernel in described["kernels"]:
        types = {variable: sorted(map(_short, names)) for variable, names in sorted(kernel["types"].items())}
        row = ["kernel", kernel["first"], kernel["last"], types]
        rows.append((qualified_name(kernel["domain"], kernel["name"]), row))
    limits = _limits(runtime)
    rows += body_rows(runtime, described, limits)
    return limits, rows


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
    return {"ir_version": ir_version, "opsets": opsets, "limitations": limitations_of(runtime, opsets[""])}


def types_without_arrays(runtime):
    """Gives the element types that onnxruntime-web does not take as a graph's input."""
    refused = []
    for element in ELEMENT_TYPES:
        text = f"g (float[1] x, {element.keyword}[1] unused) => (float[1] y) {{ y = Identity (x) }}"
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 13]> {text}')
        if runtime.attempt(model).stage and not element.dtype.startswith("complex"):
            refused.append(element.dtype)
    return refused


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
    versions = list(releases)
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
    parser.add_argument("--web", action="store_true", help="learn releases of onnxruntime-web")
    arguments = parser.parse_args()
    path = TABLES / ("onnxruntime-web.json.gz" if arguments.web else "onnxruntime.json.gz")
    table = json.loads(gzip.decompress(path.read_bytes()))
    releases = table if arguments.web else unpacked(table)
    install, question = (installed_web, types_without_arrays) if arguments.web else (installed, learn)
    for version in arguments.versions or list(releases):
        with closing(install(version, arguments.scratch)) as runtime:
            releases[version] = question(runtime)
        print(f"Learnt {version}.", flush=True)
    releases = {version: releases[version] for version in sorted(releases, key=version_key)}
    path.write_bytes(gzip.compress(json.dumps(releases if arguments.web else packed(releases)).encode(), mtime=0))
    if not arguments.web:
        write_signatures(list(releases), arguments.scratch)


if __name__ == "__main__":
    main()
