"""Which parts of an ONNX model carry meaning, for `opgraph diff`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from opgraph.formats.base.comparing import CALL, Comparing, Meaning
from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.runtime_schemas import runtime_schemas
from opgraph.formats.onnx.schemas import native_schema, schema_in
from opgraph.graph.model import Graph, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType
from opgraph.operators.schema import Schema

# The specification gives these defaults only in prose, since their length depends on the rank.
_FILLED_BY_DEFAULT = {"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0}
_LITERAL_TYPES = {"int": "int64", "ints": "int64", "float": "float32", "floats": "float32"}
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
_FIRST_IR_WITH_DEFAULT_INPUTS = 4


class OnnxComparing(Comparing):
    settings = ("ir_version",)
    orders_inputs = True
    quantising_words = ("Quantize", "Dequantize", "Integer", "QLinear", "NBits", "Bnb4", "QGemm", "QAttention")

    def meaning(self, operation: Operation, root: Graph) -> Meaning:
        if callees := self.analysis.conventions.callees(operation):
            parameters = callees[0].parameters
            return Meaning(CALL, operation.by_name, {name: each for name, each in parameters.items() if each})
        schema = schema_in(root, operation)
        if schema is None:
            return Meaning(str(operation), operation.by_name, _runtime_defaults(operation, root))
        attributes = {name: _with_type_name(attribute) for name, attribute in operation.by_name.items()}
        defaults = dict(_defaults(schema))
        if "kernel_shape" in schema.attributes:
            defaults |= {name: each for name, each in attributes.items() if _is_filled_by_default(each)}
        return Meaning(str(operation), attributes, defaults)

    def constant(self, node: Node) -> TensorType | None:
        operation = node.operation
        if operation.name != "Constant" or operation.domain or len(operation.attributes) != 1:
            return super().constant(node)
        _, kind, value, _ = operation.attributes[0]
        if isinstance(value, TensorType):
            return value
        if kind not in _LITERAL_TYPES:
            return None
        if isinstance(value, tuple):
            return TensorType(_LITERAL_TYPES[kind], (len(value),), value)
        return TensorType(_LITERAL_TYPES[kind], (), (value,)) if isinstance(value, int | float) else None

    def has_default(self, node: Node) -> bool:
        version = self.analysis.model.properties.get("ir_version", "")
        return not version.isdecimal() or int(version) >= _FIRST_IR_WITH_DEFAULT_INPUTS


@cache
def _defaults(schema: Schema) -> Mapping[str, Attribute]:
    if not schema.attributes:
        return {}
    from onnx import AttributeProto, helper

    defaults = {}
    for name, spec in native_schema(schema).attributes.items():
        if spec.default_value.type:
            kind = AttributeProto.AttributeType.Name(spec.default_value.type).lower()
            value = helper.get_attribute_value(spec.default_value)
            if isinstance(value, list):
                value = tuple(item.decode() if isinstance(item, bytes) else item for item in value)
            elif isinstance(value, bytes):
                value = value.decode()
            defaults[name] = _with_type_name(Attribute(name, kind, value))
    return defaults


def _runtime_defaults(operation: Operation, root: Graph) -> dict[str, Attribute]:
    """The table of onnxruntime's operators has its defaults as text, which is exact only for whole numbers."""
    schemas = runtime_schemas(operation.domain, operation.name, root.imports)
    specs = schemas[0].attributes if schemas else {}
    return {
        name: Attribute(name, "int", int(spec.shown_default))
        for name, spec in specs.items()
        if spec.kind == "int" and spec.shown_default
    }


def _is_filled_by_default(attribute: Attribute) -> bool:
    if attribute.name not in _FILLED_BY_DEFAULT or not isinstance(attribute.value, tuple):
        return False
    return set(attribute.value) <= {_FILLED_BY_DEFAULT[attribute.name]}


def _with_type_name(attribute: Attribute) -> Attribute:
    if attribute.name in _TYPE_ATTRIBUTES and isinstance(attribute.value, int) and attribute.value in BY_NUMBER:
        return Attribute(attribute.name, "type", BY_NUMBER[attribute.value].dtype)
    return attribute
