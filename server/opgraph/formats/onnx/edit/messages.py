"""Edits in textproto and JSON."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from opgraph.formats.base.completion import Completer
from opgraph.formats.base.text_lists import Piece, TextList
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.edit.common import OnnxWriter
from opgraph.formats.onnx.edit.completion import OnnxMessageCompleter
from opgraph.formats.onnx.read.messages.statements import domain_of
from opgraph.formats.protobuf.writing import Member, MessageWriter
from opgraph.graph.dimensions import Dim, show_dim
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.operations import Operation
from opgraph.graph.types import Shape, TensorType
from opgraph.syntax.descriptors import load_schemas
from opgraph.syntax.parser import parse
from opgraph.syntax.tree import Field, Message
from opgraph.text.spans import Edit

_ANNOTATION = re.compile("quantization_?annotation", re.IGNORECASE)
_WRAPPERS = {"seq": "sequence_type", "optional": "optional_type"}


class OnnxMessageWriter(MessageWriter, OnnxWriter):
    @cached_property
    def uses_camel_case(self) -> bool:
        return not re.search(r'"(?:ir_version|op_type|elem_type)"', self.text)

    def completer(self) -> Completer:
        return OnnxMessageCompleter(self)

    def _message(self, start: int, name: str) -> Field:
        return self.parsed(start, load_schemas("onnx.binpb")[f"onnx.{name}"])

    def other_mentions(self, definer: Node, old: str, new: str) -> list[Edit]:
        if "uantization" not in self.text:
            return []
        return [
            self.set_value(field, new)
            for path, field in self.strings_in_document()
            if field.value == old
            and path[-1] != "key"
            and any(map(_ANNOTATION.fullmatch, path))
            and self.analysis.graph_at(field.start) is definer.graph
        ]

    def rename_function(self, function: Graph, name: str, calls: Sequence[Node]) -> list[Edit]:
        renamed = Operation(name, (), function.domain, function.overload)
        edits = [edit for call in calls for edit in self.replace_operator(call, renamed)]
        return edits + ([Edit(*function.name_span, self.spell(name))] if function.name_span else [])

    def replace_operator(self, node: Node, operation: Operation) -> list[Edit]:
        edits = super().replace_operator(node, operation)
        if operation.domain != node.operation.domain:
            edits += self.set_field(self._message(node.start, "NodeProto"), "domain", operation.domain)
        if operation.overload != node.operation.overload:
            edits += self.set_field(self._message(node.start, "NodeProto"), "overload", operation.overload)
        return edits

    def declaration(self, sibling: Node, name: str, type_: TensorType) -> Piece:
        key = "input" if sibling.kind is Kind.INPUT else "output"
        return self.piece_like(
            sibling.span, key, {"name": name} | ({"type": type_fields(type_)} if type_.dtype else {})
        )

    def add_attribute(self, node: Node, name: str, value: int | float) -> list[Edit]:
        field, kind = ("i", "INT") if isinstance(value, int) else ("f", "FLOAT")
        attribute = {"name": name, field: value, "type": Member(kind)}
        return self.append(self._message(node.start, "NodeProto").value, "attribute", [attribute])

    def _holder(self, root: Graph) -> Message:
        """Gives the message that has a graph's imports: the model's, or the function's."""
        if root is self.model.main:
            return parse(self.text, self.model.syntax, load_schemas("onnx.binpb")["onnx.ModelProto"]).root
        holder: Message = self._message(root.span.start, "FunctionProto").value
        return holder

    def add_import(self, root: Graph, domain: str, version: int) -> list[Edit]:
        return self.append(self._holder(root), "opset_import", [{"domain": domain, "version": version}])

    def set_ir_version(self, version: int) -> list[Edit]:
        return [self._set_integer(field, version) for field in self._holder(self.model.main).all("ir_version")]

    def set_import(self, root: Graph, domain: str, version: int | None) -> list[Edit]:
        entries = self._holder(root).all("opset_import")
        own = [entry for entry in entries if domain_of(entry.value) == domain]
        if version is not None:
            return [self._set_integer(field, version) for entry in own for field in entry.value.all("version")]
        listed = TextList(self.text, [entry.span for entry in entries], self.takes_commas(entries[0].span, None))
        return listed.rewrite([index for index, entry in enumerate(entries) if entry not in own])

    def _set_integer(self, field: Field, value: int) -> Edit:
        """JSON may have a 64-bit number in quotes."""
        return self.set_value(field, str(value) if self.text[field.value_start] == '"' else value)

    def redeclare(self, node: Node, port: int, declared: TensorType, shape: Shape) -> list[Edit]:
        field = self._message(node.start, "ValueInfoProto")
        while field.name != "shape":
            inner = [each for each in field.value.fields if each.name.endswith("type") or each.name == "shape"]
            inner = [each for each in inner if not isinstance(each.value, int)]
            if not inner:
                return []
            field = inner[-1]
        dims = field.value.all("dim")
        if declared.shape is None or len(dims) != len(shape):
            return [self.set_value(field, {"dim": [*map(_dim, shape)]})]
        return [
            self.set_value(dim, _dim(new) | {each.name: each.value for each in dim.value.all("denotation")})
            for dim, old, new in zip(dims, declared.shape, shape, strict=True)
            if old != new
        ]

    def redeclare_element(self, declaration: Node, dtype: str) -> list[Edit]:
        tensor = self._message(declaration.start, "ValueInfoProto").value.child("type").child("tensor_type")
        fields = tensor.all("elem_type") if dtype in BY_DTYPE else []
        return [self._set_integer(field, BY_DTYPE[dtype].number) for field in fields]

    def recast(self, cast: Node, dtype: str) -> list[Edit]:
        attributes = self._message(cast.start, "NodeProto").value.values("attribute")
        fields = (field for each in attributes if each.get("name") == "to" for field in each.all("i"))
        return [self._set_integer(field, BY_DTYPE[dtype].number) for field in fields]

    def set_element(self, constant: Node, values: Sequence[int], index: int, value: int) -> list[Edit]:
        if constant.kind is Kind.WEIGHT:
            holder = self._message(constant.start, "TensorProto").value
        elif constant.operation.name == "Constant" and constant.operation.attributes:
            holder = self._message(constant.start, "NodeProto").value.values("attribute")[0]
            holder = holder.get("t", holder)
        else:
            return []
        if (raw := holder.field("raw_data")) is not None:
            changed = [*values[:index], value, *values[index + 1 :]]
            return [self.set_value(raw, b"".join(each.to_bytes(8, "little", signed=True) for each in changed))]
        elements = holder.all("int64_data") or holder.all("ints")
        if len(elements) != len(values):
            return []
        return [self._set_integer(elements[index], value)]


def _dim(dim: Dim) -> dict[str, Any]:
    if dim is None:
        return {}
    return {"dim_value": dim} if isinstance(dim, int) else {"dim_param": show_dim(dim)}


def type_fields(type_: TensorType) -> dict[str, Any]:
    """Gives the fields of a TypeProto. The element type must be known."""
    tensor: dict[str, Any] = {"elem_type": BY_DTYPE[type_.dtype or ""].number}
    if type_.shape is not None:
        tensor["shape"] = {"dim": [*map(_dim, type_.shape)]}
    message: dict[str, Any] = {"tensor_type": tensor}
    for wrapper in reversed(type_.container):
        if wrapper in _WRAPPERS:
            message = {_WRAPPERS[wrapper]: {"elem_type": message}}
        elif (key := BY_DTYPE.get(wrapper.removeprefix("map:"))) is not None:
            message = {"map_type": {"key_type": key.number, "value_type": message}}
    return message
