"""Builds symbols for tests, with one node to a line."""

import json

from opgraph.inference.overrides import Overrides
from tests.support import analyse, findings


def var(name, shape=None, **attributes):
    return op("null", name, **attributes, **({"__shape__": shape} if shape else {}))


def op(operator, name, *inputs, subgraphs=(), control_deps=(), **attributes):
    """An input is a node id or a whole entry."""
    node = {"op": operator, "name": name, "inputs": [[i, 0, 0] if isinstance(i, int) else i for i in inputs]}
    extras = {
        "attrs": {key: str(value) for key, value in attributes.items()},
        "subgraphs": subgraphs,
        "control_deps": control_deps,
    }
    return node | {key: value for key, value in extras.items() if value}


def graph(*nodes, heads=None):
    return {
        "nodes": nodes,
        "arg_nodes": [i for i, node in enumerate(nodes) if node["op"] == "null"],
        "heads": [[i, 0, 0] if isinstance(i, int) else i for i in heads or [len(nodes) - 1]],
    }


def symbol(*nodes, heads=None, version=10901, numpy_shapes=False):
    """Node i is on line i + 2."""
    rest = graph(*nodes, heads=heads) | ({"attrs": {"mxnet_version": ["int", version]}} if version else {})
    if numpy_shapes:
        rest["attrs"]["is_np_shape"] = ["int", 1]
    lines = ",\n".join(map(json.dumps, rest.pop("nodes")))
    return f'{{"nodes": [\n{lines}\n],\n{json.dumps(rest)[1:]}'


def shapes(text, **inputs):
    analysis = analyse(text, Overrides(inputs))
    values = analysis.values(analysis.model.main)
    return {analysis.conventions.value_name(value): analysis.type_of(value).shape for value in values}


def said(text, *severities):
    """Each finding's code and message; by default, of errors and warnings."""
    wanted = severities or ("error", "warning")
    return [(found.code, found.message) for found in findings(analyse(text)) if found.severity in wanted]
