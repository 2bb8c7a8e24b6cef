"""Linear algebra on the last two axes, and Fourier transforms."""

from __future__ import annotations

from functools import partial

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import number_in, shaped, size_in, sizes_in
from opgraph.graph.dimensions import Dim, add, floor_divide, minimum, subtract
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import require_rank
from opgraph.shapes.elementwise import broadcast_shape
from opgraph.shapes.errors import known
from opgraph.shapes.tensors import ints_of


def _matrices(ctx: RuleContext) -> tuple[Shape, Dim, Dim]:
    """Gives the leading axes of input 0, its rows and its columns."""
    require_rank(ctx.input(0), 2)
    shape = ctx.shape(0)
    return shape[:-2], shape[-2], shape[-1]


def _offset(ctx: RuleContext) -> int | None:
    """Gives the offset of the diagonal, or None for a band of several."""
    offsets = ints_of(ctx.input(1)) if len(ctx.inputs) > 1 else (0,)
    return offsets[0] if offsets and len(set(offsets)) == 1 else None


@define("Diag")
def diagonal_tensor(ctx: RuleContext) -> TensorType:
    return shaped(*ctx.shape(0) * 2)


@define("MatrixDiag MatrixDiagV2 MatrixDiagV3")
def diagonal_matrices(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 1)
    *batch, length = ctx.shape(0)
    offset = _offset(ctx)
    rows, columns = (-1, -1) if ctx.name == "MatrixDiag" else map(partial(number_in, ctx), (2, 3))
    if offset is None or (rows == -1) != (columns == -1):
        return ctx.as_declared()
    if rows == -1:
        side = add(length, abs(offset))
        return shaped(*batch, side, side)
    return shaped(*batch, size_in(ctx, 2), size_in(ctx, 3))


@define("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def diagonals(ctx: RuleContext) -> TensorType:
    batch, rows, columns = _matrices(ctx)
    offset = _offset(ctx)
    if offset is None:
        return ctx.as_declared()
    return shaped(*batch, minimum(add(rows, min(offset, 0)), subtract(columns, max(offset, 0))))


@define("MatrixSolve MatrixTriangularSolve")
def solution(ctx: RuleContext) -> TensorType:
    return shaped(*known(broadcast_shape(ctx.operands, core_axes=2)), *ctx.shape(1)[-2:])


@define("MatrixDeterminant LogMatrixDeterminant")
def determinant(ctx: RuleContext) -> list[TensorType]:
    return [shaped(*_matrices(ctx)[0])] * 2


@define("Qr")
def qr_factors(ctx: RuleContext) -> list[TensorType]:
    batch, rows, columns = _matrices(ctx)
    inner = rows if ctx.attribute("full_matrices") else minimum(rows, columns)
    return [shaped(*batch, rows, inner), shaped(*batch, inner, columns)]


@define("Svd")
def singular_values(ctx: RuleContext) -> list[TensorType]:
    batch, rows, columns = _matrices(ctx)
    count, is_full = minimum(rows, columns), ctx.attribute("full_matrices")
    vectors = [shaped(*batch, size, size if is_full else count) for size in (rows, columns)]
    return [shaped(*batch, count), *(vectors if ctx.attribute("compute_uv") else ())]


@define("SelfAdjointEigV2 Eig")
def eigenvalues(ctx: RuleContext) -> list[TensorType]:
    batch, rows, columns = _matrices(ctx)
    return [shaped(*batch, rows), *([shaped(*batch, rows, columns)] if ctx.attribute("compute_v") else ())]


@define("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D")
def real_transform(ctx: RuleContext) -> TensorType:
    rank = int(ctx.name[-2]) if ctx.name.endswith("D") else 1
    require_rank(ctx.input(0), rank)
    *lengths, last = sizes_in(ctx, 1, rank)
    last = last if ctx.name.startswith("I") else add(floor_divide(last, 2), 1)
    return shaped(*ctx.shape(0)[:-rank], *lengths, last)
