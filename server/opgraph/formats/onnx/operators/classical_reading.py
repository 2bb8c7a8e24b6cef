"""Reading the nodes of classical machine learning, which keep their parameters in long attributes."""

from __future__ import annotations

from typing import Any, NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, operand
from opgraph.graph.dimensions import Dim, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.errors import ShapeError, UndecidedError, bad_attribute, known
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed


class Labels(NamedTuple):
    """The labels of a classifier's classes."""

    attribute: str
    dtype: str
    classes: int


def list_of(ctx: RuleContext, name: str) -> tuple[Any, ...]:
    """Gives a list attribute. Runtimes do not tell an absent list from an empty one."""
    return ctx.attribute(name) or ()


def length_of(ctx: RuleContext, name: str) -> int:
    """Counts the values of an attribute that is a list or a tensor."""
    value = ctx.attribute(name) or ()
    length = multiply(*known(value.shape)) if isinstance(value, TensorType) else len(value)
    if not isinstance(length, int):
        raise UndecidedError
    return length


def missing(ctx: RuleContext, *names: str, reason: str = "") -> ShapeError:
    """Gives the error for a node that needs one of these attributes, though its schema calls them optional."""
    needed = " ".join(filter(None, [listed([*map(quoted, names)]), reason]))
    return ShapeError(f"{ctx.name} needs {needed}.", codes.BAD_ATTRIBUTE)


def given_length(ctx: RuleContext, name: str) -> int:
    """Counts the values of an attribute that must have some."""
    if length := length_of(ctx, name):
        return length
    raise missing(ctx, name)


def one_given(ctx: RuleContext, *names: str) -> str:
    """Gives the name of the one that has values, among attributes that exclude each other."""
    given = [name for name in names if length_of(ctx, name)]
    if not given:
        raise missing(ctx, *names)
    if len(given) > 1:
        raise bad_attribute(given[1], f"cannot be given together with {quoted(given[0])}")
    return given[0]


def wrong_length(ctx: RuleContext, name: str, needed: int, reason: str) -> ShapeError:
    """Gives the error for a list's length. `reason` ends the message, as in "for 3 classes"."""
    if length := length_of(ctx, name):
        return bad_attribute(name, f"has {counted(length, 'value')}, but needs {needed:,} {reason}")
    return missing(ctx, name, reason=f"with {counted(needed, 'value')} {reason}")


def require_length(ctx: RuleContext, name: str, needed: int, reason: str) -> None:
    """Checks a list's length. Some runtimes ignore values that are left over, so those are only a warning."""
    length = length_of(ctx, name)
    if length != needed:
        with ctx.tolerated(length > needed):
            raise wrong_length(ctx, name, needed, reason)


def labels_of(ctx: RuleContext, integers: str) -> Labels:
    """Reads the class labels, which are strings or else are in the attribute `integers`."""
    for name, dtype in (("classlabels_strings", "string"), (integers, "int64")):
        if classes := length_of(ctx, name):
            return Labels(name, dtype, classes)
    raise missing(ctx, integers, "classlabels_strings")


def samples_of(ctx: RuleContext) -> tuple[Dim, Dim]:
    """Gives the input's numbers of samples and of features. A vector is one sample."""
    tensor = ctx.input(0)
    if tensor.shape is None:
        return None, None
    if len(tensor.shape) not in (1, 2):
        raise mismatch(f"{described(0, tensor)} has rank {tensor.rank}, but {ctx.name} takes [samples, features].", 0)
    return (1, *tensor.shape)[-2], tensor.shape[-1]


def require_dtype(ctx: RuleContext, dtype: str | None, attribute: str) -> None:
    """Checks that the input has the element type that goes with an attribute."""
    given = ctx.input(0).dtype
    if given and dtype and given != dtype:
        message = f"{operand(0)} is {given}, but {quoted(attribute)} is for {dtype}."
        raise ShapeError(message, codes.TYPE_MISMATCH, Part("input", 0))
