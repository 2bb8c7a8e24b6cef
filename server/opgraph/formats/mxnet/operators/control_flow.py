"""`_foreach`, `_while_loop`, `_cond` and `_CachedOp`: the operators that run subgraphs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import starmap

from opgraph.diagnostics import codes
from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import without_scalars
from opgraph.formats.mxnet.subgraphs import FOREACH_LOCATIONS, SLOTS, carried_inputs, links, locations, variables_of
from opgraph.formats.mxnet.symbols import Symbol
from opgraph.graph.dimensions import Dim
from opgraph.graph.model import Graph
from opgraph.graph.types import TensorType
from opgraph.operators.context import BlockResult, Reach, RuleContext
from opgraph.operators.loops import LoopState
from opgraph.shapes.axes import require_rank, same_size, with_shape
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError, UndecidedError, bad_attribute
from opgraph.shapes.joining import join
from opgraph.shapes.requirements import repeats
from opgraph.shapes.tensors import tensor_of
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed


def _bodies(ctx: RuleContext) -> Sequence[Graph]:
    call, slots = ctx.node, SLOTS[ctx.name]
    assert isinstance(call, Symbol)
    if (count := len(call.bodies or call.subgraph_names)) != len(slots):
        wanted = f"{counted(len(slots), 'subgraph')} ({listed(slots, 'and')})"
        raise ShapeError(f"{call.operation.name} takes {wanted}, but has {count}.", codes.BAD_ARITY)
    # Past a fault in a subgraph, there is no telling which variables it was meant to reach.
    if not call.bodies or not all(map(_is_sound, call.bodies)):
        raise UndecidedError
    return call.bodies


def _is_sound(block: Graph) -> bool:
    ids = {name for node in block.statements for name in node.outputs}
    return not block.damaged and all(not node.broken and ids.issuperset(node.inputs) for node in block.statements)


def _require_heads(block: Graph, count: int) -> None:
    if len(block.outputs) != count:
        message = f"The {block.slot} subgraph must have {counted(count, 'head')}, but has {len(block.outputs)}."
        raise ShapeError(message, codes.BAD_ARITY)


def _require_locations(ctx: RuleContext, block: Graph) -> None:
    name = f"{block.slot}_input_locs"
    places, count = locations(ctx.node, name), len(variables_of(block))
    if len(places) != count:
        raise bad_attribute(
            name, f"lists {len(places)}, but the {block.slot} subgraph has {counted(count, 'variable')}"
        )
    if not all(0 <= place < len(ctx.inputs) for place in places):
        raise bad_attribute(name, f"must pick among the node's {counted(len(ctx.inputs), 'input')}, counted from 0")


def _run(ctx: RuleContext, block: Graph, arguments: Sequence[TensorType], reach: Reach, sliced: int = 0) -> BlockResult:
    """`arguments` stand for the node's inputs, of which the first `sliced` have lost an axis."""
    taken = {link.placeholder: link.argument for link in links(ctx.node, block) if link.argument is not None}
    placeholders = block.inputs
    outcome = ctx.run(block, [arguments[taken[p]] if p in taken else None for p in placeholders], reach=reach)
    for placeholder, learnt in zip(placeholders, outcome.inputs, strict=True):
        # What a loop's state has become is not what it was at first.
        if (index := taken.get(placeholder, -1)) >= sliced and arguments[index] is ctx.input(index):
            ctx.imply(index, learnt.shape)
    return outcome


def _stacked(rows: Dim, outputs: Sequence[TensorType]) -> list[TensorType]:
    return [tensor_of(each.dtype, None if each.shape is None else (rows, *each.shape)) for each in outputs]


def _data_outputs(ctx: RuleContext, states: int) -> int:
    count: int = ctx.attribute("num_out_data")
    if count < 0 or count + states != ctx.attribute("num_outputs"):
        raise bad_attribute("num_outputs", f"must be 'num_out_data', {count}, plus the {counted(states, 'state')}")
    return count


