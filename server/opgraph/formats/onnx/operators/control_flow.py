"""Rules for the operators that run bodies: If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeGuard

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Severity, operand
from opgraph.formats.onnx.bodies import LOOP_HEAD, first_scan_operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.schemas import bare_type, show_bare_type
from opgraph.graph.dimensions import (
    Dim,
    Expr,
    at_least,
    maximum,
    multiply,
    show_dim,
    subtract,
    symbols_of,
)
from opgraph.graph.model import Graph, Kind
from opgraph.graph.types import UNKNOWN, Element, TensorType, show_shape
from opgraph.operators.context import BlockResult, Reach, RuleContext
from opgraph.operators.loops import LoopState
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.declarations import contradiction
from opgraph.shapes.elements import select
from opgraph.shapes.errors import ShapeError, UndecidedError, bad_attribute
from opgraph.shapes.joining import join
from opgraph.shapes.requirements import AtLeast, Equal, combines, guard, repeats, require
from opgraph.shapes.tensors import as_dim, scalar_of
from opgraph.text.names import counted, quoted

_BODY = Part("attribute", "body")
# Exporters write a trip count this large for a loop that only its condition ends.
_ENDLESS = 2**31 - 1


def _body(ctx: RuleContext, slot: str, inputs: int, outputs: int, why_inputs: str, why_outputs: str = "") -> Graph:
    """Gives the body in an attribute, and checks the numbers of its inputs and outputs."""
    body = next((body for body in ctx.node.bodies if body.slot == slot), None)
    if body is None or body.damaged or body.of_kind(Kind.UNREADABLE):
        raise UndecidedError
    subject, where = f"The {slot} of {ctx.operation.name}", Part("attribute", slot)
    defaults = {name for weight in body.of_kind(Kind.WEIGHT) for name in weight.outputs} if body.inputs else set()
    required = [node for node in body.inputs if defaults.isdisjoint(node.outputs)]
    if inputs not in (len(body.inputs), len(required)):
        message = f"{subject} has {counted(len(body.inputs), 'input')}, but needs {inputs or 'none'}: {why_inputs}."
        raise ShapeError(message, codes.BAD_ARITY, where)
    if outputs != len(body.outputs):
        why = why_outputs or "one for each output of the node"
        message = f"{subject} has {counted(len(body.outputs), 'output')}, but needs {outputs}: {why}."
        raise ShapeError(message, codes.BAD_ARITY, where)
    if not body.name:
        message = f"{subject} has no name. onnxruntime allows that, but onnx's checker does not."
        ctx.report(codes.INVALID_FIELD, message, where, Severity.WARNING, group="nameless bodies")
    if inputs != len(body.inputs) and required != body.inputs[:inputs]:
        raise UndecidedError
    return body


def _types_conflict(first: TensorType, second: TensorType) -> bool:
    """Tells whether two types conflict. Runtimes wrap a value where an optional is wanted, so that is no conflict."""
    wrappers = [[each for each in bare_type(type_)[0] if each != "optional"] for type_ in (first, second)]
    return bool(first.dtype and second.dtype) and (first.dtype != second.dtype or wrappers[0] != wrappers[1])


def _show_type(type_: TensorType) -> str:
    return show_bare_type(bare_type(type_))


def _check_placeholders(body: Graph, arguments: Sequence[TensorType]) -> None:
    for placeholder, argument in zip(body.inputs, arguments, strict=False):
        if _types_conflict(declared := placeholder.declared_type, argument):
            name = quoted("".join(placeholder.outputs))
            message = (
                f"The body declares its input {name} as {_show_type(declared)}, but is given {_show_type(argument)}."
            )
            raise ShapeError(message, codes.TYPE_MISMATCH, _BODY)


def _check_slices(ctx: RuleContext, body: Graph, arguments: Sequence[TensorType]) -> None:
    """Unlike a Loop's, a Scan's body must declare the ranks that it is given."""
    for placeholder, argument in zip(body.inputs, arguments, strict=False):
        declared = placeholder.declared_type
        subject = f"The body's input {quoted(''.join(placeholder.outputs))}"
        if declared.rank != argument.rank and (problem := contradiction(subject, declared, argument)):
            ctx.problems.append(problem._replace(where=_BODY))


def _check_carried(
    body: Graph, initial: Sequence[TensorType], outcome: BlockResult, *, operands: int, results: int
) -> None:
    """`operands` and `results` are where the carried values start among the node's inputs and the body's outputs."""
    for i, before in enumerate(initial):
        if _types_conflict(before, after := outcome.outputs[results + i]):
            name = quoted("".join(body.outputs[results + i].inputs))
            message = (
                f"{operand(operands + i)} is {_show_type(before)}, but the body hands it on as {_show_type(after)}"
            )
            raise ShapeError(f"{message}, in {name}.", codes.TYPE_MISMATCH, _BODY)


def _scalar_input(ctx: RuleContext, index: int, meaning: str) -> int | float | Expr | None:
    """Gives the value of an input that must have one element."""
    type_ = ctx.input(index)
    if not require(*(Equal(dim, 1) for dim in type_.shape or () if isinstance(dim, int))):
        message = f"The {meaning} {operand(index)} has shape {show_shape(type_.shape)}, but must have one element."
        raise ShapeError(message, where=Part("input", index))
    return type_.values[0] if type_.values else None


def _truth(value: int | float | Expr | None) -> bool | None:
    return bool(value) if isinstance(value, int | float) else None


@define("If")
def _if(ctx: RuleContext) -> Sequence[TensorType]:
    why = "a branch reads the outer graph's values by their names"
    branches = [_body(ctx, slot, 0, len(ctx.outputs), why) for slot in ("then_branch", "else_branch")]
    predicate = _scalar_input(ctx, 0, "condition")
    condition = _truth(predicate)
    reaches = {None: (Reach.MAYBE,) * 2, True: (Reach.ALWAYS, Reach.NEVER), False: (Reach.NEVER, Reach.ALWAYS)}
    then, otherwise = (
        ctx.run(branch, (), reach=reach).outputs for branch, reach in zip(branches, reaches[condition], strict=True)
    )
    for index, (first, second) in enumerate(zip(then, otherwise, strict=True)):
        if _types_conflict(first, second):
            names = [quoted("".join(branch.outputs[index].inputs)) for branch in branches]
            message = (
                f"The branches of If give different types: {names[0]} is {_show_type(first)} in then_branch, "
                f"and {names[1]} is {_show_type(second)} in else_branch."
            )
            raise ShapeError(message, codes.TYPE_MISMATCH)
    if condition is not None:
        return then if condition else otherwise
    for branch, other_way in zip(branches, (0, 1), strict=True):
        guard(branch, Equal(predicate, other_way) if _follows_from_inputs(predicate) else None)
    sizes: dict[tuple[Dim, Dim], Expr] = {}
    return [_join_branches(ctx, predicate, first, second, sizes) for first, second in zip(then, otherwise, strict=True)]


def _follows_from_inputs(predicate: Element) -> TypeGuard[Expr]:
    return isinstance(predicate, Expr) and all(each.origin != "data" for each in symbols_of(predicate))


def _join_branches(
    ctx: RuleContext, predicate: Element, first: TensorType, second: TensorType, sizes: dict[tuple[Dim, Dim], Expr]
) -> TensorType:
    """Merges the branches' types. One condition chooses for all outputs, so equal pairs of sizes share a symbol."""
    if first.container != second.container:
        typed = [each for each in (first, second) if each.dtype]
        wrapped = max(typed, key=lambda each: len(each.container), default=UNKNOWN)
        return TensorType(wrapped.dtype, container=wrapped.container)
    joined = join(first, second).replace(dtype=first.dtype or second.dtype)
    if joined.container or joined.shape is None:
        return joined

    def size(pair: tuple[Dim, Dim]) -> Dim:
        if None in pair:
            return None
        if pair[0] == pair[1]:
            return pair[0]
        if (chosen := as_dim(select(predicate, *pair))) is not None:
            return chosen
        if pair not in sizes:
            sizes[pair] = ctx.fresh()
        return sizes[pair]

    return joined.replace(shape=tuple(map(size, zip(first.shape or (), second.shape or (), strict=True))))


