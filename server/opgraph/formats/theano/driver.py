"""Shapes for the commonest operators. Whatever they leave unknown is taken from the types that the dump prints."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from opgraph.diagnostics import codes
from opgraph.formats.theano.read.labels import ELEMENTWISE, PRODUCTS, family, is_scan
from opgraph.graph.conventions import Conventions
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Application
from opgraph.shapes.axes import normal_axis
from opgraph.shapes.declarations import filled
from opgraph.shapes.elementwise import broadcast_shape
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.products import matmul
from opgraph.shapes.reductions import reduce
from opgraph.shapes.reshaping import squeeze, transpose, unsqueeze

_RANDOM = re.compile(r"RandomFunction|\w*mrg_uniform|\w+_rv|Gpu\w*Dropout\w*")
_AXES = re.compile(r"ax[ie]s=(None|-?\d{1,2}\b|[(\[][-\d, ]{0,256}[)\]])")
_ORDER = re.compile(r"\{(?:order=\[)?([\dx, ]{0,256})\]?\}")
_NUMBER = re.compile(r"-?\d+")


class TheanoRule:
    def __init__(self, conventions: Conventions) -> None:
        self._conventions = conventions

    def __call__(self, app: Application) -> Sequence[TensorType]:
        app.trusts_declared = True
        operator = app.operation.name
        name = family(operator)
        _report_randomness(app, name)
        # A dump that was cut short lists no inputs.
        if not app.inputs:
            return []
        if name in _RULES:
            # Theano's rules for mixing dtypes depend on its configuration, so only printed ones are shown.
            result = TensorType(None, _RULES[name](app).shape)
            return [result] * (len(app.node.declared) if "Composite" in operator else 1)
        # A Scan's body sees one step, and that of a Blockwise one block.
        if is_scan(operator) or name == "Blockwise" or not self._conventions.callees(app.operation):
            app.has_rule = False
            return []
        return self._call(app)

    def _call(self, app: Application) -> Sequence[TensorType]:
        for block in self._conventions.callees(app.operation):
            # A half-typed line may have been one of its outputs.
            if any(node.broken for node in block.statements):
                raise UndecidedError
            arguments = [
                filled(UNKNOWN if position is None else app.input(position), placeholder.declared[0])
                for placeholder, position, _ in self._conventions.links(app.node, block)
            ]
            return app.run(block, arguments).outputs
        return []


def _report_randomness(app: Application, name: str) -> None:
    if _RANDOM.fullmatch(name):
        message = "This node draws random numbers. Results differ between runs unless the program seeds its stream."
        app.report(codes.UNSEEDED_RANDOM, message)
    elif name.startswith("GpuDnnRNN"):
        app.report(codes.UNSEEDED_RANDOM, "This node runs on cuDNN, whose recurrent kernels may differ between runs.")


def _axes(app: Application) -> list[int] | None:
    """None for all of them."""
    found = _AXES.search(app.operation.name)
    return None if found is None or found[1] == "None" else list(map(int, _NUMBER.findall(found[1])))


def _elementwise(app: Application) -> TensorType:
    return TensorType(None, broadcast_shape([app.input(i) for i in range(len(app.inputs))]))


def _product(app: Application) -> TensorType:
    """Only as far as every one of them agrees with NumPy's matmul."""
    if 0 in (app.input(0).rank, app.input(1).rank):
        raise UndecidedError
    return matmul(app.input(0), app.input(1))


def _shuffle(app: Application) -> TensorType:
    """The pattern lists the axes that stay, with x for each new one."""
    found, tensor = _ORDER.search(app.operation.name), app.input(0)
    if found is None or tensor.shape is None:
        raise UndecidedError
    words = found[1].replace(",", " ").split()
    if not all(word == "x" or word.isdigit() for word in words):
        raise UndecidedError
    return TensorType(None, tuple(1 if word == "x" else tensor.shape[normal_axis(int(word), tensor)] for word in words))


def _gemm(app: Application) -> TensorType:
    """Its operands are z, a, x, y and b, for b * z + a * dot(x, y)."""
    return TensorType(None, broadcast_shape([app.input(0), matmul(app.input(2), app.input(3), at=(2, 3))], (0, 2)))


_RULES: dict[str, Callable[[Application], TensorType]] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(PRODUCTS, _product),
    **dict.fromkeys(("DimShuffle", "InplaceDimShuffle", "InplaceGpuDimShuffle"), _shuffle),
    **dict.fromkeys(("Sum", "Prod", "Max", "Min", "All", "Any"), lambda app: reduce(app.input(0), _axes(app))),
    **dict.fromkeys(
        ("Softmax", "SoftmaxWithBias", "LogSoftmax", "DeepCopyOp", "ViewOp", "Rebroadcast", "Unbroadcast", "Assert"),
        lambda app: app.input(0),
    ),
    **dict.fromkeys(("SetSubtensor", "IncSubtensor", "AdvancedIncSubtensor"), lambda app: app.input(0)),
    **dict.fromkeys(("ScalarFromTensor", "TensorFromScalar", "Shape_i"), lambda app: TensorType(None, ())),
    "ExpandDims": lambda app: unsqueeze(app.input(0), _axes(app) or []),
    "DropDims": lambda app: squeeze(app.input(0), _axes(app)),
    "Squeeze": lambda app: squeeze(app.input(0), _axes(app)),
    "Transpose": lambda app: transpose(app.input(0), _axes(app)),
    "Gemm": _gemm,
    "Shape": lambda app: TensorType(None, (app.input(0).rank,)),
    "MakeVector": lambda app: TensorType(None, (len(app.inputs),)),
}
