"""The values that a kernel demands of an attribute, where other runtimes take more. Each is a named limitation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class Range(NamedTuple):
    limitation: str
    attribute: str
    holds: Callable[[Any], bool]
    wording: str


def _flag(limitation: str, attribute: str) -> Range:
    return Range(limitation, attribute, lambda value: value in (0, 1), "0 or 1")


def _positive(limitation: str, attribute: str) -> Range:
    return Range(limitation, attribute, lambda value: value > 0, "above 0")


def _not_negative(limitation: str, attribute: str) -> Range:
    return Range(limitation, attribute, lambda value: value >= 0, "at least 0")


_SUM_FLAGS = [_flag("sum-flags", "exclusive"), _flag("sum-flags", "reverse")]

RANGES = {
    "CumProd": _SUM_FLAGS,
    "CumSum": _SUM_FLAGS,
    "GRU": [_positive("recurrent-clip", "clip")],
    "LpNormalization": [Range("norm-order", "p", lambda value: value in (1, 2), "1 or 2")],
    "LRN": [
        Range("lrn-attributes", "size", lambda value: value > 0 and value % 2 == 1, "odd"),
        _positive("lrn-attributes", "alpha"),
        _positive("lrn-attributes", "beta"),
    ],
    "LSTM": [_positive("recurrent-clip", "clip")],
    "MaxRoiPool": [_positive("region-scale", "spatial_scale")],
    "Mod": [_flag("mod-flag", "fmod")],
    "NonMaxSuppression": [_flag("box-format", "center_point_box")],
    "RoiAlign": [
        Range("region-mode", "mode", lambda value: value.lower() in ("avg", "max"), "avg or max"),
        _not_negative("region-mode", "sampling_ratio"),
    ],
    "TfIdfVectorizer": [_positive("n-grams", "min_gram_length"), _not_negative("n-grams", "max_skip_count")],
}
