"""The operators that onnxruntime's optimiser writes for images whose channels are padded to blocks."""

from __future__ import annotations

from opgraph.formats.onnx.operators import MICROSOFT_BLOCKED, define, windows
from opgraph.formats.onnx.operators.microsoft import fused_convolution, is_channels_last
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import weighted_cost
from opgraph.shapes.assembling import tile
from opgraph.shapes.tensors import like
from opgraph.shapes.windows import image, image_parts


@define("ReorderInput", domain=MICROSOFT_BLOCKED)
def _reorder_input(ctx: RuleContext) -> Results:
    """The size of a block depends on the processor, so the padded channel count is unknown."""
    batch, _, sizes = image_parts(ctx.input(0), 2, is_channels_last(ctx))
    return [image(ctx.input(0).dtype, batch, None, sizes)]


@define("ReorderOutput", domain=MICROSOFT_BLOCKED)
def _reorder_output(ctx: RuleContext) -> Results:
    batch, _, sizes = image_parts(ctx.input(0), 2)
    return [image(ctx.input(0).dtype, batch, ctx.positive("channels"), sizes, is_channels_last(ctx))]


define("AveragePool MaxPool", windows.pool, domain=MICROSOFT_BLOCKED)
define("GlobalAveragePool GlobalMaxPool", windows.global_pool, domain=MICROSOFT_BLOCKED)
define("Conv", fused_convolution, domain=MICROSOFT_BLOCKED, cost=weighted_cost(1, windows.FILTER))
define("Upsample", lambda ctx: like(tile(ctx.input(0), ctx.integers("scales"))), domain=MICROSOFT_BLOCKED)
