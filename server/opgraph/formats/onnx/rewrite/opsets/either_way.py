"""The changes whose step is the same in both directions."""

from __future__ import annotations

from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.rewrite.opsets.steps import Steps
from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter
from opgraph.graph.dimensions import add

EITHER_WAY = Steps()


@EITHER_WAY.at(10, "Dropout")
def _mask(rewriter: NodeRewriter) -> None:
    """The mask became boolean. A node whose mask is read has been refused for its type."""
    del rewriter.node.output[1:]


@EITHER_WAY.at(12, "Dropout")
def _mask_outside_training(rewriter: NodeRewriter) -> None:
    if rewriter.is_read(1):
        raise CannotRewriteError("its mask is read, which has no defined value before opset 12")


@EITHER_WAY.at(14, "BatchNormalization")
def _statistics(rewriter: NodeRewriter) -> None:
    if any(rewriter.original.output[1:]) or rewriter.attribute("training_mode"):
        raise CannotRewriteError("it is in training mode, whose outputs changed in opset 14")


@EITHER_WAY.at(22, "MaxPool AveragePool")
def _last_window(rewriter: NodeRewriter) -> None:
    """From opset 22, a window that would start in the padding at the end is left out."""
    if not rewriter.attribute("ceil_mode") or rewriter.attribute("auto_pad", "NOTSET").startswith("SAME"):
        return
    kernel = rewriter.attribute("kernel_shape")
    rank = len(kernel)
    pads, strides = rewriter.attribute("pads", [0] * 2 * rank), rewriter.attribute("strides", [1] * rank)
    sizes = (rewriter.type(0).shape or (None,) * (rank + 2))[2:]
    for axis, dilation in enumerate(rewriter.attribute("dilations", [1] * rank)):
        size, stride, span = sizes[axis], strides[axis], (kernel[axis] - 1) * dilation + 1
        # An unknown size may be the one at which the last window overhangs most.
        overhang = (span - size - pads[axis] - pads[rank + axis]) % stride if isinstance(size, int) else stride - 1
        if overhang + pads[rank + axis] >= span:
            raise CannotRewriteError("with ceil_mode, opset 22 changed whether its last window counts")


@EITHER_WAY.at(24, "Cast CastLike")
def _saturated_infinity(rewriter: NodeRewriter) -> None:
    if rewriter.operator == "Cast":
        element = BY_NUMBER.get(rewriter.attribute("to"))
        dtype = element.dtype if element else None
    else:
        dtype = rewriter.type(1).dtype
    if dtype and dtype.endswith("fnuz") and rewriter.attribute("saturate", 1):
        raise CannotRewriteError(f"opset 24 changed what infinity becomes in {dtype}")


def mask_covers_keys(rewriter: NodeRewriter) -> bool:
    """Tells whether an Attention's mask is known to have a column for each key, those of the past included."""
    mask, keys = rewriter.type(3).shape, [rewriter.type(index).shape for index in (1, 4) if rewriter.input(index)]
    if not mask or mask[-1] is None:
        return False
    return mask[-1] == add(*(shape[-2] if shape else None for shape in keys))
