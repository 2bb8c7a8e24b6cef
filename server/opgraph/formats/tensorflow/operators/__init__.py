"""Shape rules by operator name. A rule gives shapes and small values; the signature supplies the dtypes."""

from opgraph.formats.tensorflow.operators import (
    convolutions,
    elementwise,
    flow,
    images,
    indexing,
    layers,
    layout,
    lists,
    matrices,
    reductions,
    sources,
    sparse,
    state,
)
from opgraph.formats.tensorflow.operators.site import ShapeRule

_MODULES = (
    convolutions, elementwise, flow, images, indexing, layers, layout, lists, matrices, reductions, sources, sparse,
    state,
)  # fmt: skip
RULES: dict[str, ShapeRule] = {name: rule for module in _MODULES for name, rule in module.rule.table.items()}
