"""Shape rules of ONNX's operators, by family. Each is thin: it reads the node, and calls `shapes.arithmetic`.

A standard operator's signature has been checked before its rule runs. A runtime's own operator has no schema, so its
rule may meet any inputs and attributes. Operators without a rule are left to onnx's inference.
"""

from __future__ import annotations

from opgraph.formats.onnx.operators import (
    assembling,
    attention,
    creation,
    elementwise,
    indexing,
    microsoft,
    microsoft_attention,
    microsoft_blocked,
    normalisation,
    products,
    recurrent,
    reductions,
    resampling,
    reshaping,
    sequences,
    signals,
    windows,
)
from opgraph.operators.context import Rule

_STANDARD_FAMILIES = (
    assembling,
    attention,
    creation,
    elementwise,
    indexing,
    normalisation,
    products,
    recurrent,
    reductions,
    resampling,
    reshaping,
    sequences,
    signals,
    windows,
)
RULES: dict[str, dict[str, Rule]] = {
    "": {name: rule for family in _STANDARD_FAMILIES for name, rule in family.RULES.items()},
    "com.microsoft": microsoft.RULES | microsoft_attention.RULES,
    "com.microsoft.nchwc": microsoft_blocked.RULES,
}


def rule_for(domain: str, name: str, version: int) -> Rule | None:
    # Before opset 7, operands were lined up by attributes that later runtimes never implemented.
    if domain == "" and version < 7 and name in elementwise.ONCE_ALIGNED_BY_ATTRIBUTE:
        return elementwise.aligned_by_attribute
    return RULES.get(domain, {}).get(name)
