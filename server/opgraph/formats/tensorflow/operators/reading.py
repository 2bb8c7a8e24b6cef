"""Reads a node's constant inputs, which hold most of what other formats keep in attributes."""

from __future__ import annotations

from opgraph.graph.dimensions import Dim
from opgraph.graph.types import Element, Shape, TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.requirements import Equal, require
from opgraph.shapes.tensors import as_dim, dims_of, scalar_of, tensor_of

SCALAR = TensorType(None, ())


def shaped(*sizes: Dim) -> TensorType:
    return tensor_of(None, sizes)


def input_named(ctx: RuleContext, name: str) -> int:
    """Gives the index of the input that has this name in the signature."""
    return [parameter.name for parameter in ctx.signature.inputs or ()].index(name)


def channels_last(ctx: RuleContext) -> bool:
    layout: str = ctx.attribute("data_format", "NHWC")
    if "VECT" in layout:
        raise UndecidedError
    return not layout.startswith(("NC", "CHANNELS_FIRST"))


def element_in(ctx: RuleContext, index: int) -> Element:
    """Reads an input that must have only one element."""
    if not require(*(Equal(size, 1) for size in ctx.input(index).shape or ())):
        ctx.with_rank(index, 0)
    return scalar_of(ctx.input(index))


def size_in(ctx: RuleContext, index: int) -> Dim:
    return as_dim(element_in(ctx, index))


def number_in(ctx: RuleContext, index: int) -> int | None:
    size = size_in(ctx, index)
    return size if isinstance(size, int) else None


def sizes_in(ctx: RuleContext, index: int, count: int) -> Shape:
    """Reads an input that holds `count` sizes."""
    sizes = dims_of(ctx.input(index))
    return sizes if sizes is not None and len(sizes) == count else (None,) * count


def list_in(ctx: RuleContext, index: int) -> Shape | None:
    """Reads an input that holds any number of sizes."""
    if ctx.input(index).rank:
        ctx.with_rank(index, 1)
    return dims_of(ctx.input(index))


def shape_in(ctx: RuleContext, index: int) -> Shape | None:
    """Reads an input that holds a shape, in which -1 is an unknown size, and a scalar -1 an unknown rank."""
    sizes = dims_of(ctx.input(index)) if ctx.input(index).rank == 1 else None
    if sizes is None:
        return None
    return tuple(None if size == -1 else size for size in sizes)
