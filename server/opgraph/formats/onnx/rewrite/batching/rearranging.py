"""Batching rules for operators that move elements: reshapes, transposes, joins, cuts and repeats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from onnx import TensorProto

from opgraph.formats.onnx.operators.reading import attribute_or_input
from opgraph.formats.onnx.rewrite.batching.mending import BatchPlace, Mender, replaced
from opgraph.formats.onnx.rewrite.batching.steps import Choice, Freedom, Rules, Step
from opgraph.formats.onnx.rewrite.sizes import CannotMendError, is_right_target
from opgraph.graph.dimensions import Dim, add, floor_divide, modulo, multiply
from opgraph.graph.types import Shape
from opgraph.shapes.indexing import END
from opgraph.shapes.tensors import dims_of

RULES = Rules()


def _quotient(whole: Dim, part: Dim) -> Dim:
    """Gives None unless the division is exact at all sizes."""
    return floor_divide(whole, part) if part and modulo(whole, part) == 0 else None


@RULES.of("Transpose")
def _transpose(step: Step) -> Iterator[Choice]:
    rank = len(step.shape())
    for position, axis in enumerate(step.ctx.integers("perm") or reversed(range(rank))):
        yield from step.along({0: axis % rank}, position)


@RULES.of("Unsqueeze")
def _unsqueeze(step: Step) -> Iterator[Choice]:
    rank = len(step.result_shape())
    added = {axis % rank for axis in step.listed("axes", 1) or ()}
    for axis, position in enumerate(sorted(set(range(rank)) - added)):
        yield from step.along({0: axis}, position)
    # Code for one sample squeezes the batch away, and puts it back at the end.
    for place in step.places.get(0, ()) if step.freedom >= Freedom.PERMUTATIONS else ():
        if step.shape()[place.axis] != step.samples:
            yield from reshapes(step, place)


@RULES.of("Squeeze")
def _squeeze(step: Step) -> Iterator[Choice]:
    shape, listed = step.shape(), step.listed("axes", 1)
    dropped = [axis % len(shape) for axis in listed or ()] or [axis for axis, size in enumerate(shape) if size == 1]
    kept = step.other_axes(*dropped)
    for place in step.places.get(0, ()):
        if place.axis in kept:
            # Without axes, it would drop a batch of 1 too.
            result = place._replace(axis=kept.index(place.axis))
            yield Choice({0: place}, [result], None if listed else partial(_mend_reshape, step))
        else:
            yield from reshapes(step, place)


@RULES.of("Flatten")
def _flatten(step: Step) -> Iterator[Choice]:
    shape, axis = step.shape(), step.ctx.integer("axis", 1)
    for place in step.places[0]:
        start = 0 if place.axis < len(shape[:axis]) else len(shape[:axis])
        yield Choice(
            {0: place},
            [BatchPlace(int(place.axis >= len(shape[:axis])), multiply(*shape[start : place.axis], place.outer))],
        )
        if step.freedom is Freedom.ANY:
            yield from reshapes(step, place)


@RULES.of("Reshape")
def _reshape(step: Step) -> Iterator[Choice]:
    for place in step.places[0] if step.places.keys() == {0} else ():
        yield from reshapes(step, place)


def reshapes(step: Step, place: BatchPlace) -> Iterator[Choice]:
    """The batch keeps the number of elements before it. Several axes may fit that, if the batch is 1."""
    before, after = step.shape(), step.result_shape()
    leading = place.elements_before(before)
    if leading is None or None in after:
        raise CannotMendError("one of its sizes is not known")
    outers = [_quotient(leading, multiply(*after[:axis])) for axis in range(len(after))]
    fitting = [
        BatchPlace(axis, outer)
        for axis, outer in enumerate(outers)
        if _quotient(after[axis], multiply(outer, step.samples)) is not None
    ]
    alone = [each for each in fitting if after[each.axis] == step.samples]
    merged = sorted(set(fitting) - set(alone), key=lambda each: (each.outer != 1, each.axis))
    results = [*alone, *merged] if step.freedom is Freedom.ANY or not alone else alone
    yield from (Choice({0: place}, [result], partial(_mend_reshape, step)) for result in results)

    for axis in _moves(step) if step.samples == 1 else ():
        other = BatchPlace(axis).elements_before(after)
        if other != leading and (_quotient(leading, other) is not None or _quotient(other, leading) is not None):
            yield Choice({0: place}, [BatchPlace(axis)], partial(_mend_moving_reshape, step))


def _moves(step: Step) -> list[int]:
    """Gives the axes of the result at whose start a Transpose may have put the batch."""
    before, after = step.shape(), step.result_shape()
    old, new = ([size for size in shape if size != 1] for shape in (before, after))
    ones = [axis for axis, size in enumerate(after) if size == 1]
    if step.freedom is Freedom.ANY or (step.freedom is Freedom.SPLITS and len(new) > len(old) > 1):
        return [*ones, *(axis for axis in range(len(after)) if axis not in ones)]
    is_permutation = old == new and len(before) == len(after) and before != after
    if is_permutation and step.freedom >= Freedom.PERMUTATIONS:
        return ones
    return [0] if step.freedom is Freedom.SPLITS and 0 in ones else []


def _mend_reshape(step: Step, mender: Mender) -> None:
    batch, ctx = mender.batch, step.ctx
    before, after = batch.shape(step.shape(), mender.operands[0]), batch.shape(step.result_shape(), mender.results[0])
    target = dims_of(ctx.input(1)) if ctx.name == "Reshape" else None
    if not is_right_target(target, before, after, not ctx.attribute("allowzero")):
        batch.sizes.retarget(mender.node, before, after)


def _mend_moving_reshape(step: Step, mender: Mender) -> None:
    """Puts back the Transpose that takes the batch past other axes."""
    batch, source, result = mender.batch, mender.operands[0], mender.results[0]
    old, new = source.elements_before(step.shape()), result.elements_before(step.result_shape())
    total = multiply(*step.shape())
    parts: Shape
    if (passed := _quotient(new, old)) is not None:
        parts = old, batch.symbol, passed, floor_divide(total, new)
    else:
        parts = new, floor_divide(old, new), batch.symbol, floor_divide(total, old)
    split = batch.reshaped(mender.node.input[0], batch.shape(step.shape(), source), parts)
    mender.node.input[0] = batch.writer.add("Transpose", split, perm=[0, 2, 1, 3])
    swapped = parts[0], parts[2], parts[1], parts[3]
    batch.sizes.retarget(mender.node, swapped, batch.shape(step.result_shape(), result))


@RULES.of("Expand")
def _expand(step: Step) -> Iterator[Choice]:
    shape, result = step.shape(), step.result_shape()
    added = len(result) - len(shape)

    def mend(mender: Mender) -> None:
        target, from_end = dims_of(step.ctx.input(1)), mender.results[0].axis - len(result)
        if target is None or (-from_end <= len(target) and target[from_end] != 1):
            if None in result:
                raise CannotMendError("one of its sizes is not known")
            pairs = zip((*[1] * added, *shape), result, strict=True)
            mender.set_sizes(1, [1 if old == new else new for old, new in pairs])

    for axis, size in enumerate(shape):
        if size == result[axis + added]:
            yield from step.along({0: axis}, axis + added, mend)


@RULES.of("Tile")
def _tile(step: Step) -> Iterator[Choice]:
    for place in step.places[0] if step.places.keys() == {0} else ():
        times = _quotient(step.result_shape()[place.axis], step.shape()[place.axis])
        if times is not None:
            yield Choice({0: place}, [place._replace(outer=multiply(place.outer, times))])


@RULES.of("Pad")
def _pad(step: Step) -> Iterator[Choice]:
    rank = len(step.shape())
    axes = [axis % rank for axis in step.listed("axes", 3) or range(rank)]
    pads = attribute_or_input(step.ctx, "pads", 1) or (None,) * 2 * len(axes)
    padded = [axis for position, axis in enumerate(axes) if pads[position :: len(axes)] != (0, 0)]
    return step.along_each(step.other_axes(*padded))


@RULES.of("Concat")
def _concat(step: Step) -> Iterator[Choice]:
    axis, first = step.axis(0), min(step.places)
    yield from step.along_each(step.other_axes(axis), step.given)
    # Whole batches may be joined one after another, and are cut apart again later.
    for place in step.places[first] if len(step.places) == len(step.given) else ():
        block = _quotient(step.shape(first)[axis], place.outer)
        outers = [_quotient(step.shape(index)[axis], block) for index in step.given]
        if place.axis == axis and None not in outers:
            operands = {index: BatchPlace(axis, outer) for index, outer in zip(step.given, outers, strict=True)}
            yield Choice(operands, [BatchPlace(axis, add(*outers))])


@RULES.of(microsoft="QLinearConcat")
def _quantized_concat(step: Step) -> Iterator[Choice]:
    # Each tensor comes with a scale and a zero point, and those of the result come first.
    rank = len(step.result_shape())
    joined = step.ctx.integer("axis", 0) % rank
    return step.along_each([axis for axis in range(rank) if axis != joined], step.given[2::3])


@RULES.of("Split")
def _split(step: Step) -> Iterator[Choice]:
    axis = step.axis(0)
    yield from step.along_each(step.other_axes(axis))
    sizes = [step.result_shape(port)[axis] for port in range(len(step.message.output))]

    def mend(mender: Mender) -> None:
        if step.ctx.has_input(1) or "split" in step.ctx.operation.by_name or len(set(sizes)) > 1:
            mender.set_sizes(1, list(map(mender.batch.scaled, sizes)))

    for place in step.places[0] if step.places.keys() == {0} else ():
        outers = [_quotient(size, _quotient(step.shape()[axis], place.outer)) for size in sizes]
        if place.axis == axis and all(outers):
            yield Choice({0: place}, [BatchPlace(axis, outer) for outer in outers], mend)


@RULES.of("SplitToSequence")
def _split_to_sequence(step: Step) -> Iterator[Choice]:
    cut, keeps = step.axis(0), step.ctx.has_input(1) or step.ctx.integer("keepdims", 1)
    for axis in step.other_axes(cut):
        yield from step.along({0: axis}, axis if keeps or axis < cut else axis - 1)


@RULES.of("Slice")
def _slice(step: Step) -> Iterator[Choice]:
    ctx, shape = step.ctx, step.shape()
    starts, ends = attribute_or_input(ctx, "starts", 1), attribute_or_input(ctx, "ends", 2)
    if starts is None or ends is None:
        raise CannotMendError("its bounds are not known")
    axes = [axis % len(shape) for axis in step.listed("axes", 3) or range(len(starts))]
    yield from step.along_each(step.other_axes(*axes))
    strides = step.listed("steps", 4) or [1] * len(axes)
    for place in step.places[0] if step.places.keys() == {0} else ():
        if place.axis in axes and strides[position := axes.index(place.axis)] == 1:
            yield from _cut_into_batches(step, place, starts, ends, position)


def _cut_into_batches(
    step: Step, place: BatchPlace, starts: Sequence[Dim], ends: Sequence[Dim], position: int
) -> Iterator[Choice]:
    """A slice along the batch's axis must take whole batches."""
    size, start, end = step.shape()[place.axis], starts[position], ends[position]
    block = _quotient(size, place.outer)
    outer = _quotient(step.result_shape()[place.axis], block)
    if not (outer and isinstance(size, int) and isinstance(start, int) and isinstance(end, int)):
        return
    # A converter may list every axis with its size, but by itself such a slice may as well pick the first samples.
    if place.outer == 1 and (start != 0 or (len(starts) == 1 and end < END)):
        return
    first, last, _ = slice(start, end).indices(size)

    def set_bound(mender: Mender, index: int, bounds: Sequence[Dim], bound: Dim) -> None:
        mender.set_sizes(index, replaced(bounds, position, bound))
        if step.ctx.input(index).dtype == "int32":
            mender.node.input[index] = mender.batch.writer.add("Cast", mender.node.input[index], to=TensorProto.INT32)

    def mend(mender: Mender) -> None:
        if start != 0:
            set_bound(mender, 1, starts, mender.batch.scaled(first))
        if end < END:
            set_bound(mender, 2, ends, END if last == size else mender.batch.scaled(last))

    if _quotient(first, block) is not None:
        yield Choice({0: place}, [place._replace(outer=outer)], mend)
