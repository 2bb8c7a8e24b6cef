"""Operators that ONNX defines by a function: onnxruntime puts the body in place of a node that has no kernel.

Whether a body then loads differs with the release, the opset and the types, so the table has what was tried.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

TYPED_BY_RESULT = ("BlackmanWindow", "HammingWindow", "HannWindow")
"""Their input is only a size, so their bodies are tried in each type of the result."""
_LOSSES = ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")


def variant(name: str, attributes: Mapping[str, object], inputs: Sequence[object]) -> str:
    """Names the form of a node, for the operators whose body has other operators in it from one form to the next."""
    if name == "Gelu":
        return str(attributes.get("approximate", "none"))
    if name == "Clip":
        return "bounded" if any(inputs[1:]) else "unbounded"
    if name in _LOSSES:
        words = [str(attributes.get("reduction", "mean"))]
        if "ignore_index" in attributes:
            words.append("ignoring")
        if any(inputs[2:]):
            words.append("weighted")
        return " ".join(words)
    return ""
