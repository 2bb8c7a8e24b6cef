"""Shape rules, by each operator's main name."""

from opgraph.formats.mxnet.operators import (
    assembling,
    control_flow,
    detection,
    elementwise,
    indexing,
    layers,
    products,
    recurrent,
    reductions,
    reshaping,
    sources,
    windows,
)

_MODULES = (
    assembling, control_flow, detection, elementwise, indexing, layers, products, recurrent, reductions, reshaping,
    sources, windows,
)  # fmt: skip
RULES = {name: rule for module in _MODULES for name, rule in module.rule.table.items()}
