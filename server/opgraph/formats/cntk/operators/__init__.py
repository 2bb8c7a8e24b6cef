"""CNTK's primitive operators, a module for each family. A rule gives the static shape; the driver adds the rest.

Inputs and axes are in the Python API's order. An operator has the one input `x` and the one result `output`, unless its
definition names others.
"""

from __future__ import annotations

from opgraph.operators.table import OperatorTable

OPERATORS = OperatorTable(__name__)
define = OPERATORS.define
