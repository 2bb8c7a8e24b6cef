"""ONNX's operators, a module for each family. A rule is thin: it reads the node, and calls `shapes`.

A rule runs after its node has been checked against the schema. An operator that only a runtime has at the node's opset
has no schema, so its rule may meet any inputs and attributes. Operators without a rule are left to onnx's inference.
"""

from __future__ import annotations

from opgraph.operators.table import OperatorTable

OPERATORS = OperatorTable(__name__)
define = OPERATORS.define

CLASSICAL = "ai.onnx.ml"
TRAINING = "ai.onnx.preview.training"
MICROSOFT = "com.microsoft"
MICROSOFT_BLOCKED = "com.microsoft.nchwc"
