"""An operator's schema, which lists its inputs, outputs and attributes, and the signature that it has at one node."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from opgraph.graph.operations import Attribute, Operation

BareType: TypeAlias = tuple[tuple[str, ...], str | None]
"""A type without its shape: the container and the dtype."""


class Parameter(NamedTuple):
    """One input or output of an operator. A format fills in the fields that its schemas have."""

    name: str
    optional: bool = False
    variadic: bool = False
    """It stands for a list of tensors."""
    least: int = 1
    """The shortest list that a variadic parameter takes."""
    count_attribute: str = ""
    """The attribute that gives the length of the list."""
    dtype: str = ""
    """Its element type, if it has only one."""
    allowed: Sequence[BareType] = ()
    type_variable: str = ""
    """Parameters with the same type variable have the same type. An attribute of that name may give the type."""
    is_reference: bool = False
    """The operator changes the tensor in place."""
    shown_type: str = ""
    description: str = ""


class AttributeSpec(NamedTuple):
    """What a schema says of one attribute."""

    kind: str
    required: bool = False
    default: Attribute | None = None
    choices: Sequence[str] = ()
    """The only values that it may have. It is empty if any value of the kind will do."""
    minimum: int | None = None
    """The least value of an integer, or the least length of a list."""
    nullable: bool = False
    shown_default: str = ""
    description: str = ""


@dataclass(frozen=True, eq=False, slots=True)
class Schema:
    """One version of an operator or a function. Its texts are plain, and are meant for hovers and completion."""

    name: str
    inputs: Sequence[Parameter] = ()
    outputs: Sequence[Parameter] = ()
    attributes: Mapping[str, AttributeSpec] = field(default_factory=dict)
    domain: str = ""
    since: int = 0
    """The first version of the operator set that has this schema."""
    removed_in: int = 0
    """The first version that may no longer use it, or 0."""
    accepts_any_attribute: bool = False
    summary: str = ""
    release: str = ""
    url: str = ""

    @property
    def is_deprecated(self) -> bool:
        return 0 < self.removed_in <= self.since


class Signature(NamedTuple):
    """A schema as it applies to one node. In some formats, attributes decide which inputs and outputs there are."""

    schema: Schema | None
    """It is None for an operator that has no schema."""
    inputs: Sequence[Parameter] | None
    """It is None, like `outputs`, if they cannot be told."""
    outputs: Sequence[Parameter] | None
    attributes: Mapping[str, Any]
    """The values that rules read, with the schema's defaults."""
    undecided: Collection[str] = ()
    """The attributes that have no value: they are at fault, or a call has yet to supply them."""


def as_written(schema: Schema | None, operation: Operation) -> Signature:
    """Gives the signature of a node whose attributes need no parsing, and do not change its inputs or outputs."""
    values = {name: attribute.value for name, attribute in operation.by_name.items() if not attribute.reference}
    undecided = operation.by_name.keys() - values.keys() if operation.has_references else ()
    if schema is None:
        return Signature(None, None, None, values, undecided)
    return Signature(schema, schema.inputs, schema.outputs, values, undecided)


def parameter_at(parameters: Sequence[Parameter], index: int) -> Parameter:
    """Gives the parameter for an input or output. Past the end of the list, that is the last one."""
    return parameters[min(index, len(parameters) - 1)]


def allowed_counts(parameters: Sequence[Parameter]) -> range:
    """Gives the numbers of tensors that a node may have for these parameters."""
    least = 0
    for index, parameter in enumerate(parameters):
        if parameter.variadic:
            return range(index + parameter.least, sys.maxsize)
        if not parameter.optional:
            least = index + 1
    return range(least, len(parameters) + 1)


def parse_parameters(words: str) -> list[Parameter]:
    """Reads names that spaces separate. `x?` is optional, and `x*` is any number of tensors."""
    return [Parameter(word.rstrip("?*"), word[-1] in "?*", word[-1] == "*", least=0) for word in words.split()]
