"""Counting the multiply-adds of a node. The formats share these formulas, and name them in `define(cost=...)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from opgraph.graph.dimensions import Dim, add, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import more_specific
from opgraph.shapes.products import einsum_multiply_adds, inner_axes
from opgraph.shapes.tensors import element_count

Cost: TypeAlias = Callable[[RuleContext, TensorType], Dim]
"""Given a node and its first result, it counts the multiply-adds, without biases. Like a rule, it may give up."""


def uncountable(ctx: RuleContext, result: TensorType) -> Dim:
    """This is for an operator whose multiply-adds do not follow from its operands' shapes."""
    return None


def product_cost(left: int = 0, right: int = 1, transposes: tuple[str, str] = ("", "")) -> Cost:
    """Counts a matrix product of two inputs. `transposes` are the attributes that say whether each is transposed."""

    def cost(ctx: RuleContext, result: TensorType) -> Dim:
        first, second = ctx.input(left), ctx.input(right)
        transposed = bool(ctx.attribute(transposes[0])), bool(ctx.attribute(transposes[1]))
        i, j = inner_axes(first, second, transposed)
        inner = more_specific(first.shape[i] if first.shape else None, second.shape[j] if second.shape else None)
        return multiply(element_count(result), inner)

    return cost


def weighted_cost(weight: int, axes: slice, image: int | None = None) -> Cost:
    """Counts an operator in which each element of the result meets these axes of a weight, as in a convolution.

    In a transposed convolution, it is each element of the input `image` that does.
    """

    def cost(ctx: RuleContext, result: TensorType) -> Dim:
        return multiply(element_count(result if image is None else ctx.input(image)), *ctx.shape(weight)[axes])

    return cost


def recurrent_cost(sequence: int, *weights: int) -> Cost:
    """Counts a layer that applies all of its weights to each vector along the last axis of an input."""

    def cost(ctx: RuleContext, result: TensorType) -> Dim:
        return multiply(*ctx.shape(sequence)[:-1], add(*(element_count(ctx.input(at)) for at in weights)))

    return cost


def einsum_cost(attribute: str) -> Cost:
    """Counts an Einstein summation whose equation is in this attribute."""

    def cost(ctx: RuleContext, result: TensorType) -> Dim:
        return None if result.shape is None else einsum_multiply_adds(ctx.attribute(attribute), ctx.operands)

    return cost
