"""The operators that onnxruntime's optimiser writes for images whose channels are padded to blocks."""

from __future__ import annotations

from opgraph.formats.onnx.operators import windows
from opgraph.formats.onnx.operators.microsoft import fused_convolution, is_channels_last
from opgraph.formats.onnx.operators.reading import Results, integers, positive
from opgraph.operators.context import Application, Rule
from opgraph.shapes.assembling import tile
from opgraph.shapes.tensors import like
from opgraph.shapes.windows import image, image_parts


def _reorder_input(app: Application) -> Results:
    """The size of a block depends on the processor, so the padded channel count is unknown."""
    batch, _, sizes = image_parts(app.input(0), 2, is_channels_last(app))
    return [image(app.input(0).dtype, batch, None, sizes)]


def _reorder_output(app: Application) -> Results:
    batch, _, sizes = image_parts(app.input(0), 2)
    return [image(app.input(0).dtype, batch, positive(app, "channels"), sizes, is_channels_last(app))]


RULES: dict[str, Rule] = {
    **{name: windows.RULES[name] for name in ("AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool")},
    "Conv": fused_convolution,
    "ReorderInput": _reorder_input,
    "ReorderOutput": _reorder_output,
    "Upsample": lambda app: [like(tile(app.input(0), integers(app, "scales")))],
}
