"""Matrix products."""

from __future__ import annotations

from opgraph.formats.onnx.operators.reading import Results, operands, opset
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule
from opgraph.operators.fixed_axes import report_fixed_batches, report_fixed_features
from opgraph.shapes import products
from opgraph.shapes.axes import require_rank, same_size, with_rank
from opgraph.shapes.elementwise import require_broadcastable_to
from opgraph.shapes.errors import UndecidedError

_GEMM_TAKES_ANY_RANK = 29


def multiplied(app: Application, dtype: str | None = None, at: tuple[int, int] = (0, 1)) -> TensorType:
    """The product of two inputs, transposed if the node says so."""
    left, right = app.input(at[0]), app.input(at[1])
    transposed = bool(app.attribute("transA")), bool(app.attribute("transB"))
    result = products.matmul(left, right, transposed, at)
    if left.shape and right.shape:
        i, j = products.inner_axes(left, right, transposed)
        report_fixed_features(app, left.shape[i], right.shape[j], *at)
        report_fixed_batches(app, at)
    return result.replace(dtype=dtype) if dtype else result


def gemm(app: Application, dtype: str | None = None, at: tuple[int, int, int] = (0, 1, 2)) -> Results:
    left, right = app.input(at[0]), app.input(at[1])
    rows, columns = None, with_rank(right, 2, at[1])[0 if app.attribute("transB") else 1]
    if opset(app) < _GEMM_TAKES_ANY_RANK and left.rank != 1:
        rows = with_rank(left, 2, at[0])[1 if app.attribute("transA") else 0]
    result = multiplied(app, dtype, at[:2])
    if result.shape is None and opset(app) < _GEMM_TAKES_ANY_RANK:
        result = TensorType(result.dtype, (rows, columns))
    if result.rank == 1 and opset(app) < _GEMM_TAKES_ANY_RANK:
        # onnxruntime takes a vector as one row, where its own inference has not refused it.
        return [TensorType(result.dtype)]
    if app.attribute("beta") != 0:
        require_broadcastable_to(app.input(at[2]), at[2], result.shape, "the product's shape")
    return [result]


def _einsum(app: Application) -> Results:
    equation = app.attribute("equation")
    if not isinstance(equation, str):
        raise UndecidedError
    return [products.einsum(equation, operands(app))]


def _determinant(app: Application) -> Results:
    tensor = app.input(0)
    require_rank(tensor, 2)
    same_size(tensor, -2, tensor, -1, (0, 0))
    return [TensorType(tensor.dtype, tensor.shape and tensor.shape[:-2])]


RULES: dict[str, Rule] = {
    "Det": _determinant,
    "Einsum": _einsum,
    "Gemm": gemm,
    "MatMul": lambda app: [multiplied(app)],
    "MatMulInteger": lambda app: [multiplied(app, "int32")],
    "QLinearMatMul": lambda app: [multiplied(app, at=(0, 3)).replace(dtype=app.input(7).dtype)],
}
