"""Lists the weights and constants of a model that may hold a bad value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, cast

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.numerics import HALF_OVERFLOW, Effect
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.tensors.census import Census, census_of
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.interruption import interruptible


class StoredTensor(NamedTuple):
    node: Node
    dtype: str | None
    census: Census | None = None
    """It is known at first only of a tensor so small that its type has its values."""
    needs_full_census: bool = False
    """Its zeros or its range matter too, and not only whether it is finite."""


def running_graphs(analysis: Analysis) -> Iterator[Graph]:
    """Yields the top-level graph and its blocks, without the functions that nothing calls."""
    reachable = analysis.index.reachable
    return (scope.graph for scope in analysis.index.scopes() if scope.graph.root in reachable)


def stored_tensors(analysis: Analysis) -> list[StoredTensor]:
    """Gives those that something reads. The analysis must be complete."""
    constants, plain, found = analysis.validation.numerics.constants, Kind.NODE, []
    for graph in running_graphs(analysis):
        users = analysis.scope(graph).users
        for node in interruptible(graph.statements):
            if node.kind is plain and not node.role and node.operation.name not in constants:
                continue
            is_read = not node.broken and bool(node.outputs) and node.outputs[0] in users
            if is_read and (tensor := _stored_in(analysis, node)):
                found.append(tensor)
    return found


def _stored_in(analysis: Analysis, node: Node) -> StoredTensor | None:
    numerics = analysis.validation.numerics
    if node.operation.name in numerics.constants:
        type_ = numerics.constant_type(node) or UNKNOWN
    elif node.is_weight:
        type_ = next(iter(node.declared), None) or UNKNOWN
    else:
        return None
    dtype = DTYPES.get(type_.dtype or "")
    is_float = dtype is not None and dtype.kind in ("float", "complex")
    if is_float and type_.values is not None:
        return StoredTensor(node, type_.dtype, census_of(cast("tuple[float, ...]", type_.values)))
    # Code that multiplies by a whole number leaves an integer constant, which is then cast.
    if _is_beyond_half(type_) and _is_scale_or_narrowed(analysis, node, type_.dtype):
        return StoredTensor(node, type_.dtype, census_of(cast("tuple[int, ...]", type_.values)))
    if is_float and node.data:
        return StoredTensor(node, type_.dtype, needs_full_census=_is_scale_or_narrowed(analysis, node, type_.dtype))
    # A parameter whose values lie in a checkpoint is listed too, so that the report can say that it was not scanned.
    if node.value_role in ("weight", "parameter"):
        is_unscanned = is_float or type_.dtype in (None, "resource")
    else:
        is_unscanned = is_float and node.kind is Kind.NODE
    return StoredTensor(node, type_.dtype) if is_unscanned else None


def _is_beyond_half(type_: TensorType) -> bool:
    return any(isinstance(number, int) and abs(number) >= HALF_OVERFLOW for number in type_.values or ())


def _is_scale_or_narrowed(analysis: Analysis, node: Node, dtype: str | None) -> bool:
    for use in analysis.consumers(Value(node, 0)):
        effect = effect_of(analysis, use.node, int(use.part.key))
        if effect in (Effect.SCALE, Effect.BLOCK_SCALE):
            return True
        if effect is Effect.CAST and dtype != "float16" and analysis.type_of(Value(use.node, 0)).dtype == "float16":
            return True
    return False


def effect_of(analysis: Analysis, node: Node, index: int) -> Effect:
    """Gives what a node does with an input. A factor of a scale that is computed as the model runs is a scale too."""
    numerics = analysis.validation.numerics
    effect = numerics.effect(node, index)
    if effect is Effect.MULTIPLY and any(each and numerics.is_dynamic_scale(*each) for each in analysis.operands(node)):
        return Effect.SCALE
    return effect
