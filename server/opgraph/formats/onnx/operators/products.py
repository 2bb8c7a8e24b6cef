"""Matrix products."""

from __future__ import annotations

from itertools import pairwise

from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.reading import opset
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import einsum_cost, product_cost
from opgraph.operators.fixed_axes import report_fixed_batches, report_fixed_features
from opgraph.shapes import products
from opgraph.shapes.axes import described, mismatch, require_rank, same_size
from opgraph.shapes.elementwise import require_broadcastable_to
from opgraph.shapes.errors import UndecidedError

_GEMM_TAKES_ANY_RANK = 29
TRANSPOSES = ("transA", "transB")


def matrix_product(ctx: RuleContext, dtype: str | None = None, at: tuple[int, int] = (0, 1)) -> TensorType:
    """Gives the matrix product of two inputs, which are transposed first if the node says so."""
    left, right = ctx.input(at[0]), ctx.input(at[1])
    transposed = bool(ctx.attribute("transA")), bool(ctx.attribute("transB"))
    result = products.matmul(left, right, transposed, at)
    if left.shape and right.shape:
        i, j = products.inner_axes(left, right, transposed)
        report_fixed_features(ctx, left.shape[i], right.shape[j], *at)
        report_fixed_batches(ctx, at)
    return result.replace(dtype=dtype) if dtype else result


@define("Gemm", cost=product_cost(transposes=TRANSPOSES))
def gemm(ctx: RuleContext, dtype: str | None = None, at: tuple[int, int, int] = (0, 1, 2)) -> Results:
    rows, columns = None, ctx.with_rank(at[1], 2)[0 if ctx.attribute("transB") else 1]
    if opset(ctx) < _GEMM_TAKES_ANY_RANK and ctx.input(at[0]).rank != 1:
        rows = ctx.with_rank(at[0], 2)[1 if ctx.attribute("transA") else 0]
    result = matrix_product(ctx, dtype, at[:2])
    if result.shape is None and opset(ctx) < _GEMM_TAKES_ANY_RANK:
        result = TensorType(result.dtype, (rows, columns))
    if result.rank == 1 and opset(ctx) < _GEMM_TAKES_ANY_RANK:
        # onnxruntime takes a vector as one row, where its own inference has not refused it.
        with ctx.tolerated():
            ctx.with_rank(at[0], 2)
        return [TensorType(result.dtype)]
    if ctx.attribute("beta") != 0:
        bias = ctx.input(at[2])
        require_broadcastable_to(bias, at[2], result.shape, "the product's shape")
        if result.rank is not None and (bias.rank or 0) > result.rank:
            raise mismatch(f"The bias {described(at[2], bias)} has more axes than the product.", at[2])
    return [result]


@define("Einsum", cost=einsum_cost("equation"))
def _einsum(ctx: RuleContext) -> Results:
    equation = ctx.attribute("equation")
    if not isinstance(equation, str):
        raise UndecidedError
    result = products.einsum(equation, ctx.operands)
    with ctx.tolerated():
        _check_ellipses(ctx, equation)
    return [result]


def _check_ellipses(ctx: RuleContext, equation: str) -> None:
    """Unlike in NumPy, every ellipsis must stand for equally many axes."""
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    counts = [
        (index, tensor.rank - len(term.replace("...", "")))
        for index, (term, tensor) in enumerate(zip(terms, ctx.operands, strict=True))
        if "..." in term and tensor.rank is not None
    ]
    for (first, expected), (second, count) in pairwise(counts):
        if count != expected:
            raise mismatch(
                f"'...' stands for {expected} of the axes of {described(first, ctx.input(first))}, but for {count} "
                f"of {described(second, ctx.input(second))}. The numbers must be equal.",
                second,
            )


@define("Det")
def _determinant(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    require_rank(tensor, 2)
    same_size(tensor, -2, tensor, -1, (0, 0))
    return [TensorType(tensor.dtype, tensor.shape and tensor.shape[:-2])]


define("MatMul", matrix_product, cost=product_cost())
