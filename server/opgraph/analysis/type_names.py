"""The element types that attributes stand for. A file has a number there, such as `to = 7` for int64."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TypeAlias

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.notation import Notation
from opgraph.graph.model import FunctionName, Model
from opgraph.graph.operations import Operation
from opgraph.interruption import interruptible

_Parameter: TypeAlias = tuple[FunctionName, str]


class TypeNames:
    """It holds until the model is edited."""

    def __init__(self, model: Model, notation: Notation) -> None:
        self._notation = notation
        self._parameters = _numbered_parameters(model, notation)

    def numbering(self, operation: Operation, attribute: str) -> Mapping[Hashable, str]:
        """Gives the type for each value that an attribute may have. It is empty unless the attribute holds a type."""
        own = self._notation.type_numbering(operation, attribute)
        return own or self._parameters.get(_parameter(operation, attribute), {})

    def of(self, operation: Operation) -> dict[str, str]:
        """Gives the type that each attribute stands for, by the attribute's name."""
        names = {}
        for attribute in operation.attributes:
            numbering = self.numbering(operation, attribute.name)
            if numbering and attribute.value in numbering:
                names[attribute.name] = numbering[attribute.value]
        return names

    def numbers_of(self, operation: Operation) -> dict[str, str]:
        """Gives the same, without the attributes that the reader has turned into names, which need no explaining."""
        return {
            name: dtype for name, dtype in self.of(operation).items() if str(operation.by_name[name].value).isdecimal()
        }


def type_names(analysis: Analysis) -> TypeNames:
    return analysis.derived(_type_names)


def _type_names(analysis: Analysis) -> TypeNames:
    return TypeNames(analysis.model, analysis.notation)


def _parameter(call: Operation, attribute: str) -> _Parameter:
    return (call.domain, call.name, call.overload), attribute


def _numbered_parameters(model: Model, notation: Notation) -> dict[_Parameter, Mapping[Hashable, str]]:
    """Finds the attributes that functions pass on to one that holds a type, through any number of calls."""
    numbered = {}
    suppliers: dict[_Parameter, list[_Parameter]] = {}
    for function in model.functions:
        if not function.parameters:
            continue
        operations = {node.operation for graph in function.walk() for node in interruptible(graph.statements)}
        for operation in operations:
            for attribute in operation.attributes:
                if not attribute.reference:
                    continue
                supplier = function.full_name, attribute.reference
                suppliers.setdefault(_parameter(operation, attribute.name), []).append(supplier)
                if numbering := notation.type_numbering(operation, attribute.name):
                    numbered[supplier] = numbering
    queue = list(numbered)
    for parameter in queue:
        for supplier in suppliers.get(parameter, ()):
            if supplier not in numbered:
                numbered[supplier] = numbered[parameter]
                queue.append(supplier)
    return numbered
