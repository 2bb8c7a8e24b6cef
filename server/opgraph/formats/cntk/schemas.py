"""The schemas of CNTK's primitive operators, which their definitions give in short."""

from __future__ import annotations

from functools import cache

from opgraph.formats.cntk.opcodes import NAMES
from opgraph.formats.cntk.operators import OPERATORS
from opgraph.operators.schema import Schema, parse_parameters


@cache
def schema_named(name: str) -> Schema | None:
    if name not in NAMES:
        return None
    operator = OPERATORS.find(name)
    inputs, outputs = parse_parameters(operator.inputs or "x"), parse_parameters(operator.outputs or "output")
    # CNTK stores more attributes than it reads, so each rule checks those that it needs.
    return Schema(name, inputs, outputs, accepts_any_attribute=True)
