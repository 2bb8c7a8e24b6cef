"""Attributes that take one of a few values. ONNX's schemas list those only in prose."""

from __future__ import annotations

from opgraph.formats.onnx.operators import OPERATORS
from opgraph.operators.schema import Schema
from opgraph.operators.table import Choices, one_of

ELEMENT_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype")
_ON_ANY_OPERATOR = {
    "auto_pad": one_of("NOTSET SAME_UPPER SAME_LOWER VALID"),
    "round_mode": one_of("up down nearest", enforced=False),
    "post_transform": one_of("NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT", enforced=False),
    "kernel_type": one_of("LINEAR POLY RBF SIGMOID", enforced=False),
    "aggregate_function": one_of("AVERAGE SUM MIN MAX", enforced=False),
}


def choices_of(schema: Schema, attribute: str) -> Choices | None:
    """Gives None if the attribute takes any value of its kind."""
    if attribute not in schema.attributes or schema.attributes[attribute].kind != "string":
        return None
    return OPERATORS.find(schema.name, schema.domain).choices.get(attribute) or _ON_ANY_OPERATOR.get(attribute)
