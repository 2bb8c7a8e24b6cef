"""Textproto and JSON to a ModelProto and back. Left to itself, protobuf changes some numbers and refuses others."""

from __future__ import annotations

import json
import math
import re
import struct
from decimal import Decimal
from typing import Any

from google.protobuf import json_format, text_format
from onnx import ModelProto, TensorProto

from opgraph import limits
from opgraph.errors import RefusalError
from opgraph.formats.onnx.read.textual.tokens import STRING
from opgraph.formats.onnx.roundtrip.numbers import has_nan, stored_bytes
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.roundtrip.strings import model_of_bytes
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.text.names import quoted

SINGLE_QUOTED = r"'[^'\\\n]*+(?>\\.[^'\\\n]*+)*+'"
# The fields that hold floats, each with its code for `struct`.
_FLOAT_FIELDS = {"f": "f", "floats": "f", "float_data": "f", "floatData": "f", "double_data": "d", "doubleData": "d"}
_FLOAT_FIELD = re.compile(
    rf"{STRING.pattern}|{SINGLE_QUOTED}|\b({'|'.join(_FLOAT_FIELDS)})\s*+:\s*+(\[[^\]]*+|[-+\w.]++)", re.DOTALL
)
_DECIMAL = re.compile(r"[0-9.]++(?:[eE][-+]?[0-9]++)?")


def parse_textproto(text: str) -> ModelProto:
    """The text has no comments."""
    model = text_format.Parse(text, model_of_bytes()())
    for name, numbers in _FLOAT_FIELD.findall(text):
        for number in _DECIMAL.findall(numbers):
            _rounded(number, name)
    return ModelProto.FromString(model.SerializeToString())


def parse_json(text: str) -> ModelProto:
    # Fractions stay text until their field is known, since a float cannot tell 1e999 from Infinity.
    fields = json.loads(text, parse_float=_Fraction, object_pairs_hook=_json_object)
    if not isinstance(fields, dict):
        raise RefusalError("The text is not a JSON object.")
    return json_format.ParseDict(fields, ModelProto(), max_recursion_depth=limits.NESTING)


class _Fraction(str):
    """A JSON number that has a point or an exponent."""


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise RefusalError(f"The key {quoted(name)} is given twice in one object.")
        if isinstance(value, list):
            fields[name] = [_json_value(item, name) for item in value]
        else:
            fields[name] = _json_value(value, name)
    return fields


def _json_value(value: Any, name: str) -> Any:
    is_number = type(value) is int or (isinstance(value, str) and _DECIMAL.fullmatch(value.removeprefix("-")))
    if is_number and name in _FLOAT_FIELDS:
        return _rounded(str(value), name)
    if isinstance(value, _Fraction):
        exact = Decimal(value)
        # A double cannot hold every int64.
        return int(exact) if abs(float(value)) < 2**65 and exact == exact.to_integral() else float(value)
    return value


def _rounded(number: str, name: str) -> float:
    """The shortest digits for the largest float are a little above it, so protobuf refuses them unless rounded."""
    code = "<" + _FLOAT_FIELDS[name]
    try:
        value: float = struct.unpack(code, struct.pack(code, float(number)))[0]
    except OverflowError:
        value = math.inf
    if math.isinf(value):
        raise RefusalError(f"{quoted(number)} is too large for '{name}', and would become infinity.")
    return value


def model_as_text(model: ModelProto, syntax: str) -> str:
    """Writes JSON or textproto, and refuses what they cannot keep. They have one NaN, so such tensors are raw data."""
    model = copy_of(model)
    for message in messages_in(model):
        if isinstance(message, TensorProto) and has_nan(message):
            name = "float_data" if message.float_data else "double_data"
            message.raw_data = message.raw_data or stored_bytes(message, name)
            message.ClearField(name)
    model.DiscardUnknownFields()
    if syntax == "json":
        text, parse, name = json_format.MessageToJson(model) + "\n", parse_json, "JSON"
    else:
        text, parse, name = text_format.MessageToString(model), parse_textproto, "Textproto"
    if parse(text).SerializeToString() != model.SerializeToString():
        raise RefusalError(
            f"{name} cannot hold all of this model: a name is not UTF-8, or a NaN in an attribute has a sign or a "
            "payload. Write it as .onnx or .onnxtxt."
        )
    return text
