"""The traits of a node that a runtime's refusals depend on. The probing script and the targets read them alike.

A trait is a kind and a subject, such as `("rank", 0)` or `("attribute", "mode")`. Its value is a string that is fit for
a message, or None if it is unknown.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from opgraph.formats.onnx.schemas import bare_type, show_bare_type
from opgraph.formats.onnx.signatures.choices import ELEMENT_TYPE_ATTRIBUTES
from opgraph.formats.onnx.targets.vendors.neighbours import is_known
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType
from opgraph.operators.schema import Schema

Trait: TypeAlias = tuple[str, int | str]

GIVEN, OMITTED = "given", "omitted"
CONSTANT, LIVE = "constant", "live"
EVERY_INPUT = -1
"""As the subject of a `source`, it is constant if all the inputs are, and live if any is."""


class Application(NamedTuple):
    """An operation with the types of its inputs and results."""

    operation: Operation
    schema: Schema | None
    inputs: Sequence[TensorType | None]
    results: Sequence[TensorType]
    outputs: Sequence[bool]

    def traits(self) -> dict[Trait, str]:
        """Gives the traits that are known, of those that probes vary."""
        inputs, outputs, attributes = len(self.inputs), len(self.outputs), list(self.operation.by_name)
        if self.schema is not None:
            inputs, outputs = max(inputs, len(self.schema.inputs)), max(outputs, len(self.schema.outputs))
            attributes = list(self.schema.attributes)
        traits: list[Trait] = [("version", 0)]
        traits += [(kind, index) for index in range(inputs) for kind in ("input", "type", "rank", "sizes")]
        traits += [("match", index) for index in range(1, inputs)]
        # Other values are so many that they would tell the probes apart by chance.
        traits += [("values", index) for index in range(inputs) if self.value(("type", index)) == "bool"]
        traits += [(kind, index) for index in range(outputs) for kind in ("output", "result")]
        # The type of the result tells what these attributes do.
        traits += [("attribute", name) for name in attributes if name not in ELEMENT_TYPE_ATTRIBUTES]
        return {trait: value for trait in traits if (value := self.value(trait)) is not None}

    def value(self, trait: Trait) -> str | None:
        """A part that this version of the operator lacks is not omitted: `axes` may be an input in its place."""
        kind, subject = trait
        if isinstance(subject, str):
            if attribute := self.operation.by_name.get(subject):
                return _attribute_value(attribute)
            return OMITTED if self.schema and subject in self.schema.attributes else None
        if kind == "version":
            return None if self.schema is None else str(self.schema.since)
        if kind in ("output", "result"):
            is_there = subject < len(self.outputs) and self.outputs[subject]
            if not is_there:
                return OMITTED if kind == "output" and self.schema and subject < len(self.schema.outputs) else None
            if kind == "output":
                return GIVEN
            return _type_value("type", self.results[subject]) if subject < len(self.results) else None
        type_ = self.inputs[subject] if subject < len(self.inputs) else None
        if type_ is None:
            return OMITTED if kind == "input" and self.schema and subject < len(self.schema.inputs) else None
        if kind == "input":
            return GIVEN
        return _match(type_, self.inputs[0]) if kind == "match" else _type_value(kind, type_)


def _match(type_: TensorType, first: TensorType | None) -> str | None:
    if first is None or first.dtype is None or type_.dtype is None:
        return None
    return "the same" if type_.dtype == first.dtype else "different"


def _type_value(kind: str, type_: TensorType) -> str | None:
    if kind == "type":
        return None if type_.dtype is None else show_bare_type(bare_type(type_))
    if kind == "values":
        if type_.values is None or not is_known(type_):
            return None
        return "not all 0" if any(type_.values) else "all 0"
    if type_.shape is None or type_.container:
        return None
    if kind == "rank":
        return str(len(type_.shape))
    if None in type_.shape:
        return None
    return "static" if all(isinstance(size, int) for size in type_.shape) else "dynamic"


def _attribute_value(attribute: Attribute) -> str | None:
    """Numbers fall into a few classes, so that what was seen of one holds for its like."""
    value = attribute.value
    if attribute.reference:
        return None
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, int):
        if value < -1:
            return "below -1"
        return "above 2" if value > 2 else str(value)
    if attribute.kind == "ints" and isinstance(value, tuple):
        if set(value) in ({0}, {1}):
            return f"all {value[0]}"
        return "partly negative" if min(value, default=0) < 0 else "neither all 0 nor all 1"
    return GIVEN
