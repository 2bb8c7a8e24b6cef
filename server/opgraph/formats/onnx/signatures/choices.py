"""Attributes that take one of a few values. Schemas list those only in prose, so they are tabled here."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.schemas import Schema
from opgraph.graph.operations import Attribute
from opgraph.text.names import quoted
from opgraph.text.wording import listed

_FOR_EVER = 2**63


class Choices(NamedTuple):
    values: dict[str, range]
    """The opsets in which each is valid."""
    enforced: bool
    """Whether onnxruntime refuses every other value."""


def _choices(words: str, *, enforced: bool = True) -> Choices:
    """Each word is `value`, `value:since` or `value:since:until`."""
    values = {}
    for word in words.split():
        value, *opsets = word.split(":")
        since, until = [*map(int, opsets), *(0, _FOR_EVER)[len(opsets) :]]
        values[value] = range(since, until)
    return Choices(values, enforced)


_DIRECTION = _choices("forward reverse bidirectional")
_GELU = _choices("none tanh")
_BLOCK_ORDER = _choices("DCR CRD")
_SCATTER = _choices("none add mul max:18 min:18 mean:29", enforced=False)
_LOSS = _choices("none sum mean", enforced=False)
_ON_ANY_OPERATOR = {
    "auto_pad": _choices("NOTSET SAME_UPPER SAME_LOWER VALID"),
    "round_mode": _choices("up down nearest", enforced=False),
    "post_transform": _choices("NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT", enforced=False),
    "kernel_type": _choices("LINEAR POLY RBF SIGMOID", enforced=False),
    "aggregate_function": _choices("AVERAGE SUM MIN MAX", enforced=False),
}
_BY_OPERATOR = {
    ("BitShift", "direction"): _choices("LEFT RIGHT"),
    ("CastMap", "cast_to"): _choices("TO_FLOAT TO_STRING TO_INT64"),
    ("CastMap", "map_form"): _choices("DENSE SPARSE"),
    ("CausalConvWithState", "activation"): _choices("none silu swish"),
    ("DepthToSpace", "mode"): _BLOCK_ORDER,
    ("GeGLU", "approximate"): _GELU,
    ("Gelu", "approximate"): _GELU,
    ("GridSample", "mode"): _choices("linear:20 nearest cubic:20 bilinear:0:20 bicubic:0:20"),
    ("GridSample", "padding_mode"): _choices("zeros border reflection"),
    ("GRU", "direction"): _DIRECTION,
    ("ImageDecoder", "pixel_format"): _choices("RGB BGR Grayscale"),
    ("LinearAttention", "update_rule"): _choices("linear gated delta gated_delta"),
    ("LSTM", "direction"): _DIRECTION,
    ("Momentum", "mode"): _choices("standard nesterov"),
    ("NegativeLogLikelihoodLoss", "reduction"): _LOSS,
    ("Normalizer", "norm"): _choices("MAX L1 L2"),
    ("Pad", "mode"): _choices("constant reflect edge wrap:19"),
    ("Resize", "coordinate_transformation_mode"): _choices(
        "half_pixel half_pixel_symmetric:19 pytorch_half_pixel align_corners asymmetric tf_crop_and_resize "
        "tf_half_pixel_for_nn:0:13"
    ),
    ("Resize", "keep_aspect_ratio_policy"): _choices("stretch not_larger not_smaller"),
    ("Resize", "mode"): _choices("nearest linear cubic:11"),
    ("Resize", "nearest_mode"): _choices("round_prefer_floor round_prefer_ceil floor ceil", enforced=False),
    ("RNN", "direction"): _DIRECTION,
    ("RoiAlign", "coordinate_transformation_mode"): _choices("half_pixel output_half_pixel", enforced=False),
    ("RoiAlign", "mode"): _choices("avg max", enforced=False),
    ("ScatterElements", "reduction"): _SCATTER,
    ("ScatterND", "reduction"): _SCATTER,
    ("SoftmaxCrossEntropyLoss", "reduction"): _LOSS,
    ("SpaceToDepth", "mode"): _BLOCK_ORDER,
    ("StringNormalizer", "case_change_action"): _choices("LOWER UPPER NONE"),
    ("TensorScatter", "mode"): _choices("linear circular"),
    ("TfIdfVectorizer", "mode"): _choices("TF IDF TFIDF"),
    ("Upsample", "mode"): _choices("nearest linear:7 bilinear:0:7", enforced=False),
}
ELEMENT_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype")


def choices_for(schema: Schema, attribute: str, version: int) -> list[str]:
    """Empty if the attribute takes any value of its kind."""
    choices = _find(schema, attribute)
    return [value for value, opsets in choices.values.items() if version in opsets] if choices else []


def _find(schema: Schema, attribute: str) -> Choices | None:
    if schema.attributes.get(attribute) != "string":
        return None
    return _BY_OPERATOR.get((schema.name, attribute)) or _ON_ANY_OPERATOR.get(attribute)


def choice_problem(schema: Schema, version: int, attribute: Attribute) -> Problem | None:
    name, value = attribute.name, attribute.value
    where = Part("attribute", name)
    if name in ELEMENT_TYPE_ATTRIBUTES and isinstance(value, int) and value not in BY_NUMBER:
        message = f"{quoted(name)} of {schema.name} is {value}, which is no element type: 1 is float32, 7 is int64."
        return Problem(codes.BAD_ATTRIBUTE, message, where)
    choices = _find(schema, name)
    if choices is None or not isinstance(value, str) or version in choices.values.get(value, ()):
        return None
    valid = listed([*map(quoted, choices_for(schema, name, version))])
    message = f"{quoted(name)} of {schema.name} must be {valid}, not {quoted(value)}."
    if (opsets := choices.values.get(value)) is not None:
        when = f"from opset {opsets.start}" if version < opsets.start else f"below opset {opsets.stop}"
        message += f" That is valid only {when}."
    # Runtimes take an empty auto_pad as the default, and seldom tell one opset's values from another's.
    refused = choices.enforced and opsets is None and (value or name != "auto_pad")
    return Problem(codes.BAD_ATTRIBUTE, message, where, None if refused else Severity.WARNING)
