"""Counting a model's stored tensors, and the parameters among them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.placement import module_of, module_of_block
from opgraph.analysis.modules import Module, shared
from opgraph.analysis.trials import definition_of
from opgraph.graph.dimensions import Dim
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.tensors.dtypes import DTYPES, DType
from opgraph.graph.types import TensorType
from opgraph.interruption import interruptible
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.tensors import element_count

# Wider integers are indices and shapes.
_WIDEST_QUANTISED = 16


class Weight(NamedTuple):
    """A tensor that the model stores."""

    node: Node
    dtype: str
    parameters: int
    bytes: int
    module: Module
    """It is known only for a tensor that has parameters."""


class Weights(NamedTuple):
    counted: list[Weight]
    unsized: list[Node]
    """These are weights whose shape the file does not give."""

    def parameters_by_module(self) -> Counter[Module]:
        counts = Counter[Module]()
        for weight in self.counted:
            counts[weight.module] += weight.parameters
        return +counts


def weights_of(analysis: Analysis) -> Weights:
    """Gives each stored tensor once, however many nodes read it. The analysis must be complete."""
    return analysis.derived(_weights)


def parameters_read_by(analysis: Analysis, node: Node) -> int:
    """Counts the parameters among a node's own operands. Unlike `weights_of`, it takes no pass over the model."""
    operands = [value for value in dict.fromkeys(analysis.operands(node)) if value and _is_stored(analysis, value.node)]
    readers = _Readers(analysis)
    return sum(
        _parameters(value.node, _content(analysis.type_of(value)), readers.stated_count(value)) for value in operands
    )


def _weights(analysis: Analysis) -> Weights:
    statements = (node for graph in analysis.model.graphs() for node in graph.statements)
    stored = [node for node in interruptible(statements) if _is_stored(analysis, node)]
    # Where a format tells variables from constants, a constant is at most a variable's first value.
    has_variables = any(node.value_role == "parameter" for node in stored)
    readers = _Readers(analysis)
    by_place: dict[Hashable, Weight] = {}
    unsized = []
    for node in interruptible(stored):
        value = Value(node, 0)
        type_ = _content(analysis.type_of(value))
        dtype, count = DTYPES.get(type_.dtype or ""), element_count(type_)
        if not isinstance(count, int):
            unsized.append(node)
            continue
        parameters, module = 0, Module()
        if node.value_role == "parameter" or not has_variables:
            parameters = _parameters(node, type_, readers.stated_count(value))
        if parameters:
            module = (*_module_of_root(analysis, node.graph.root), *_home(node, readers.module(value)))
        weight = Weight(node, type_.dtype or "?", parameters, dtype.byte_count(count) if dtype else 0, module)
        # Tied weights may be two tensors with the same bytes in a data file.
        by_place.setdefault((node.storage, count) if node.storage else node, weight)
    return Weights(list(by_place.values()), unsized)


def _home(weight: Node, around_readers: Module) -> Module:
    """TensorFlow names a variable after its module, but reads it in scopes of its own and from the optimiser's."""
    is_at_home = weight.value_role == "parameter" or around_readers[: len(weight.module)] == weight.module
    return weight.module if weight.module and is_at_home else around_readers


def _is_stored(analysis: Analysis, node: Node) -> bool:
    return any(node.outputs) and (node.is_weight or analysis.conventions.carries_own_type(node))


def _parameters(node: Node, type_: TensorType, stated: Dim) -> int:
    if isinstance(stated, int):
        return stated
    count = element_count(type_)
    # A weight of one element may be a bias, but a constant of one is a number in a formula.
    is_number = not type_.rank or (count == 1 and node.value_role not in ("weight", "parameter"))
    may_be_learnt = type_.dtype is None or _may_be_learnt(DTYPES.get(type_.dtype))
    return count if isinstance(count, int) and may_be_learnt and not is_number else 0


def _content(type_: TensorType) -> TensorType:
    """A variable's handle is a scalar that holds the variable's type."""
    return type_.items[0] if type_.items and not type_.container else type_


def _may_be_learnt(dtype: DType | None) -> bool:
    if dtype is None or dtype.kind == "bool":
        return False
    return dtype.kind not in ("int", "uint") or dtype.bits <= _WIDEST_QUANTISED


def _module_of_root(analysis: Analysis, root: Graph) -> Module:
    """What a function stores is put down to its first call."""
    module: Module = ()
    while root is not analysis.model.main and root not in analysis.index.recursive and analysis.visits(root):
        call = analysis.visits(root)[0].call
        module, root = (*module_of_block(analysis, call, root), *module), call.graph.root
    return module


class _Readers:
    """Follows a weight to the nodes that read it, into the blocks that it is passed to."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._modules: dict[Value, Module] = {}
        self._counts: dict[Value, Dim] = {}

    def module(self, value: Value) -> Module:
        """Gives the innermost module around all the readers."""
        analysis = self._analysis
        if value not in self._modules:
            # This stands while a recursive function is followed.
            self._modules[value] = module_of(analysis, value.node)
            modules = [
                (*module_of_block(analysis, node, inner.node.graph), *self.module(inner))
                if inner
                else module_of(analysis, node)
                for node, _, inner in self._readings(value)
            ]
            if modules:
                self._modules[value] = shared(modules)
        return self._modules[value]

    def stated_count(self, value: Value) -> Dim:
        """Gives the number of parameters that a reader's operator states, or None if none does."""
        if value not in self._counts:
            self._counts[value] = None
            counts = (
                self.stated_count(inner) if inner else self._stated_by(node, index)
                for node, index, inner in self._readings(value)
            )
            self._counts[value] = next((count for count in counts if count is not None), None)
        return self._counts[value]

    def _readings(self, value: Value) -> Iterator[tuple[Node, int, Value | None]]:
        """Yields each reader, with the position of its input and the placeholder, if any, that it is passed to."""
        conventions = self._analysis.conventions
        for use in self._analysis.consumers(value):
            node, index = use.node, int(use.part.key)
            if node.kind is Kind.NODE:
                blocks = (*node.bodies, *conventions.callees(node.operation))
                links = (link for block in blocks for link in conventions.links(node, block))
                passed = [
                    link.placeholder for link in links if link.argument == index and any(link.placeholder.outputs)
                ]
                yield from ((node, index, Value(placeholder, 0)) for placeholder in passed)
                if not passed:
                    yield node, index, None

    def _stated_by(self, node: Node, index: int) -> Dim:
        analysis, operation = self._analysis, node.operation
        if analysis.driver.table.find(operation.name, operation.domain).parameter_counts is not None:
            with suppress(ShapeError, UndecidedError):
                ctx, operator = definition_of(analysis, node, analysis.any_frame(node.graph))
                return operator.parameter_counts(ctx).get(index) if operator.parameter_counts else None
        return None
