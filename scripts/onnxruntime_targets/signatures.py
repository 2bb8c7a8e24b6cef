"""Writes schemas/onnxruntime_operators.json.gz: the signatures of onnxruntime's own operators, in every release."""

import gzip
import json
from contextlib import closing
from pathlib import Path

from onnx import AttributeProto, TensorProto, ValueInfoProto, defs, helper

from opgraph.formats.onnx.docs import show_value
from scripts.onnxruntime_targets import runtimes

_TABLE = Path(__file__).parents[2] / "schemas" / "onnxruntime_operators.json.gz"
_UNKNOWN_ATTRIBUTE = "no_such_attribute"


def _is_own(schema):
    """TensorRT's plugins are left out, since TensorRT itself takes more than onnxruntime's schemas of them do."""
    domain, name = schema["domain"], schema["name"]
    if domain:
        return domain.startswith(("com.microsoft", "com.ms."))
    return not (schema["signature"]["deprecated"] or name.endswith("_TRT") or defs.has(name, schema["since"]))


def _takes_any_attribute(runtime, schema):
    """No schema tells this, so the runtime is given a node with an unknown attribute."""
    inputs, outputs = (range(len(schema[side])) for side in ("inputs", "outputs"))
    node = helper.make_node(schema["name"], ["x" for _ in inputs], [f"y{i}" for i in outputs], domain=schema["domain"])
    node.attribute.append(helper.make_attribute(_UNKNOWN_ATTRIBUTE, 1))
    # Only the attributes are of interest, and this type makes the runtime stop before it infers any shapes.
    given = helper.make_tensor_value_info("x", TensorProto.COMPLEX128, None)
    graph = helper.make_graph([node], "probe", [given], [ValueInfoProto(name=name) for name in node.output])
    imports = {"": 13, schema["domain"]: max(schema["since"], 1 if schema["domain"] else 7)}
    model = helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid(*each) for each in imports.items()]
    )
    return f"Unrecognized attribute: {_UNKNOWN_ATTRIBUTE}" not in runtime.attempt(model).message


def _entry(runtime, schema):
    entry = {"since": schema["since"], **schema["signature"], "any_attribute": _takes_any_attribute(runtime, schema)}
    # Runtimes make a sparse weight a tensor when they load it, and opgraph counts it as one.
    entry["types"] = {name: types.replace("sparse_tensor", "tensor") for name, types in entry["types"].items()}
    defaults = {name: AttributeProto.FromString(bytes.fromhex(text)) for name, text in entry["defaults"].items()}
    entry["defaults"] = {
        name: show_value(helper.get_attribute_value(each)) for name, each in defaults.items() if each.type
    }
    return entry


def own_operators(runtime):
    """Gives the domain, the name and the table's entry of each schema that onnx lacks."""
    schemas = sorted(runtime.describe()["schemas"], key=lambda each: (each["domain"], each["name"], each["since"]))
    return [(each["domain"], each["name"], _entry(runtime, each)) for each in schemas if _is_own(each)]


def write_signatures(releases, scratch):
    """Releases whose schemas of an operator are equal share an entry."""
    operators = {}
    for release in releases:
        with closing(runtimes.installed(release, scratch)) as runtime:
            for domain, name, entry in own_operators(runtime):
                entries = operators.setdefault(domain, {}).setdefault(name, [])
                same = next((each for each in entries if entry.items() <= each.items()), None)
                if same is None:
                    entries.append(same := {**entry, "releases": []})
                same["releases"].append(release)
    text = json.dumps({"releases": releases, "operators": operators}, separators=(",", ":"))
    _TABLE.write_bytes(gzip.compress(text.encode(), mtime=0))
