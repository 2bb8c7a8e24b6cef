"""Shape rules. Whatever they leave unknown is taken from the types that the dump prints."""

from __future__ import annotations

import re

from opgraph.formats.theano.operators import define
from opgraph.formats.theano.read.labels import ELEMENTWISE, PRODUCTS
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import product_cost
from opgraph.shapes.axes import normal_axis
from opgraph.shapes.elementwise import broadcast_shape
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.products import matmul
from opgraph.shapes.reductions import reduce
from opgraph.shapes.reshaping import squeeze, transpose, unsqueeze

_AXES = re.compile(r"ax[ie]s=(None|-?\d{1,2}\b|[(\[][-\d, ]{0,256}[)\]])")
_ORDER = re.compile(r"\{(?:order=\[)?([\dx, ]{0,256})\]?\}")
_NUMBER = re.compile(r"-?\d+")


def _axes(ctx: RuleContext) -> list[int] | None:
    """Gives the axes in the operator's name, or None for all axes."""
    found = _AXES.search(ctx.operation.name)
    return None if found is None or found[1] == "None" else list(map(int, _NUMBER.findall(found[1])))


@define(" ".join(ELEMENTWISE))
def _elementwise(ctx: RuleContext) -> TensorType:
    return TensorType(None, broadcast_shape(ctx.operands))


@define(" ".join(PRODUCTS), cost=product_cost())
def _product(ctx: RuleContext) -> TensorType:
    """Infers only the cases in which all of these operators agree with NumPy's matmul."""
    if 0 in (ctx.input(0).rank, ctx.input(1).rank):
        raise UndecidedError
    return matmul(ctx.input(0), ctx.input(1))


@define("DimShuffle InplaceDimShuffle InplaceGpuDimShuffle")
def _shuffle(ctx: RuleContext) -> TensorType:
    """The pattern lists the axes that stay, with x for each new one."""
    found, tensor = _ORDER.search(ctx.operation.name), ctx.input(0)
    if found is None or tensor.shape is None:
        raise UndecidedError
    words = found[1].replace(",", " ").split()
    if not all(word == "x" or word.isdigit() for word in words):
        raise UndecidedError
    return TensorType(None, tuple(1 if word == "x" else tensor.shape[normal_axis(int(word), tensor)] for word in words))


@define("Gemm", cost=product_cost(2, 3))
def _gemm(ctx: RuleContext) -> TensorType:
    """Its operands are z, a, x, y and b, for b * z + a * dot(x, y)."""
    return TensorType(None, broadcast_shape([ctx.input(0), matmul(ctx.input(2), ctx.input(3), at=(2, 3))], (0, 2)))


define("Sum Prod Max Min All Any", lambda ctx: reduce(ctx.input(0), _axes(ctx)))
define("Softmax SoftmaxWithBias LogSoftmax DeepCopyOp ViewOp Rebroadcast Unbroadcast Assert", lambda ctx: ctx.input(0))
define("SetSubtensor IncSubtensor AdvancedIncSubtensor", lambda ctx: ctx.input(0))
define("ScalarFromTensor TensorFromScalar Shape_i", lambda ctx: TensorType(None, ()))
define("ExpandDims", lambda ctx: unsqueeze(ctx.input(0), _axes(ctx) or []))
define("DropDims Squeeze", lambda ctx: squeeze(ctx.input(0), _axes(ctx)))
define("Transpose", lambda ctx: transpose(ctx.input(0), _axes(ctx)))
define("Shape", lambda ctx: TensorType(None, (ctx.input(0).rank,)))
define("MakeVector", lambda ctx: TensorType(None, (len(ctx.inputs),)))