@define("Loop")
def _loop(ctx: RuleContext) -> Sequence[TensorType]:
    initial = ctx.operands[LOOP_HEAD:]
    count, values = len(initial), counted(len(initial), "carried value")
    if len(ctx.outputs) < count:
        raise ShapeError(f"Loop has {values}, but only {counted(len(ctx.outputs), 'output')}.", codes.BAD_ARITY)
    why_outputs = f"the condition, then the node's {counted(len(ctx.outputs), 'output')}"
    body = _body(
        ctx, "body", LOOP_HEAD + count, 1 + len(ctx.outputs), f"the turn, the condition and {values}", why_outputs
    )
    limit = _scalar_input(ctx, 0, "trip count")
    max_trips = maximum(limit, 0) if isinstance(limit, int | Expr) else None
    starts = _truth(_scalar_input(ctx, 1, "condition")) if ctx.has_input(1) else True
    reach = Reach.ALWAYS if starts and (not ctx.has_input(0) or at_least(max_trips, 1)) else Reach.MAYBE
    if starts is False or max_trips == 0:
        reach = Reach.NEVER

    head = _turn_and_condition(ctx, body)
    _check_placeholders(body, [*head, *initial])
    iterations = LoopState(ctx)
    carried, outcome = iterations.settle(
        initial, lambda types: ctx.run(body, [*head, *types], reach=reach), first_result=1
    )
    condition, *results = outcome.outputs
    if _types_conflict(condition, head[1]):
        message = f"The body's first output is the condition, so it must be bool, not {_show_type(condition)}."
        raise ShapeError(message, codes.TYPE_MISMATCH, _BODY)
    _check_carried(body, initial, outcome, operands=LOOP_HEAD, results=1)

    # onnxruntime heeds the body's condition even where the node has none, so only a true one proves the count.
    trips = max_trips if starts and condition.values == (1,) and not at_least(max_trips, _ENDLESS) else None
    if starts and isinstance(turn := scalar_of(head[0]), Expr):
        guard(body, AtLeast(0, max_trips), {turn: subtract(trips, 1)})
    if reach is Reach.NEVER:
        return [*initial, *(TensorType(each.dtype) for each in results[count:])]
    finals = [
        iterations.final(*each, trips, reach is Reach.ALWAYS) for each in zip(initial, carried, results, strict=False)
    ]
    length = ctx.fresh("trips") if trips is None else trips
    repeats(body, length)
    return [*finals, *(_with_axis(iterations.leaving(each), 0, length) for each in results[count:])]


