"""Adds a release of TensorRT to schemas/targets/tensorrt.json.gz, from onnx-tensorrt's `docs/operators.md`.

    python -m scripts.vendor_targets.tensorrt operators.md

The document gives restrictions in prose. Those that cannot be turned into rules are printed, and are not checked.
"""

import argparse
import re
from pathlib import Path

from opgraph.formats.onnx.schemas import newest_version, schema_at
from opgraph.formats.onnx.signatures.choices import choices_of
from scripts.vendor_targets.tables import add_release, rows_of

_TYPES = {
    "FP32": "float32",
    "FP16": "float16",
    "BF16": "bfloat16",
    "FP8": "float8_e4m3fn",
    "FP4": "float4_e2m1fn",
    **{name.upper(): name for name in ("int4", "int8", "int32", "int64", "uint8", "bool")},
}
_RANKS = [str(rank) for rank in range(9)]
_INTEGERS = ["below -1", "-1", "0", "1", "2", "above 2"]
_RESIZE_MODES = {"resize transformation": "coordinate_transformation_mode", "resize": "mode", "nearest": "nearest_mode"}
# The listed types of these are not those of the input whose type variable is T.
_TYPED_BY_RESULT = ("ConstantOfShape", "OneHot", "EyeLike", "Window", "Random")
_UNTYPED = ("Constant", "If", "Loop", "Scan")


def _only(kind, subject, taken, possible):
    """Gives the rule that a trait has one of the values that are taken."""
    return ["load", [[kind, subject, [each for each in possible if each not in taken]]], [kind, subject, taken]]


def _positions(parameters, names):
    return [index for index, parameter in enumerate(parameters) if parameter.name in names]


def _rules(schema, sentence):
    names = re.findall(r"`(\w+) ?`", sentence)
    inputs = _positions(schema.inputs, names)
    attributes = [name for name in names if name in schema.attributes]
    if re.search(r"` must be (an initializer|a build-time constant|resolvable to a constant)", sentence):
        return [_only("source", index, ["constant"], ["live"]) for index in inputs]
    if "must be 4D" in sentence:
        return [_only("rank", index, ["4"], _RANKS) for index in inputs or [0]]
    if re.search("2D or 3D pooling", sentence, re.IGNORECASE):
        # The parser gives a 1D input another axis, as it does for a convolution.
        return [_only("rank", 0, ["3", "4", "5"], _RANKS)]
    if "must have static dimensions" in sentence:
        return [_only("sizes", index, ["static"], ["dynamic"]) for index in inputs]
    if "must be empty or all ones" in sentence:
        return [_only("attribute", name, ["all 1", "omitted"], ["neither all 0 nor all 1"]) for name in attributes]
    if inputs and re.search(r"must be (0|zero)$", sentence):
        return [_only("values", index, ["all 0"], ["not all 0"]) for index in inputs]
    if match := re.search(r"must be ([01])$", sentence):
        return [_only("attribute", name, [match[1]], _INTEGERS) for name in attributes]
    if "Antialiasing is not supported" in sentence:
        return [_only("attribute", "antialias", ["0"], _INTEGERS)]
    if match := re.match(r"Supported (.*) modes:", sentence):
        return [_only_choices(schema, _RESIZE_MODES[match[1]], names)]
    if sentence.startswith("Supported aspect ratio policy"):
        return [_only_choices(schema, "keep_aspect_ratio_policy", names)]
    if re.search(r"other than `\w+` is not supported", sentence):
        return [_only_choices(schema, names[0], names[1:])]
    if sentence.startswith("Only the first output"):
        return [_only("output", index, ["omitted"], ["given"]) for index in range(1, len(schema.outputs))]
    if sentence.endswith("unsupported"):
        rules = [_only("input", index, ["omitted"], ["given"]) for index in inputs]
        return rules + [_only("output", index, ["omitted"], ["given"]) for index in _positions(schema.outputs, names)]
    return []


def _only_choices(schema, attribute, taken):
    possible = choices_of(schema, attribute).at(schema.since)
    return _only("attribute", attribute, [f'"{each}"' for each in taken], [f'"{each}"' for each in possible])


def _typed(schema):
    if schema is None or schema.name in _UNTYPED:
        return None
    if any(word in schema.name for word in _TYPED_BY_RESULT):
        return ["result", 0]
    variables = [parameter.type_variable for parameter in schema.inputs]
    return ["type", variables.index("T") if "T" in variables else 0]


def _entry(name, types, restrictions):
    schema = schema_at("", name, newest_version(""))
    listed = [_TYPES[word] for word in re.findall(r"\w+", types)]
    entry = {"types": listed, "typed": _typed(schema), "rules": [], "bounds": [], "one_rank": False}
    for sentence in filter(None, re.split(r"\.(?:\s+|<br />|$)", restrictions)):
        if rules := _rules(schema, sentence):
            entry["rules"] += rules
        elif match := re.fullmatch(r"`(\w+)` input must be less than (\d+)", sentence):
            entry["bounds"] += [[index, int(match[2])] for index in _positions(schema.inputs, [match[1]])]
        elif "branches must have the same rank" in sentence:
            entry["one_rank"] = True
        else:
            print(f"Not checked: {name}: {sentence}")
    return entry


def release_in(document):
    """Gives the version that the document describes, and its entry for the table."""
    heading = re.search(r"TensorRT ([\d.]+) supports operators .* of opset (\d+) to opset (\d+)", document)
    if heading is None:
        raise SystemExit("This is not onnx-tensorrt's docs/operators.md of release 10.0 or later.")
    operators = {}
    for name, supported, types, restrictions, *_ in rows_of(document, 4):
        if supported == "Y":
            operators[name] = _entry(name, types, restrictions)
    return heading[1], {"opsets": [int(heading[2]), int(heading[3])], "operators": operators}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("document", type=Path)
    add_release("tensorrt", *release_in(parser.parse_args().document.read_text(encoding="utf-8")))


if __name__ == "__main__":
    main()
