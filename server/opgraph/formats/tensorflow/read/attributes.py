"""AttrValue to Attribute. Beside the usual kinds there are these, their plurals, and `list` for an empty one:

bool     a bool
type     a dtype, such as float32 or float32_ref
shape    a TensorType without a dtype
func     a FunctionName
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from opgraph import limits
from opgraph.formats.tensorflow.dtypes import dtype_named
from opgraph.formats.tensorflow.read.tensors import read_shape, read_tensor
from opgraph.graph.operations import Attribute
from opgraph.graph.types import TensorType
from opgraph.syntax.tree import Message, Skipped

KINDS = {
    "s": "string", "i": "int", "f": "float", "b": "bool",
    "type": "type", "shape": "shape", "tensor": "tensor", "func": "func",
}  # fmt: skip
EMPTY_LIST = "list"
# Longer strings hold programs or tables, and are neither read nor shown.
_LONGEST_STRING = 16 * limits.TRACKED_ELEMENTS
UNREAD_STRING = "..."


class FunctionName(NamedTuple):
    name: str
    attributes: tuple[Attribute, ...] = ()
    library: str = ""
    """The domain of the functions that it may mean: each meta graph of a SavedModel has its own."""

    def __str__(self) -> str:
        return self.name


class AttributeReader:
    def __init__(self, library: str = "") -> None:
        self._library = library
        self.complaints: list[str] = []
        """What is wrong with the tensors read so far, each the rest of a sentence."""

    def entry(self, entry: Message) -> Attribute:
        """Reads one entry of an `attr` map."""
        return self.value(entry.get("key", ""), entry.child("value"))

    def value(self, name: str, message: Message) -> Attribute:
        if not message.fields:
            return Attribute(name, "", None)
        field = message.fields[-1]
        if field.name == "placeholder":
            return Attribute(name, "", None, message.get("placeholder"))
        if field.name in KINDS:
            return Attribute(name, KINDS[field.name], self._converter(field.name)(field.value))
        listed = message.child("list")
        key = next((entry.name for entry in listed.entries() if entry.name in KINDS), None)
        if key is None:
            return Attribute(name, EMPTY_LIST, ())
        items = [entry.value for entry in listed.all(key)] if key == "s" else listed.values(key)
        return Attribute(name, KINDS[key] + "s", tuple(map(self._converter(key), items)))

    def _converter(self, key: str) -> Callable[[Any], Hashable]:
        if key == "tensor":
            return self._tensor
        return self._function if key == "func" else _PLAIN[key]

    def _tensor(self, message: Message) -> TensorType:
        return read_tensor(message, self.complaints.append)

    def _function(self, message: Message) -> FunctionName:
        return FunctionName(message.get("name", ""), tuple(map(self.entry, message.values("attr"))), self._library)


def _text(value: bytes | Skipped) -> str:
    if isinstance(value, Skipped) or len(value) > _LONGEST_STRING:
        return UNREAD_STRING
    return value.decode(errors="replace")


_PLAIN: dict[str, Callable[[Any], Hashable]] = {
    "s": _text,
    "i": int,
    "f": float,
    "b": bool,
    "type": dtype_named,
    "shape": lambda message: TensorType(None, read_shape(message)),
}


def show_value(value: object) -> str:
    if type(value) is tuple:
        return f"[{', '.join(map(show_value, value))}]"
    if isinstance(value, TensorType) and value.dtype is None:
        return str(value).removeprefix("?")
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
