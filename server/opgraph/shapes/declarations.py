"""Compares the types that a file declares with those that inference proves."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Problem
from opgraph.graph.dimensions import Dim, symbols_of
from opgraph.graph.types import UNKNOWN, TensorType, show_shape


def filled(known: TensorType, filler: TensorType | None) -> TensorType:
    """Gives `known`, with its unknown parts taken from `filler`."""
    if filler is None or filler is known:
        return known
    if known is UNKNOWN:
        return filler
    shape = filler.shape if known.shape is None else known.shape
    if known.shape is not None and filler.shape is not None and len(known.shape) == len(filler.shape):
        shape = tuple(other if dim is None else dim for dim, other in zip(known.shape, filler.shape, strict=True))
    axes = filler.dynamic_axes if known.dynamic_axes is None else known.dynamic_axes
    return known.replace(dtype=known.dtype or filler.dtype, shape=shape, dynamic_axes=axes)


def contradiction(subject: str, declared: TensorType, inferred: TensorType, *, shapes: bool = True) -> Problem | None:
    if declared.dtype and inferred.dtype and _element(declared) != _element(inferred):
        message = f"{subject} is declared as {declared}, but is computed as {inferred}."
        return Problem(codes.TYPE_MISMATCH, message, DECLARED)
    if not shapes or declared.shape is None or inferred.shape is None:
        return None
    if len(declared.shape) != len(inferred.shape):
        difference = f"rank {len(inferred.shape)}, not {len(declared.shape)}"
    else:
        axis = next(
            (i for i, pair in enumerate(zip(declared.shape, inferred.shape, strict=True)) if _differ(*pair)), -1
        )
        if axis < 0:
            return None
        difference = f"they differ on axis {axis}"
    message = (
        f"{subject} is declared with shape {show_shape(declared.shape)}, "
        f"but is computed with shape {show_shape(inferred.shape)}: {difference}."
    )
    return Problem(codes.DECLARED_SHAPE_MISMATCH, message, DECLARED)


def _element(type_: TensorType) -> tuple[str | None, bool]:
    return type_.dtype, "seq" in type_.container


def _differ(declared: Dim, inferred: Dim) -> bool:
    """A declared name may stand for anything, but a declared number cannot follow a dynamic axis."""
    if not isinstance(declared, int) or inferred is None:
        return False
    if isinstance(inferred, int):
        return declared != inferred
    return inferred in symbols_of(inferred) and inferred.origin == "named"
