"""Batching rules for operators that gather or scatter by indices."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from opgraph.formats.onnx.rewrite.batching.mending import BatchPlace, Mender
from opgraph.formats.onnx.rewrite.batching.rearranging import reshapes
from opgraph.formats.onnx.rewrite.batching.steps import Choice, Rules, Step
from opgraph.formats.onnx.rewrite.sizes import CannotMendError
from opgraph.graph.dimensions import floor_divide
from opgraph.text.names import quoted

_DATA, _INDICES, _UPDATES = range(3)

RULES = Rules()


@RULES.of("Gather")
def _gather(step: Step) -> Iterator[Choice]:
    axis, rank = step.axis(0), len(step.shape(_INDICES))
    for other in step.other_axes(axis):
        yield from step.along({_DATA: other}, other if other < axis else other + rank - 1)
    for other in range(rank):
        yield from step.along({_INDICES: other}, axis + other)
    # Exporters index several axes at once by flattening them. With one row for each sample, it picks a sample instead.
    if BatchPlace(axis) in step.places.get(_DATA, ()) and step.shape()[axis] != step.samples:
        for other, operands in _index_axes(step, rank):
            mend = partial(_mend_offsets, step, rank, other)
            yield Choice({_DATA: BatchPlace(axis), **operands}, [BatchPlace(axis + other)], mend)
        # The indices may have been flattened too.
        if step.samples == 1 and BatchPlace(0) in step.places.get(_INDICES, ()) and step.shape(_INDICES)[0] != 1:
            places = {_DATA: BatchPlace(axis), _INDICES: BatchPlace(0)}
            yield Choice(places, [BatchPlace(axis)], partial(_mend_flattened_offsets, step))
    # A loop over a batch of 1 takes its sample out. If anything else reads the batch, that sample is singled out.
    is_unrolled = rank == 0 and step.shape()[axis] == step.samples == 1 and step.first_readers == {"Gather"}
    if is_unrolled and step.places == {_DATA: [BatchPlace(axis)]} and step.ctx.input(_INDICES).values:
        yield from reshapes(step, BatchPlace(axis))


def _index_axes(step: Step, rank: int) -> Iterator[tuple[int, dict[int, BatchPlace]]]:
    """Yields each axis of the indices that may count the samples, with their place if they hold samples themselves."""
    for axis, size in enumerate(step.shape(_INDICES)[:rank]):
        if size == step.samples and _INDICES not in step.places:
            yield axis, {}
        # With more samples, only constant indices show that each sample reads its own elements.
        elif size == step.samples == 1 and BatchPlace(axis) in step.places[_INDICES]:
            yield axis, {_INDICES: BatchPlace(axis)}


def _sample_numbers(indices: NDArray[Any], axis: int) -> NDArray[np.int64]:
    return np.arange(indices.shape[axis]).reshape([-1 if each == axis else 1 for each in range(indices.ndim)])


def _mend_flattened_offsets(step: Step, mender: Mender) -> None:
    batch, node, shape = mender.batch, mender.node, step.shape(_INDICES)
    merged, apart = batch.shape(shape, BatchPlace(0)), (batch.symbol, *shape)
    node.input[_INDICES] = batch.reshaped(node.input[_INDICES], merged, apart)
    _mend_offsets(step, len(apart), 0, mender)
    node.input[_INDICES] = batch.reshaped(node.input[_INDICES], apart, merged)


def _mend_offsets(step: Step, rank: int, axis: int, mender: Mender) -> None:
    """Adds to each index where its sample starts. The indices have this rank, and the batch on this axis."""
    batch, writer, shape = mender.batch, mender.batch.writer, step.shape(_INDICES)
    name, rows = mender.node.input[_INDICES], floor_divide(step.shape()[step.axis(0)], batch.samples)
    if batch.samples > 1:
        indices = batch.constant(name, shape)
        if not isinstance(rows, int):
            raise CannotMendError(f"{quoted(name)} is constant, but the size that it indexes is not")
        own = indices - _sample_numbers(indices, axis) * rows
        if ((own < 0) | (own >= rows)).any():
            raise CannotMendError(f"{quoted(name)} has the indices of other samples")
        name = batch.one_sample(name, own.astype(np.int64), BatchPlace(axis))
    elif step.ctx.input(_INDICES).dtype != "int64":
        name = writer.add("Cast", name, to=TensorProto.INT64)
    values = step.ctx.input(_INDICES).values
    if batch.samples == 1 and not (values and all(isinstance(each, int) and each >= 0 for each in values)):
        # A negative index counts from the end of its own sample.
        name = writer.add("Mod", name, batch.sizes.size(rows))
    offsets = writer.add("Mul", batch.sample_numbers(rank, axis), batch.sizes.size(rows))
    mender.node.input[_INDICES] = writer.add("Add", name, offsets)


@RULES.of("GatherElements Scatter ScatterElements")
def _by_element(step: Step) -> Iterator[Choice]:
    return step.along_each(step.other_axes(step.axis(0)), step.given)


@RULES.of("OneHot")
def _one_hot(step: Step) -> Iterator[Choice]:
    added = step.ctx.integer("axis", -1) % len(step.result_shape())
    for axis in step.other_axes():
        yield from step.along({0: axis}, axis if axis < added else axis + 1)


@RULES.of("GatherND")
def _gather_nd(step: Step) -> Iterator[Choice]:
    shared, rank, depth = step.ctx.integer("batch_dims", 0), *_rank_and_depth(step)
    yield from step.along_each(range(shared), (_DATA, _INDICES))
    for axis in range(shared, rank):
        yield from step.along({_INDICES: axis}, axis)
    for axis in range(shared + depth, len(step.shape())):
        yield from step.along({_DATA: axis}, axis - shared - depth + rank)
    for place in _indexed_places(step, depth) if not shared else ():
        for axis, operands in _index_axes(step, rank):
            yield Choice({_DATA: place, **operands}, [BatchPlace(axis)], partial(_mend_coordinate, step, axis))


@RULES.of("ScatterND")
def _scatter_nd(step: Step) -> Iterator[Choice]:
    rank, depth = _rank_and_depth(step)
    for axis in range(depth, len(step.shape())):
        yield from step.along({_DATA: axis, _UPDATES: axis - depth + rank}, axis)
    for place in _indexed_places(step, depth):
        for axis, operands in _index_axes(step, rank):
            places = {_DATA: place, _UPDATES: BatchPlace(axis), **operands}
            yield Choice(places, [place], partial(_mend_coordinate, step, axis))


def _rank_and_depth(step: Step) -> tuple[int, int]:
    """Gives the number of axes along which the indices are listed, and the number of coordinates in each."""
    *listed, depth = step.shape(_INDICES)
    if not isinstance(depth, int):
        raise CannotMendError("the length of its indices is not known")
    return len(listed), depth


def _indexed_places(step: Step, depth: int) -> Iterator[BatchPlace]:
    """Yields the places at which one of several coordinates is a sample's number. A single one would pick a sample."""
    for axis in range(depth) if depth > 1 else ():
        may_hold = BatchPlace(axis) in step.places[_DATA] if _DATA in step.places else step.ctx.name == "ScatterND"
        if may_hold and step.shape()[axis] == step.samples:
            yield BatchPlace(axis)


def _mend_coordinate(step: Step, axis: int, mender: Mender) -> None:
    batch, writer, shape = mender.batch, mender.batch.writer, step.shape(_INDICES)
    name, is_sample = mender.node.input[_INDICES], np.arange(_rank_and_depth(step)[1]) == mender.operands[_DATA].axis
    if batch.samples > 1:
        indices = batch.constant(name, shape)
        if (indices[..., is_sample] != _sample_numbers(indices, axis)).any():
            raise CannotMendError(f"{quoted(name)} has the indices of other samples")
        name = batch.one_sample(name, indices * ~is_sample, BatchPlace(axis))
    else:
        name = writer.add("Mul", name, writer.constant(~is_sample, "other_coordinates"))
    own = writer.add("Mul", batch.sample_numbers(len(shape), axis), writer.constant(is_sample, "sample_coordinate"))
    mender.node.input[_INDICES] = writer.add("Add", name, own)
