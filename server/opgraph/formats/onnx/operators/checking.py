"""What many operators require of their lesser inputs and their attributes.

A fault is an error if both onnxruntime's kernel and onnx's reference refuse it. If either runs it, it is tolerated.
"""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import operand
from opgraph.graph.dimensions import Dim, show_dim
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.errors import ShapeError, bad_attribute, known
from opgraph.shapes.progressions import extremes
from opgraph.shapes.requirements import AtLeast, Equal, require
from opgraph.shapes.tensors import as_dim
from opgraph.text.names import quoted
from opgraph.text.wording import listed


def require_one_element(ctx: RuleContext, at: int, meaning: str) -> None:
    """Checks an input that gives one number. `meaning` names it in the message."""
    tensor = ctx.input(at)
    if not require(*(Equal(size, 1) for size in tensor.shape or ())):
        raise mismatch(f"The {meaning} {described(at, tensor)} must have one element.", at)


def require_scalar(ctx: RuleContext, at: int, meaning: str, *, or_vector: bool = False) -> None:
    """Checks an input that must have no axes or, with `or_vector`, at most one. Kernels only count its elements."""
    require_one_element(ctx, at, meaning)
    tensor = ctx.input(at)
    if tensor.rank and not (or_vector and tensor.rank == 1):
        ctx.tolerate(mismatch(f"The {meaning} {described(at, tensor)} must be a scalar.", at))


def require_vector(ctx: RuleContext, at: int, meaning: str) -> None:
    """Checks an input that is a list of numbers. Some runtimes take a scalar as a list of one."""
    tensor = ctx.input(at)
    if tensor.rank not in (None, 1):
        with ctx.tolerated(when=tensor.rank == 0):
            raise mismatch(f"The {meaning} {described(at, tensor)} must be a vector.", at)


def require_between(ctx: RuleContext, at: int, meaning: str, least: Dim, most: Dim = None) -> None:
    """Checks the known elements of an input against inclusive bounds."""
    for value in map(as_dim, extremes(ctx.input(at))):
        if not require(AtLeast(value, least), AtLeast(most, value)):
            allowed = f"at least {show_dim(least)}" if most is None else f"from {show_dim(least)} to {show_dim(most)}"
            raise mismatch(f"The {meaning} in {operand(at)} must be {allowed}, not {show_dim(value)}.", at)


def require_together(ctx: RuleContext, *positions: int) -> None:
    """Checks optional inputs that must be given all together, or not at all."""
    if len({ctx.has_input(at) for at in positions}) > 1:
        names = listed([quoted(known(ctx.signature.inputs)[at].name) for at in positions], "and")
        raise ShapeError(f"{ctx.name} takes {names} together, or not at all.", codes.BAD_ARITY)


def check_fraction(ctx: RuleContext, at: int, meaning: str, *, or_one: bool) -> None:
    """Warns of an input that lies outside [0, 1) or, with `or_one`, outside [0, 1]."""
    for value in ctx.input(at).values or ():
        if isinstance(value, int | float) and not (0 <= value < 1 or (or_one and value == 1)):
            allowed = "from 0 to 1" if or_one else "at least 0 and below 1"
            ctx.tolerate(mismatch(f"The {meaning} {operand(at)} must be {allowed}, not {value:g}.", at))


def check_flags(ctx: RuleContext, *names: str) -> None:
    """Warns of attributes that must be 0 or 1, where runtimes differ on any other number."""
    for name in names:
        if (value := ctx.signature.attributes.get(name, 0)) not in (0, 1):
            ctx.tolerate(bad_attribute(name, f"must be 0 or 1, not {value}"))


def check_not_empty(ctx: RuleContext, *names: str) -> None:
    """Warns of lists that are given but empty. Kernels take them as left out, but onnx's inference refuses them."""
    for name in names:
        if ctx.signature.attributes.get(name) == ():
            ctx.tolerate(bad_attribute(name, "is empty. Leave it out"))
