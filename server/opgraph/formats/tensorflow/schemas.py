"""Signatures: those of the registered operators, and of a model's functions, which have the same form."""

from __future__ import annotations

import gzip
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from opgraph.formats.tensorflow.dtypes import as_reference, dtype_named
from opgraph.formats.tensorflow.read.attributes import EMPTY_LIST, AttributeReader
from opgraph.graph.operations import Attribute
from opgraph.syntax import wire
from opgraph.syntax.schema import MessageType, load_schemas
from opgraph.syntax.tree import Message

# An input or output of more tensors than this is not followed.
_LONGEST_LIST = 16_384


@cache
def schema(name: str) -> MessageType:
    schemas = load_schemas("tensorflow.binpb")
    schemas["tensorflow.GraphDef"].by_name["node"].without_spans = True
    schemas["tensorflow.FunctionDef"].by_name["node_def"].without_spans = True
    return schemas[f"tensorflow.{name}"]


class Argument(NamedTuple):
    """An input or an output: one tensor, or a list of them."""

    name: str
    dtype: str
    type_attribute: str
    """Names the attribute that gives its dtype or, if `is_mixed`, one for each tensor."""
    count_attribute: str
    is_mixed: bool
    is_reference: bool

    @property
    def is_list(self) -> bool:
        return self.is_mixed or bool(self.count_attribute)

    def dtypes(self, settings: Mapping[str, Any]) -> tuple[str, ...] | None:
        """One for each of its tensors, empty if unknown; None if not even their number is known."""
        if self.is_mixed:
            dtypes: tuple[str, ...] | None = settings.get(self.type_attribute)
        else:
            count = settings.get(self.count_attribute) if self.count_attribute else 1
            if count is None or not 0 <= count <= _LONGEST_LIST:
                return None
            dtypes = (self.dtype or settings.get(self.type_attribute, ""),) * count
        return tuple(map(as_reference, dtypes)) if dtypes and self.is_reference else dtypes


class Setting(NamedTuple):
    """What a signature says of one attribute."""

    kind: str
    default: Attribute | None
    allowed: tuple[str, ...]
    minimum: int | None
    """Of an int, or of a list's length."""

    def takes(self, attribute: Attribute) -> bool:
        return attribute.kind == self.kind or (attribute.kind in ("", EMPTY_LIST) and self.kind.endswith("s"))


@dataclass(frozen=True, eq=False, slots=True)
class Operator:
    name: str
    inputs: tuple[Argument, ...] = ()
    outputs: tuple[Argument, ...] = ()
    attributes: Mapping[str, Setting] = field(default_factory=dict)
    removed_in: int = 0
    """The first GraphDef version that may not use it, or 0."""
    url: str = ""

    def settings(self, given: Mapping[str, Attribute]) -> dict[str, Any]:
        """The attributes' values, defaults included. One that is missing, open or of the wrong kind is left out."""
        found = {}
        for name, setting in self.attributes.items():
            attribute = given.get(name, setting.default)
            if attribute is not None and not attribute.reference and setting.takes(attribute):
                found[name] = () if attribute.value is None else attribute.value
        return found


def read_operator(message: Message) -> Operator:
    return Operator(
        message.get("name", ""),
        tuple(map(read_argument, message.values("input_arg"))),
        tuple(map(read_argument, message.values("output_arg"))),
        {each.get("name", ""): _setting(each) for each in message.values("attr")},
        message.child("deprecation").get("version", 0),
        message.get("description", ""),
    )


def read_argument(message: Message) -> Argument:
    mixed = message.get("type_list_attr", "")
    return Argument(
        message.get("name", ""),
        dtype_named(message.get("type", 0)),
        mixed or message.get("type_attr", ""),
        message.get("number_attr", ""),
        bool(mixed),
        message.get("is_ref", False),
    )


def _setting(message: Message) -> Setting:
    kind, reader = message.get("type", ""), AttributeReader()
    default = message.get("default_value")
    allowed = reader.value("", message.child("allowed_values"))
    return Setting(
        kind[len("list(") : -1] + "s" if kind.startswith("list(") else kind,
        default and reader.value(message.get("name", ""), default),
        tuple(map(str, allowed.value)) if isinstance(allowed.value, tuple) else (),
        message.get("minimum", 0) if message.get("has_minimum") else None,
    )


class Registry:
    """The operators of one release of TensorFlow. A signature is decoded when it is first asked for."""

    _GRAPH_VERSION, _OPERATORS, _RELEASE = 1, 2, 5

    def __init__(self, data: bytes) -> None:
        parts = {record.number: data[record.value_start : record.end] for record in wire.walk(data)}
        self.graph_version = int(parts[self._GRAPH_VERSION])
        self.release = parts[self._RELEASE].decode()
        self._data = table = parts[self._OPERATORS]
        self._decoded: dict[str, Operator] = {}
        self.places: dict[str, wire.Record] = {}
        for record in wire.walk(table):
            name = wire.read_record(table, record.value_start, record.end)
            self.places[table[name.value_start : name.end].decode()] = record

    def find(self, name: str) -> Operator | None:
        if name not in self._decoded and (place := self.places.get(name)):
            self._decoded[name] = read_operator(wire.decode(self._data, schema("OpDef"), place.value_start, place.end))
        return self._decoded.get(name)

    def documented(self) -> list[str]:
        """The names of those that are meant for users."""
        return [name for name, at in self.places.items() if self._data.find(b"https://", at.start, at.end) >= 0]


@cache
def registry() -> Registry:
    return Registry(gzip.decompress(files("opgraph.schemas").joinpath("tensorflow_operators.binpb.gz").read_bytes()))
