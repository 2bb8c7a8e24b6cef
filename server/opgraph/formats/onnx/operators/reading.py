"""Reading a node's attributes and constant inputs, whichever form its opset gives them."""

from __future__ import annotations

from collections.abc import Sequence
from sys import maxsize

from opgraph.diagnostics import codes
from opgraph.formats.onnx.dtypes import BY_KEYWORD, BY_NUMBER
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import resized
from opgraph.shapes.tensors import dims_of


def opset(ctx: RuleContext) -> int:
    """Gives the opset of the default domain, whatever the node's own domain is."""
    return ctx.imports.get("", maxsize)


def element_type(ctx: RuleContext, name: str, default: str | None = None) -> str | None:
    """Gives the dtype that an attribute names, by number or, at opset 1, by keyword."""
    value = ctx.attribute(name)
    if not value:
        return default
    found = BY_KEYWORD.get(value.lower()) if isinstance(value, str) else BY_NUMBER.get(value)
    return found.dtype if found else None


def is_given(ctx: RuleContext, name: str, index: int) -> bool:
    return ctx.has_input(index) or name in ctx.operation.by_name


def attribute_or_input(ctx: RuleContext, name: str, index: int) -> tuple[Dim, ...] | None:
    """Reads a list that is an attribute in early opsets and an input in later ones.

    It gives None if the list is omitted or its length is unknown.
    """
    return dims_of(ctx.input(index)) if ctx.has_input(index) else ctx.integers(name)


def numbers(dims: Sequence[Dim] | None) -> list[int] | None:
    """Gives the sizes if all of them are known numbers, or else None."""
    known = [dim for dim in dims or () if isinstance(dim, int)]
    return known if dims is not None and len(known) == len(dims) else None


def sized_by_data(
    ctx: RuleContext, result: TensorType, *controls: int, axes: Sequence[int] | None = None
) -> TensorType:
    """Gives a symbol to each size that is unknown because the values of the inputs `controls` come at run time."""
    if not result.shape or None not in result.shape:
        return result
    # Where the first input is itself unknown, as after a fault, nothing shows that the data is the cause.
    if (first := ctx.input(0).shape) is None or None in first:
        return result
    given = [ctx.input(index) for index in controls if ctx.has_input(index)]
    are_constant = all(control.values is not None and None not in control.values for control in given)
    if are_constant or any(control.shape is None for control in given):
        return result
    unknown = [axis for axis, size in enumerate(result.shape) if size is None and (axes is None or axis in axes)]
    return resized(result, {axis: ctx.fresh() for axis in unknown})


def report_unseeded(ctx: RuleContext, subject: str) -> None:
    """Reports a node whose operator takes a seed, if it has none."""
    if ctx.signature.schema and "seed" in ctx.signature.schema.attributes and "seed" not in ctx.operation.by_name:
        message = f"{subject} has no seed, so its results will differ between runs. Give it a 'seed' attribute."
        ctx.report(codes.UNSEEDED_RANDOM, message)
