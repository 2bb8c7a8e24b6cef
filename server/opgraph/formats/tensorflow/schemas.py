"""Schemas: those of the registered operators, and of a model's functions, which have the same form."""

from __future__ import annotations

import gzip
from functools import cache

from opgraph.files import shipped_data
from opgraph.formats.tensorflow.dtypes import dtype_named
from opgraph.formats.tensorflow.read.attributes import AttributeReader
from opgraph.operators.schema import AttributeSpec, Parameter, Schema
from opgraph.syntax import wire
from opgraph.syntax.descriptors import load_schemas
from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Message


@cache
def message_type(name: str) -> MessageType:
    schemas = load_schemas("tensorflow.binpb")
    schemas["tensorflow.GraphDef"].by_name["node"].without_spans = True
    schemas["tensorflow.FunctionDef"].by_name["node_def"].without_spans = True
    return schemas[f"tensorflow.{name}"]


def read_schema(message: Message) -> Schema:
    """Reads an OpDef."""
    return Schema(
        message.get("name", ""),
        tuple(map(read_parameter, message.values("input_arg"))),
        tuple(map(read_parameter, message.values("output_arg"))),
        {each.get("name", ""): _attribute_spec(each) for each in message.values("attr")},
        removed_in=message.child("deprecation").get("version", 0),
        url=message.get("description", ""),
    )


def read_parameter(message: Message) -> Parameter:
    """Reads an ArgDef. In a list of mixed types, one attribute gives both the types and their number."""
    types, count = message.get("type_list_attr", ""), message.get("number_attr", "")
    return Parameter(
        message.get("name", ""),
        variadic=bool(types or count),
        count_attribute=types or count,
        dtype=dtype_named(message.get("type", 0)),
        type_variable=types or message.get("type_attr", ""),
        is_reference=message.get("is_ref", False),
    )


def _attribute_spec(message: Message) -> AttributeSpec:
    kind, reader = message.get("type", ""), AttributeReader()
    default = message.get("default_value")
    allowed = reader.value("", message.child("allowed_values"))
    return AttributeSpec(
        kind[len("list(") : -1] + "s" if kind.startswith("list(") else kind,
        required=default is None,
        default=default and reader.value(message.get("name", ""), default),
        choices=tuple(map(str, allowed.value)) if isinstance(allowed.value, tuple) else (),
        minimum=message.get("minimum", 0) if message.get("has_minimum") else None,
    )


class TensorFlowRegistry:
    """The operators of one release of TensorFlow. A schema is decoded when it is first asked for."""

    _GRAPH_VERSION, _OPERATORS, _RELEASE = 1, 2, 5

    def __init__(self, data: bytes) -> None:
        parts = {record.number: data[record.value_start : record.end] for record in wire.walk(data)}
        self.graph_version = int(parts[self._GRAPH_VERSION])
        self.release = parts[self._RELEASE].decode()
        self._data = table = parts[self._OPERATORS]
        self._decoded: dict[str, Schema] = {}
        self.places: dict[str, wire.Record] = {}
        for record in wire.walk(table):
            name = wire.read_record(table, record.value_start, record.end)
            self.places[table[name.value_start : name.end].decode()] = record

    def find(self, name: str) -> Schema | None:
        if name not in self._decoded and (place := self.places.get(name)):
            self._decoded[name] = read_schema(
                wire.decode(self._data, message_type("OpDef"), place.value_start, place.end)
            )
        return self._decoded.get(name)

    def documented(self) -> list[str]:
        """Gives the names of the operators that are meant for users."""
        return [name for name, at in self.places.items() if self._data.find(b"https://", at.start, at.end) >= 0]


@cache
def registry() -> TensorFlowRegistry:
    return TensorFlowRegistry(gzip.decompress(shipped_data("tensorflow_operators.binpb.gz")))