def _turn_and_condition(ctx: RuleContext, body: Graph) -> list[TensorType]:
    """Gives the first two inputs of a Loop's body. Whenever the body runs, the condition is true.

    Each is a scalar or a vector of one, as the body declares. An undeclared condition has the rank that it is given.
    """
    given, declared = ctx.input(1), body.inputs[1].declared_type
    if None not in (given.rank, declared.rank) and given.rank != declared.rank:
        name = quoted("".join(body.inputs[1].outputs))
        message = (
            f"The condition {described(1, given)} must have the shape of the body's input {name}, "
            f"{show_shape(declared.shape)}, or onnxruntime refuses the model."
        )
        ctx.tolerate(mismatch(message, 1))
    ranks = body.inputs[0].declared_type.rank, given.rank if declared.rank is None else declared.rank
    turn, condition = ((1,) if rank == 1 else () for rank in ranks)
    return [TensorType("int64", turn, (ctx.fresh("turn"),)), TensorType("bool", condition, (1,))]


def _with_axis(type_: TensorType, axis: int, size: Dim, role: str | None = None) -> TensorType:
    if type_.shape is None or len(type_.shape) >= limits.RANK:
        return TensorType(type_.dtype)
    roles = type_.roles or (None,) * len(type_.shape)
    shape = (*type_.shape[:axis], size, *type_.shape[axis:])
    return TensorType(type_.dtype, shape, roles=(*roles[:axis], role, *roles[axis:]))


def _without_axis(type_: TensorType, axis: int) -> TensorType:
    if type_.shape is None:
        return TensorType(type_.dtype)
    roles = (*type_.roles[:axis], *type_.roles[axis + 1 :]) if type_.roles else None
    return TensorType(type_.dtype, (*type_.shape[:axis], *type_.shape[axis + 1 :]), roles=roles)


def _per_scan(ctx: RuleContext, name: str, count: int, noun: str) -> Sequence[int]:
    """Reads an attribute that has one entry for each scanned input or output."""
    entries: Sequence[int] = ctx.attribute(name, (0,) * count)
    if len(entries) != count:
        raise bad_attribute(name, f"has {counted(len(entries), 'value')}, but Scan has {counted(count, noun)}")
    if name.endswith("directions") and not set(entries) <= {0, 1}:
        raise bad_attribute(name, f"is {show_shape(tuple(entries))}, but each must be 0 for forward or 1 for reverse")
    return entries


def _scan_axis(axis: int, rank: int, subject: str) -> int:
    if not -rank <= axis < rank:
        raise ShapeError(f"Scan goes along axis {axis} of {subject}, which has rank {rank}.")
    return axis % rank


