"""The few attributes, and the order of operands, that a reader of a picture needs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Node

# The name that each has in a picture, by its names in the frameworks.
_LABELS = {
    name: label
    for label, names in {
        "kernel": "kernel_shape kernel ksize poolingWindowShape",
        "stride": "strides stride",
        "dilation": "dilations dilate dilation",
        "groups": "group num_group groups",
        "axis": "axis dim",
        "axes": "axes",
        "perm": "perm",
        "to": "to DstT",
        "": "equation mode act_type pool_type direction activation",
    }.items()
    for name in names.split()
}
_LEFT_OUT_IF_ONE = ("stride", "dilation", "groups")
_SIZES = ("kernel", "stride", "dilation")
_COMMUTATIVE = frozenset(
    [
        "add",
        "addv2",
        "addn",
        "sum",
        "plus",
        "mul",
        "elementtimes",
        "max",
        "maximum",
        "min",
        "minimum",
        "mean",
        "and",
        "or",
        "xor",
        "equal",
        "merge",
    ]
)
_ORDINALS = {1: "1st", 2: "2nd", 3: "3rd"}


def telling_attributes(analysis: Analysis, node: Node) -> Iterator[str]:
    for name, label in _LABELS.items():
        attribute = node.operation.by_name.get(name)
        if attribute is not None and not attribute.reference:
            value = analysis.notation.type_numbering(node.operation, name).get(attribute.value, attribute.value)
            if shown := _shown(label, value):
                yield f"{label} {shown}".strip()


def _shown(label: str, value: Hashable) -> str:
    # MXNet writes every value as a string.
    if isinstance(value, str) and label:
        value = tuple(filter(None, map(str.strip, value.strip("()[]").split(","))))
    parts = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(part, int | str) for part in parts):
        return ""
    words = list(map(str, parts))
    if label in _LEFT_OUT_IF_ONE and set(words) == {"1"}:
        return ""
    return ("\N{MULTIPLICATION SIGN}" if label in _SIZES else ", ").join(words)


def minds_order(node: Node) -> bool:
    name = node.operation.name.lower().removeprefix("elemwise_").removeprefix("broadcast_")
    return len(node.inputs) > 1 and name not in _COMMUTATIVE


def ordinal(number: int) -> str:
    if number % 100 // 10 == 1 or number % 10 not in _ORDINALS:
        return f"{number}th"
    return f"{number // 10 or ''}{_ORDINALS[number % 10]}"
