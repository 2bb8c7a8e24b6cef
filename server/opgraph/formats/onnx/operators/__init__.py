"""ONNX's operators, a module for each family. A rule is thin: it reads the node, and calls `shapes`.

A rule runs after its node has been checked against the schema. That is onnxruntime's if the opset has no such operator.
Standard operators without a rule are left to onnx's inference.
"""

from __future__ import annotations

from opgraph.operators.table import OperatorTable

# Most models need only the first few of these modules.
_COMMON = (
    "elementwise products reshaping creation normalisation reductions indexing assembling windows "
    "quantized resampling recurrent control_flow attention sequences signals"
)
OPERATORS = OperatorTable(__name__, _COMMON.split())
define = OPERATORS.define

CLASSICAL = "ai.onnx.ml"
TRAINING = "ai.onnx.preview.training"
MICROSOFT = "com.microsoft"
MICROSOFT_BLOCKED = "com.microsoft.nchwc"