@define("_foreach")
def foreach(ctx: RuleContext) -> Sequence[TensorType]:
    (body,) = _bodies(ctx)
    data, states, others = (locations(ctx.node, name) for name in FOREACH_LOCATIONS)
    count = len(variables_of(body))
    if len(ctx.inputs) != count:
        has = counted(len(ctx.inputs), "input")
        raise ShapeError(f"The body has {counted(count, 'variable')}, but the node has {has}.", codes.BAD_ARITY)
    if sorted(data + states + others) != list(range(count)) or not data:
        rest = listed([*map(quoted, FOREACH_LOCATIONS[1:])], "and")
        raise bad_attribute("in_data_locs", f"with {rest} must list each of the body's {count} variables once")
    _require_heads(body, ctx.attribute("num_outputs"))
    first_state, steps = _data_outputs(ctx, len(states)), None
    arguments = list(ctx.operands)
    for at, tensor in enumerate(ctx.operands[: len(data)]):
        require_rank(tensor, 1, at)
        steps = same_size(ctx.input(0), 0, tensor, 0, (0, at)) or steps
        arguments[at] = without_scalars(ctx, TensorType(tensor.dtype, tensor.shape and tensor.shape[1:]))
    outputs = _run(ctx, body, arguments, Reach.ALWAYS, len(data)).outputs
    repeats(body, steps)
    finals = []
    for at, final in enumerate(outputs[first_state:], len(data)):
        if final.shape is not None:
            reason = "like the state that the body gives back for it"
            ctx.imply(at, with_shape(ctx.input(at), final.shape, at, reason))
        finals.append(filled(final, ctx.input(at)))
    return [*_stacked(steps, outputs[:first_state]), *finals]


@define("_while_loop")
def while_loop(ctx: RuleContext) -> Sequence[TensorType]:
    condition, body = _bodies(ctx)
    for block in (condition, body):
        _require_locations(ctx, block)
    carried = [index for index in carried_inputs(ctx.node) if index is not None]
    if len(carried) != len(ctx.attribute("func_var_locs")):
        raise bad_attribute("func_var_locs", f"must pick among the {len(variables_of(body))} variables of func")
    _require_heads(condition, 1)
    _require_heads(body, ctx.attribute("num_outputs"))
    for block in (condition, body):
        repeats(block, None)
    first_state, loop = _data_outputs(ctx, len(carried)), LoopState(ctx)

    def turn(states: Sequence[TensorType]) -> BlockResult:
        current = dict(zip(carried, states, strict=True))
        arguments = [current.get(index, tensor) for index, tensor in enumerate(ctx.operands)]
        _run(ctx, condition, arguments, Reach.ALWAYS)
        return _run(ctx, body, arguments, Reach.MAYBE)

    states, outcome = loop.settle([ctx.input(index) for index in carried], turn, first_state)
    rows = _stacked(ctx.positive("max_iterations"), [*map(loop.members, outcome.outputs[:first_state])])
    return [*rows, *map(loop.leaving, states)]


@define("_cond")
def cond(ctx: RuleContext) -> Sequence[TensorType]:
    condition, *branches = _bodies(ctx)
    for block in (condition, *branches):
        _require_locations(ctx, block)
        _require_heads(block, 1 if block is condition else ctx.attribute("num_outputs"))
    _run(ctx, condition, ctx.operands, Reach.ALWAYS)
    then, otherwise = (_run(ctx, block, ctx.operands, Reach.MAYBE).outputs for block in branches)
    return list(starmap(join, zip(then, otherwise, strict=True)))


@define("_CachedOp _CachedOpThreadSafe")
def cached(ctx: RuleContext) -> Sequence[TensorType]:
    bodies = ctx.node.bodies
    return _run(ctx, bodies[0], ctx.operands, Reach.ALWAYS).outputs if len(bodies) == 1 else ()
