"""Text graphs written for OpenCV's dnn module. They leave out types, and their weights are in a `.pb` beside them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from glob import escape
from pathlib import Path

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem
from opgraph.errors import UnreadableError
from opgraph.formats.base.format import Bytes
from opgraph.graph.model import START, Kind, Layout, Model, Node, Note, Storage
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.text.names import quoted

OPERATORS = ("DetectionOutput", "Flatten", "L2Normalize", "PriorBox")
_OWN_OPERATOR = re.compile(rf'op: ?"(?:{"|".join(OPERATORS)})"')
_SIGN_OF_TENSORFLOW = re.compile(r'"T"|"Var|tensor_content|float_val')
_WEIGHT_MAY_LEAD = frozenset({"Add", "AddV2", "Concat", "Conv2DBackpropInput", "Maximum", "Mul", "Split", "Sub"})
# Nodes that pass a stored constant on, with its shape.
_WRAPPERS = frozenset({"Cast", "Dequantize", "Identity"})

BinaryReader = Callable[[Bytes, Path], Model]


def is_opencv(model: Model) -> bool:
    return model.properties.get("dialect") == "OpenCV"


def _looks_like_opencv(text: str) -> bool:
    """Tells whether a text has OpenCV's operators, or a convolution whose filter nothing in it could be."""
    if _OWN_OPERATOR.search(text):
        return True
    return not _SIGN_OF_TENSORFLOW.search(text) and '"Conv2D"' in text and text.count('"Placeholder"') <= 1


def adapt(model: Model, read_binary: BinaryReader) -> None:
    """Gives a graph that is OpenCV's its weights.

    TensorFlow always writes its version, and OpenCV's scripts drop it.
    """
    if "producer" in model.properties:
        return
    if _looks_like_opencv(model.text):
        model.properties["dialect"] = "OpenCV"
        _add_weights(model, read_binary)
        # Which names are weights depends on every statement.
        model.reparse = None
    elif reparse := model.reparse:
        model.reparse = lambda edit, text: None if _looks_like_opencv(str(text)) else reparse(edit, text)


def _add_weights(model: Model, read_binary: BinaryReader) -> None:
    """A weight stands where it is first used."""
    main = model.main
    defined = {name for node in main.statements for name in node.outputs}
    missing: dict[str, tuple[Node, int]] = {}
    for node in main.statements:
        for index, name in enumerate(node.inputs):
            if name and name not in defined and not node.broken:
                missing.setdefault(name, (node, index))
    if not missing:
        return
    file, stored = _weight_file(model, set(missing), read_binary)
    weights = []
    for name, (user, index) in missing.items():
        if name in stored if stored else index or user.operation.name in _WEIGHT_MAY_LEAD:
            place = model.span_of(user, Part("input", index)).moved(-user.start)
            weight = Node(Kind.WEIGHT, outputs=(name,), offset=user.start, length=user.length, label=name)
            weight.declared, weight.layout = (_stored_type(name, stored),), Layout(label=place, outputs=[place])
            weight.notes, weight.storage = (Note("Stored in", file),), (Storage(file, 0, None),)
            weights.append(weight)
    main.statements = sorted([*weights, *main.statements], key=START)
    main.adopt()


def _weight_file(model: Model, names: set[str], read_binary: BinaryReader) -> tuple[str, dict[str, Node]]:
    """Gives the file's name and its nodes. There are no nodes if it cannot be read."""
    if model.path is None:
        return "the .pb file", {}
    twin = model.path.with_suffix(".pb")
    model.companions = (escape(twin.name), _variants(twin))
    for path in _candidates(twin):
        try:
            nodes = {node.label: node for node in read_binary(path.read_bytes(), path).main.nodes}
        except (OSError, UnreadableError) as error:
            if path == twin:
                reason = error.strerror if isinstance(error, OSError) else str(error).removesuffix(".")
                message = f"The weights in {quoted(twin.name)} cannot be read. {reason}."
                model.problems.append(Problem(codes.MISSING_EXTERNAL_DATA, message))
            continue
        if path == twin or 2 * len(names & nodes.keys()) >= len(names):
            return path.name, nodes
    return twin.name, {}


def _variants(twin: Path) -> str:
    return f"{escape(twin.stem)}_*.pb"


def _candidates(twin: Path) -> Iterator[Path]:
    """Gives the file of the same stem or, without it, variants such as `model_uint8.pb`."""
    variants = [twin] if twin.exists() else sorted(twin.parent.glob(_variants(twin)))
    return (path for path in variants if path.is_file())


def _stored_type(name: str, stored: dict[str, Node]) -> TensorType:
    node, is_converted = stored.get(name), False
    for _ in _WRAPPERS:
        if node is not None and node.operation.name in _WRAPPERS and node.inputs:
            is_converted |= node.operation.name != "Identity"
            node = stored.get(node.inputs[0])
    value = node.operation.by_name.get("value") if node else None
    if value is None or not isinstance(value.value, TensorType):
        return UNKNOWN
    return TensorType("float32", value.value.shape) if is_converted else value.value
