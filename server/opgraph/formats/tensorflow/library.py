"""A model's functions, and what an operation means in the model: its signature, attributes, ports and callees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from opgraph.formats.tensorflow.read.attributes import FunctionName
from opgraph.formats.tensorflow.schemas import Argument, Operator, registry
from opgraph.graph.model import Graph, Model, Node
from opgraph.graph.operations import Operation


@dataclass(slots=True, eq=False, repr=False)
class Function(Graph):
    signature: Operator = field(default=Operator(""))

    def returned(self) -> dict[str, Node]:
        """The entries of `ret` by result name. They come in any order; the signature's is the one that counts."""
        return {node.label: node for node in self.outputs if not node.controls}


class Port(NamedTuple):
    """One tensor of an input or output."""

    argument: Argument
    member: int
    dtype: str


class Meaning(NamedTuple):
    operator: Operator
    settings: Mapping[str, Any]
    inputs: Sequence[Port] | None
    """None if an attribute that decides their number is missing."""
    outputs: Sequence[Port] | None


def _ports(arguments: Sequence[Argument], settings: Mapping[str, Any]) -> list[Port] | None:
    ports = []
    for argument in arguments:
        dtypes = argument.dtypes(settings)
        if dtypes is None:
            return None
        ports += [Port(argument, member, dtype) for member, dtype in enumerate(dtypes)]
    return ports


def function_names(operation: Operation) -> list[tuple[str, FunctionName]]:
    """Each function that its attributes name, with the attribute."""
    return [
        (name, each)
        for name, kind, value, _ in operation.attributes
        if kind in ("func", "funcs") and isinstance(value, tuple)
        for each in (value if kind == "funcs" else [value])
        if isinstance(each, FunctionName)
    ]


class Library:
    def __init__(self, model: Model) -> None:
        functions = [graph for graph in model.functions if isinstance(graph, Function)]
        self.functions = {(function.domain, function.name): function for function in reversed(functions)}
        self._meanings: WeakKeyDictionary[Operation, Meaning] = WeakKeyDictionary()

    def find(self, name: FunctionName) -> Function | None:
        return self.functions.get((name.library, name.name))

    def named_by(self, operation: Operation) -> Function | None:
        """The function of a direct call, whose operator is the function's name."""
        return self.functions.get((operation.domain, operation.name))

    def callees(self, operation: Operation) -> list[Function]:
        if not self.functions:
            return []
        found = [self.named_by(operation), *(self.find(name) for _, name in function_names(operation))]
        return [function for function in found if function is not None]

    def meaning(self, operation: Operation) -> Meaning | None:
        """None for an operator that is neither registered nor a function."""
        meaning = self._meanings.get(operation)
        if meaning is None:
            function = self.named_by(operation)
            operator = function.signature if function else registry().find(operation.name)
            if operator is None:
                return None
            settings = operator.settings(operation.by_name)
            meaning = Meaning(operator, settings, _ports(operator.inputs, settings), _ports(operator.outputs, settings))
            self._meanings[operation] = meaning
        return meaning