def _take_axis(ctx: RuleContext, types: dict[int, TensorType], axes: Sequence[int]) -> Dim:
    """Removes one axis from each of some inputs, and gives the size that those axes must share."""
    sizes: dict[int, Dim] = {}
    for (index, type_), axis in zip(list(types.items()), axes, strict=True):
        if type_.shape is not None:
            axis = _scan_axis(axis, len(type_.shape), operand(index))
            sizes[index] = type_.shape[axis]
        types[index] = _without_axis(type_, axis)
    best = min(sizes, key=lambda index: (not isinstance(sizes[index], int), sizes[index] is None), default=None)
    if best is None:
        return None
    for index, size in sizes.items():
        if not require(Equal(size, sizes[best])):
            message = (
                f"Scan steps through {operand(best)} and {operand(index)} together, but their lengths are "
                f"{show_dim(sizes[best])} and {show_dim(size)}."
            )
            raise ShapeError(message, where=Part("input", index))
    return sizes[best]


@define("Scan")
def _scan(ctx: RuleContext) -> Sequence[TensorType]:
    first = first_scan_operand(ctx.version)
    operands = {index: ctx.input(index) for index in range(first, len(ctx.inputs))}
    scanned = ctx.attribute("num_scan_inputs")
    if not 1 <= scanned <= len(operands):
        fault = f"is {scanned}, but must be from 1 to {len(operands)}, the number of inputs"
        raise bad_attribute("num_scan_inputs", fault)
    count = len(operands) - scanned
    if len(ctx.outputs) < count:
        message = f"Scan has {counted(count, 'state')}, but only {counted(len(ctx.outputs), 'output')}."
        raise ShapeError(message, codes.BAD_ARITY)
    why = f"{counted(count, 'state')} and {counted(scanned, 'scanned input')}"
    body = _body(ctx, "body", len(operands), len(ctx.outputs), why)
    stacked = len(ctx.outputs) - count
    _per_scan(ctx, "directions" if first else "scan_input_directions", scanned, "scanned input")
    _per_scan(ctx, "scan_output_directions", stacked, "scanned output")
    output_axes = _per_scan(ctx, "scan_output_axes", stacked, "scanned output")

    # In opset 8 every operand has a batch axis in front, which the body does not see.
    batch = _take_axis(ctx, operands, (0,) * len(operands)) if first else None
    slices = dict(list(operands.items())[count:])
    length = _take_axis(ctx, slices, _per_scan(ctx, "scan_input_axes", scanned, "scanned input"))
    initial = list(operands.values())[:count]
    _check_placeholders(body, [*initial, *slices.values()])
    _check_slices(ctx, body, [*initial, *slices.values()])
    iterations, reach = LoopState(ctx), Reach.NEVER if length == 0 else Reach.ALWAYS
    carried, outcome = iterations.settle(initial, lambda types: ctx.run(body, [*types, *slices.values()], reach=reach))
    _check_carried(body, initial, outcome, operands=first, results=0)
    repeats(body, multiply(batch, length) if first else length)
    if count:
        combines(length)

    results = [iterations.leaving(each) for each in carried]
    for index, (each, axis) in enumerate(zip(outcome.outputs[count:], output_axes, strict=True), count):
        place = axis if each.rank is None else _scan_axis(axis, each.rank + 1, f"its output {index + 1}")
        results.append(_with_axis(iterations.leaving(each), place, length, "sequence"))
    return [_with_axis(each, 0, batch, "batch") for each in results] if first else results


@define("SequenceMap")
def _sequence_map(ctx: RuleContext) -> Sequence[TensorType]:
    body = _body(ctx, "body", len(ctx.inputs), len(ctx.outputs), "one for each input of the node")
    inputs = ctx.operands
    arguments = [each.replace(container=(), items=None) for each in inputs]
    _check_placeholders(body, arguments)
    items = inputs[0].items
    for index, other in enumerate(inputs):
        if items is not None and other.items is not None and len(other.items) != len(items):
            message = f"{operand(0)} has {counted(len(items), 'member')}, but {operand(index)} has {len(other.items)}."
            raise ShapeError(message, where=Part("input", index))
    reach = Reach.MAYBE
    if items is not None:
        reach = Reach.ALWAYS if items else Reach.NEVER
    repeats(body, inputs[0].length)
    members = map(LoopState(ctx).members, ctx.run(body, arguments, reach=reach).outputs)
    return [
        each.replace(container=("seq",), values=None, items=items and (each,) * len(items), length=inputs[0].length)
        for each in members
    ]
