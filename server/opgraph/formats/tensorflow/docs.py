"""TensorFlow's operators and a model's functions, as hovers and completion show them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from opgraph.formats.tensorflow import opencv
from opgraph.formats.tensorflow.dtypes import dtype_named
from opgraph.formats.tensorflow.library import Library
from opgraph.formats.tensorflow.read.attributes import show_value
from opgraph.formats.tensorflow.schemas import message_type, registry
from opgraph.graph.model import Graph, Model
from opgraph.graph.operations import Operation
from opgraph.operators.docs import OperatorDocs
from opgraph.operators.schema import AttributeSpec, Parameter, Schema


class TensorFlowDocs(OperatorDocs):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._library = Library(model)

    def schema(self, operation: Operation, graph: Graph) -> Schema | None:
        schema = self._library.signature(operation).schema
        if schema is None:
            return None
        is_registered = self._library.named_by(operation) is None
        return replace(
            schema,
            inputs=[*map(_parameter, schema.inputs)],
            outputs=[*map(_parameter, schema.outputs)],
            attributes={name: _attribute(spec) for name, spec in schema.attributes.items()},
            summary=f"Removed in GraphDef version {schema.removed_in}." if schema.removed_in else "",
            release=f"TensorFlow {registry().release}" if is_registered else "",
            url=schema.url if is_registered else "",
        )

    def operators(self, graph: Graph) -> Sequence[Operation]:
        names = [*registry().documented(), *(opencv.OPERATORS if opencv.is_opencv(self.model) else ())]
        return [*map(Operation, names), *(Operation(name, (), domain) for domain, name in self._library.functions)]

    def choices(self, operation: Operation, attribute: str, graph: Graph) -> Sequence[tuple[str, str]]:
        schema = self._library.signature(operation).schema
        if schema is None or attribute not in schema.attributes:
            return ()
        spec = schema.attributes[attribute]
        if spec.kind == "type":
            members = {dtype_named(name): name for name in message_type("AttrValue").by_name["type"].members.values()}
            plain = [dtype for dtype in members if dtype and not dtype.endswith("_ref")]
            return [(members[dtype], "") for dtype in spec.choices or plain if dtype in members]
        return [(each, "") for each in (("true", "false") if spec.kind == "bool" else spec.choices)]


def _parameter(parameter: Parameter) -> Parameter:
    shown = parameter.dtype or parameter.type_variable
    if parameter.count_attribute not in ("", parameter.type_variable):
        shown = f"{parameter.count_attribute} x {shown}"
    return parameter._replace(shown_type=f"ref({shown})" if parameter.is_reference else shown)


def _attribute(spec: AttributeSpec) -> AttributeSpec:
    return spec._replace(
        shown_default="" if spec.default is None else show_value(spec.default.value),
        description=f"One of {', '.join(spec.choices)}." if spec.choices else "",
    )
