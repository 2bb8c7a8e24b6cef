"""Inferring a graph again with symbols for the axes, and mending each node on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from onnx import GraphProto, NodeProto

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.conditions.clauses import changed
from opgraph.analysis.conditions.collecting import ModelConditions
from opgraph.analysis.conditions.printing import show_clause
from opgraph.analysis.conditions.solving import Need
from opgraph.analysis.trials import definition_of, operand_types, try_rule
from opgraph.errors import RefusalError
from opgraph.formats.onnx.rewrite.declarations import declarations_in, declared_axes, set_size
from opgraph.formats.onnx.rewrite.draft import Draft, refusal_at
from opgraph.formats.onnx.rewrite.sizes import CannotMendError
from opgraph.formats.onnx.rewrite.stretching.doubts import DOUBTS
from opgraph.formats.onnx.rewrite.stretching.mending import MENDS
from opgraph.formats.onnx.rewrite.stretching.state import Stretch
from opgraph.formats.onnx.rewrite.wiring import bodies_of, names_read
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.graph.dimensions import substitute, symbol
from opgraph.graph.model import Node
from opgraph.graph.types import TensorType
from opgraph.shapes.errors import ShapeError, UndecidedError, known
from opgraph.text.names import quoted
from opgraph.text.wording import listed


def free_extents(draft: Draft, axes: Mapping[str, Mapping[str, int]], sizes: Mapping[str, int]) -> list[str]:
    """Gives the operator of each node that was changed. `axes` has each axis's position in each input that has it."""
    analysis, mended = draft.analyse(), []
    stretch = Stretch(draft, analysis, axes, sizes)
    for original, node in zip(draft.model.graph.node, analysis.model.main.nodes, strict=True):
        message = copy_of(original)
        try:
            if not stretch.types.keys().isdisjoint(names_read(message)):
                _follow(stretch, analysis, message, node)
        except CannotMendError as error:
            raise _refusal(original, axes, str(error)) from None
        except (ShapeError, UndecidedError):
            raise _refusal(original, axes, "one of its shapes is not known") from None
        stretch.writer.nodes.append(message)
        if message != original:
            mended.append(original.op_type)
    stretch.writer.finish()
    _declare(stretch, draft.model.graph)
    return mended


def _follow(stretch: Stretch, analysis: Analysis, message: NodeProto, node: Node) -> None:
    frame, operator = analysis.main_frame, str(node.operation)
    if any(bodies_of(message)):
        raise CannotMendError("an axis is not followed into branches and loops")
    if not frame.result(node).has_rule:
        raise CannotMendError("opgraph has no rule for this operator")
    stretch.writer.serve(message)
    ctx, _ = definition_of(analysis, node, frame)
    pairs = zip(message.input, operand_types(frame, node), strict=True)
    ctx.inputs = tuple(stretch.types.get(name, old) for name, old in pairs)
    if operator in DOUBTS:
        DOUBTS[operator](stretch, message, ctx)
    if operator in MENDS:
        shape = MENDS[operator](stretch, message, ctx, known(frame.result(node).type(0).shape))
        if shape is not None:
            stretch.record(message.output[0], TensorType(ctx.input(0).dtype, shape))
            return
    trial = try_rule(analysis, node, ctx.inputs)
    for port, name in enumerate(message.output):
        if name:
            stretch.record(name, trial.type(port))
    if operator == "ReduceSum":
        summed = [size for size in ctx.input(0).shape or () if size not in (trial.type(0).shape or ())]
        stretch.sums[message.output[0]] = [stretch.old(size) for size in summed if stretch.is_stretched(size)]


def _declare(stretch: Stretch, graph: GraphProto) -> None:
    for declaration in (each for each in declarations_in(graph) if each.name in stretch.types):
        axes, shape = declared_axes(declaration), stretch.types[declaration.name].shape
        if shape is None or len(shape) != len(axes):
            shape = (None,) * len(axes)
        for axis, size in zip(axes, shape, strict=True):
            if size is None or stretch.is_stretched(size):
                set_size(axis, size)


def refuse_if_pinned(draft: Draft, sizes: Mapping[str, int], conditions: ModelConditions) -> None:
    """Refuses axes that can be neither halved nor doubled, since a weight or a constant then fixes one of them."""
    needs = conditions.everywhere.essential_needs()

    def broken_by(resize: Callable[[int], int]) -> Need | None:
        at_trial = partial(substitute, sizes={symbol(name): resize(size) for name, size in sizes.items()})
        return next((need for need in needs if frozenset() in changed(need.clause, at_trial)), None)

    # A size of 1 would fit by broadcasting.
    halved = broken_by(lambda size: size // 2 if size > 3 else size + 1)
    if halved and (need := broken_by(lambda size: 2 * size)):
        node = draft.model.graph.node[need.top_node.graph.nodes.index(need.top_node)]
        raise _refusal(node, sizes, f"it needs {show_clause(need.clause)}")


def _refusal(node: NodeProto, axes: Iterable[str], reason: str) -> RefusalError:
    return refusal_at(node, f"Cannot follow {listed([*map(quoted, axes)], 'and')} through", reason)
