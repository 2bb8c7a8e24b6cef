"""Rewriting a graph by a plan, so that its batch is dynamic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onnx import GraphProto, NodeProto

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.operators.reading import numbers
from opgraph.formats.onnx.rewrite.batching.mending import Batch, BatchPlace, Mender
from opgraph.formats.onnx.rewrite.batching.planning import LostBatchError, Plan, plan
from opgraph.formats.onnx.rewrite.batching.steps import Choice, Step
from opgraph.formats.onnx.rewrite.constants import Constants
from opgraph.formats.onnx.rewrite.declarations import declarations_in, declared_axes, inferred_shapes, set_size
from opgraph.formats.onnx.rewrite.draft import Draft, NodeWriter, refusal_at
from opgraph.formats.onnx.rewrite.folding import MEASURING
from opgraph.formats.onnx.rewrite.sizes import CannotMendError, SizeWriter, input_axes
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.graph.dimensions import symbol
from opgraph.graph.model import Node, Value
from opgraph.graph.types import Shape
from opgraph.shapes.tensors import dims_of
from opgraph.text.names import quoted


class FreedBatch(NamedTuple):
    mended: list[str]
    """This has the operator of each node that was changed."""
    outputs: dict[str, int]
    """This has the batch's axis in each output that has one."""


def free_batch(draft: Draft, name: str, inputs: Mapping[str, int], samples: int) -> FreedBatch:
    """The model must have no functions, and its arithmetic on fixed sizes must have been folded."""
    graph, analysis = draft.model.graph, draft.analyse()
    writer = NodeWriter(draft, graph)
    axes = input_axes(analysis) | {symbol(name): next(iter(inputs.items()))}
    batch = Batch(symbol(name), samples, writer, SizeWriter(writer, axes), Constants(draft, graph))
    try:
        chosen = plan(graph, analysis, inputs, samples)
        mended = _mend_nodes(analysis, graph.node, chosen, batch)
    except LostBatchError as error:
        raise refusal_at(error.node, f"Cannot follow {quoted(name)} through", str(error)) from None
    writer.finish()
    _declare_batch(graph, inferred_shapes(analysis, analysis.model.main), chosen.places, batch)
    return FreedBatch(
        mended, {each.name: chosen.places[each.name].axis for each in graph.output if each.name in chosen.places}
    )


def _declare_batch(
    graph: GraphProto, shapes: Mapping[str, Shape], places: Mapping[str, BatchPlace], batch: Batch
) -> None:
    """`shapes` are those at the fixed batch size."""
    for declaration in (each for each in declarations_in(graph) if each.name in places):
        axis, declared, shape = places[declaration.name].axis, declared_axes(declaration), shapes.get(declaration.name)
        if axis < len(declared):
            set_size(declared[axis], batch.scaled(shape[axis]) if shape and len(shape) == len(declared) else None)


def _mend_nodes(analysis: Analysis, messages: Sequence[NodeProto], chosen: Plan, batch: Batch) -> list[str]:
    mended = []
    for position, (original, node) in enumerate(zip(messages, analysis.model.main.nodes, strict=True)):
        message = copy_of(original)
        batch.writer.serve(message)
        try:
            if position in chosen.steps:
                _mend(message, *chosen.steps[position], batch)
            elif str(node.operation) in MEASURING and message.input[0] in chosen.places:
                _keep_measure(analysis, message, node, chosen.places[message.input[0]], batch)
        except CannotMendError as error:
            raise LostBatchError(original, str(error)) from None
        batch.writer.nodes.append(message)
        if message != original:
            mended.append(original.op_type)
    return mended


def _mend(message: NodeProto, step: Step, choice: Choice, batch: Batch) -> None:
    for index, place in choice.operands.items():
        if index not in step.places:
            name, broadcasts = message.input[index], index in choice.broadcast
            message.input[index] = batch.repeated(name, step.shape(index), place, broadcasts=broadcasts)
    if choice.mend is not None:
        choice.mend(Mender(message, batch, choice.operands, choice.results))


def _keep_measure(analysis: Analysis, message: NodeProto, node: Node, place: BatchPlace, batch: Batch) -> None:
    """Makes a Shape or a Size give what it gave at the fixed batch, since the rules take all that follows as it was.

    Such a node is left only where another axis is dynamic, and then most often nothing reads the batch's size from it.
    """
    result = analysis.type_of(Value(node, 0))
    if message.op_type == "Shape" and not message.attribute and not _reads_position(analysis, node, place.axis):
        return
    sizes = batch.sizes.vector(dims_of(result) or [None])
    message.op_type = "Reshape" if result.rank == 0 else "Identity"
    message.input[:] = [sizes, batch.sizes.vector([])] if result.rank == 0 else [sizes]
    del message.attribute[:]


def _reads_position(analysis: Analysis, shape: Node, position: int) -> bool:
    """Tells whether any node may read this element of a Shape's result."""
    rank = analysis.input_type(shape, 0).rank or 1
    for use in analysis.consumers(Value(shape, 0)):
        is_lookup = str(use.node.operation) == "Gather" and use.part.key == 0
        indices = numbers(dims_of(analysis.input_type(use.node, 1))) if is_lookup else None
        if indices is None or position in (index % rank for index in indices):
            return True
    return False
