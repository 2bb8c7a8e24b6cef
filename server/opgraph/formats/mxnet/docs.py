"""MXNet's operators, as hovers and completion show them."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.schemas import registry
from opgraph.formats.mxnet.signatures import signature_of, visible_outputs
from opgraph.formats.mxnet.symbols import VARIABLE, SymbolModel
from opgraph.graph.model import Graph
from opgraph.graph.operations import Operation
from opgraph.operators.docs import OperatorDocs
from opgraph.operators.schema import AttributeSpec, Parameter, Schema

_VARIABLE = Schema(
    VARIABLE,
    attributes={
        "__shape__": AttributeSpec("shape", description="0 is a size that is not known."),
        "__dtype__": AttributeSpec("int", description="0 is float32."),
    },
    summary="A variable: an input or a parameter, whose array is supplied when the symbol is bound.",
)


class MxnetDocs(OperatorDocs):
    def schema(self, operation: Operation, graph: Graph) -> Schema | None:
        if operation.name == VARIABLE:
            return _VARIABLE
        signature = signature_of(operation)
        schema = signature.schema
        if schema is None or (isinstance(self.model, SymbolModel) and self.model.is_foreign):
            return None
        inputs = signature.inputs or schema.inputs
        if registry().arities(schema).variadic:
            inputs = [parameter._replace(variadic=True) for parameter in schema.inputs[-1:]]
        return Schema(
            operation.name,
            inputs,
            [Parameter("output", variadic=visible_outputs(signature) != 1)],
            {name: _attribute(spec) for name, spec in schema.attributes.items()},
            summary=f"Another name for {schema.name}." if schema.name != operation.name else "",
            release=f"MXNet {registry().release}",
        )

    def operators(self, graph: Graph) -> Sequence[Operation]:
        return [Operation(name) for name in (VARIABLE, *registry().names)]

    def choices(self, operation: Operation, attribute: str, graph: Graph) -> Sequence[tuple[str, str]]:
        schema = registry().find(operation.name)
        if schema is None or attribute not in schema.attributes:
            return ()
        spec = schema.attributes[attribute]
        return [(each, "") for each in (("True", "False") if spec.kind == "bool" else spec.choices)]


def _attribute(spec: AttributeSpec) -> AttributeSpec:
    default = "" if spec.default is None else str(spec.default.value)
    if spec.kind == "bool":
        default = {"0": "False", "1": "True"}.get(default, default)
    return spec._replace(
        shown_default=default, description=f"One of {', '.join(spec.choices)}." if spec.choices else ""
    )
