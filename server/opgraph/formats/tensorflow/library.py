"""A model's functions, and each operation's signature and callees in that model."""

from __future__ import annotations

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from opgraph.formats.tensorflow.read.attributes import FunctionName
from opgraph.formats.tensorflow.schemas import registry
from opgraph.formats.tensorflow.signatures import bind
from opgraph.graph.model import Graph, Model, Node
from opgraph.graph.operations import Operation
from opgraph.operators.schema import Schema, Signature, as_written
from opgraph.text.spans import Span


@dataclass(slots=True, eq=False, repr=False)
class Function(Graph):
    signature: Schema = field(default=Schema(""))

    def result_landmark(self, name: str, *, is_control: bool) -> str:
        """Gives the name of the landmark at which the signature declares a result."""
        return f"{'control_output' if is_control else 'output_arg'} {name}"

    def declaration_of(self, result: Node) -> Span | None:
        """Gives the place where the signature has the name of an entry of `ret` or `control_ret`."""
        return self.landmark(self.result_landmark(result.label, is_control=bool(result.controls)))

    def returned(self) -> dict[str, Node]:
        """Gives the entries of `ret` by result name. They come in any order, so the signature decides the order."""
        return {node.label: node for node in self.outputs if not node.controls}


def function_names(operation: Operation) -> list[tuple[str, FunctionName]]:
    """Gives each function that the operation's attributes name, with the attribute's name."""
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
        self._signatures: WeakKeyDictionary[Operation, Signature] = WeakKeyDictionary()

    def find(self, name: FunctionName) -> Function | None:
        return self.functions.get((name.library, name.name))

    def named_by(self, operation: Operation) -> Function | None:
        """Gives the function of a direct call, whose operator is the function's name."""
        return self.functions.get((operation.domain, operation.name))

    def callees(self, operation: Operation) -> list[Function]:
        if not self.functions:
            return []
        found = [self.named_by(operation), *(self.find(name) for _, name in function_names(operation))]
        return [function for function in found if function is not None]

    def signature(self, operation: Operation) -> Signature:
        """The signature has no schema if the operator is neither registered nor a function."""
        signature = self._signatures.get(operation)
        if signature is None:
            function = self.named_by(operation)
            schema = function.signature if function else registry().find(operation.name)
            signature = as_written(None, operation) if schema is None else bind(schema, operation)
            self._signatures[operation] = signature
        return signature
