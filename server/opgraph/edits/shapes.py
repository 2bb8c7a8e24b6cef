"""Corrects declared shapes, and frees a dynamic axis that a reshape has fixed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import batch_axes
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import LABEL, Part
from opgraph.edits.names import FreshNames, has_own_label
from opgraph.edits.writers import require_writer
from opgraph.formats.base.writing import Copy
from opgraph.graph.dimensions import Dim, symbols_of
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.fixed_axes import folded_axis, forced_size, reduced_counts
from opgraph.shapes.declarations import contradiction
from opgraph.shapes.reshaping import uncommon_counts
from opgraph.text.spans import Edit


class Correction(NamedTuple):
    node: Node
    port: int
    declared: TensorType
    shape: Shape


def corrections(analysis: Analysis, node: Node) -> Iterator[Correction]:
    for port, declared in enumerate(node.declared):
        if node.kind is Kind.NODE:
            inferred = analysis.as_declared.type_of(Value(node, port))
        elif node.inputs:
            inferred = analysis.as_declared.input_type(node, 0)
        else:
            continue
        problem = declared and contradiction("", declared, inferred)
        if declared and inferred.shape is not None and problem and problem.code == codes.DECLARED_SHAPE_MISMATCH:
            shape = tuple(map(require_writer(analysis).declarable, inferred.shape))
            if declared.shape is not None and declared.rank == inferred.rank:
                # Only the sizes that are wrong change.
                sizes = zip(declared.shape, inferred.shape, shape, strict=True)
                shape = tuple(new if _is_wrong(old, proven) else old for old, proven, new in sizes)
            yield Correction(node, port, declared, shape)


def _is_wrong(declared: Dim, inferred: Dim) -> bool:
    return contradiction("", TensorType(None, (declared,)), TensorType(None, (inferred,))) is not None


def correct_shapes(analysis: Analysis, nodes: Iterable[Node]) -> list[Edit]:
    writer = require_writer(analysis)
    return [edit for node in nodes for found in corrections(analysis, node) for edit in writer.redeclare(*found)]


def correct_all_shapes(analysis: Analysis) -> list[Edit]:
    return correct_shapes(analysis, (node for graph in analysis.model.graphs() for node in graph.statements))


class FixedSize(NamedTuple):
    reshape: Node
    position: int
    """This input of the reshape lists the sizes."""
    constant: Node
    sizes: list[int]
    axis: int
    freed: int
    """This is what takes the place of the fixed size: -1, or 0 if another size is -1 already."""


def fixed_size(analysis: Analysis, node: Node) -> FixedSize | None:
    """Finds the size in a reshape's constant target that holds the input's dynamic axis to one value."""
    writer = require_writer(analysis)
    position = writer.reshape_target(node)
    target = None if position is None else analysis.operand(node, position)
    if position is None or target is None or target.node.inputs:
        return None
    shape, values = analysis.as_declared.input_type(node, 0).shape, analysis.as_declared.type_of(target).values or ()
    sizes = [size for size in values if isinstance(size, int)]
    if shape is None or len(sizes) != len(values):
        return None
    after = [shape[axis] if not size and axis < len(shape) else size for axis, size in enumerate(sizes)]
    if -1 in sizes:
        axis = folded_axis(shape, after)
        if axis is None or not writer.zero_keeps_size(node) or not writer.set_element(target.node, sizes, axis, 0):
            return None
        return FixedSize(node, position, target.node, sizes, axis, 0)
    if (found := forced_size(*reduced_counts(shape, after))) is None:
        return None
    # One -1 for the batch and another axis would let the model run with its samples mixed.
    if len(fixed_axes := symbols_of(found[0])) > 1 and fixed_axes & batch_axes(analysis.as_declared):
        return None
    dynamic = [axis for axis, size in enumerate(shape) if not isinstance(size, int)]
    axes = [axis for axis, size in enumerate(sizes) if size and not size % found[1]]

    def elements_before(sizes: Iterable[Dim]) -> Dim:
        return uncommon_counts(list(sizes), ())[0]

    # The axis keeps its place among the elements; failing that, its size.
    lead = elements_before(shape[: dynamic[0]]) if dynamic else None
    axes.sort(key=lambda axis: (elements_before(after[:axis]) != lead, sizes[axis] != found[1]))
    if not axes or not writer.set_element(target.node, sizes, axes[0], -1):
        return None
    return FixedSize(node, position, target.node, sizes, axes[0], -1)


def free_size(analysis: Analysis, fixed: FixedSize) -> list[Edit]:
    """A constant that others use too stays as it is, and the reshape gets a copy."""
    writer, constant = require_writer(analysis), fixed.constant
    edits, name = writer.set_element(constant, fixed.sizes, fixed.axis, fixed.freed), constant.outputs[0]
    if len(analysis.uses(constant)) == 1:
        return edits
    graph, fresh = constant.graph, FreshNames.of_values(analysis, constant.graph).for_copy(name)
    copies = []
    for holder in analysis.scope(graph).definitions.holders(name):
        own = [writer.respell(holder, Part("output"), fresh), *(edits if holder is constant else ())]
        if has_own_label(analysis, holder):
            own.append(writer.respell(holder, LABEL, FreshNames.of_labels(graph).for_copy(holder.label)))
        copies.append(Copy(holder, own))
    return [*writer.add_copies(graph, copies), writer.respell(fixed.reshape, Part("input", fixed.position), fresh)]
