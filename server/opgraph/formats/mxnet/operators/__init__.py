"""MXNet's operators under their main names, a module for each family.

MXNet infers in both directions: a weight's shape follows from the data's, and an unknown size from what reads it.
"""

from __future__ import annotations

from opgraph.operators.table import OperatorTable

OPERATORS = OperatorTable(__name__)
define = OPERATORS.define
