"""TensorFlow's operators, a module for each family. A rule gives shapes and values; the signature gives dtypes."""

from __future__ import annotations

from opgraph.operators.table import OperatorTable

OPERATORS = OperatorTable(__name__)
define = OPERATORS.define

OPENCV = "opencv"
"""This is the domain of the operators that only OpenCV has."""
