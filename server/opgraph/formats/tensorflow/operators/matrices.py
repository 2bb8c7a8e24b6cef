"""Linear algebra on the last two axes, and Fourier transforms."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators.site import Rules, Site, known, shaped
from opgraph.graph.dimensions import Dim, add, floor_divide, minimum, subtract
from opgraph.graph.types import Shape, TensorType
from opgraph.shapes.axes import require_rank
from opgraph.shapes.elementwise import broadcast_shape
from opgraph.shapes.tensors import ints_of

rule = Rules()


def _matrices(site: Site) -> tuple[Shape, Dim, Dim]:
    """The leading axes of input 0, its rows and its columns."""
    require_rank(site[0], 2)
    shape = known(site[0].shape)
    return shape[:-2], shape[-2], shape[-1]


def _offset(site: Site) -> int | None:
    """Which diagonal is meant; None for a band of several."""
    offsets = ints_of(site[1]) if len(site.inputs) > 1 else (0,)
    return offsets[0] if offsets and len(set(offsets)) == 1 else None


@rule("Diag")
def diagonal_tensor(site: Site) -> TensorType:
    return shaped(*known(site[0].shape) * 2)


@rule("MatrixDiag MatrixDiagV2 MatrixDiagV3")
def diagonal_matrices(site: Site) -> TensorType:
    require_rank(site[0], 1)
    *batch, length = known(site[0].shape)
    offset = _offset(site)
    rows, columns = (-1, -1) if site.name == "MatrixDiag" else map(site.number, (2, 3))
    if offset is None or (rows == -1) != (columns == -1):
        return site.as_declared()
    return shaped(*batch, *([add(length, abs(offset))] * 2 if rows == -1 else (site.size(2), site.size(3))))


@rule("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def diagonals(site: Site) -> TensorType:
    batch, rows, columns = _matrices(site)
    offset = _offset(site)
    if offset is None:
        return site.as_declared()
    return shaped(*batch, minimum(add(rows, min(offset, 0)), subtract(columns, max(offset, 0))))


@rule("MatrixSolve MatrixTriangularSolve")
def solution(site: Site) -> TensorType:
    return shaped(*known(broadcast_shape(site.inputs, spared=2)), *known(site[1].shape)[-2:])


@rule("MatrixDeterminant LogMatrixDeterminant")
def determinant(site: Site) -> list[TensorType]:
    return [shaped(*_matrices(site)[0])] * 2


@rule("Qr")
def qr_factors(site: Site) -> list[TensorType]:
    batch, rows, columns = _matrices(site)
    inner = rows if site.attribute("full_matrices") else minimum(rows, columns)
    return [shaped(*batch, rows, inner), shaped(*batch, inner, columns)]


@rule("Svd")
def singular_values(site: Site) -> list[TensorType]:
    batch, rows, columns = _matrices(site)
    count, is_full = minimum(rows, columns), site.attribute("full_matrices")
    vectors = [shaped(*batch, size, size if is_full else count) for size in (rows, columns)]
    return [shaped(*batch, count), *(vectors if site.attribute("compute_uv") else ())]


@rule("SelfAdjointEigV2 Eig")
def eigenvalues(site: Site) -> list[TensorType]:
    batch, rows, columns = _matrices(site)
    return [shaped(*batch, rows), *([shaped(*batch, rows, columns)] if site.attribute("compute_v") else ())]


@rule("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D")
def real_transform(site: Site) -> TensorType:
    rank = int(site.name[-2]) if site.name.endswith("D") else 1
    require_rank(site[0], rank)
    *lengths, last = site.sizes(1, rank)
    last = last if site.name.startswith("I") else add(floor_divide(last, 2), 1)
    return shaped(*known(site[0].shape)[:-rank], *lengths, last)
