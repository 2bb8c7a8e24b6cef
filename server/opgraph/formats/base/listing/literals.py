"""Names, numbers, types and small tensors, as listings write them."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterable

from opgraph.graph.dimensions import Dim, show_dim
from opgraph.graph.tensors.decoding import half_float_bits
from opgraph.graph.types import Element, TensorType
from opgraph.text.names import printable

ELIDED = "..."
HALF_FLOATS = ("float16", "bfloat16")
# Longer runs of floats are learnt weights: they would only clutter a diff.
_SHOWN_FLOATS = 16
_LONGEST_STRING = 2000
_KEYWORDS = {
    "float32": "float", "float64": "double", "float8_e8m0fnu": "float8e8m0",
    "float4_e2m1fn": "float4e2m1", "float6_e2m3fn": "float6e2m3", "float6_e3m2fn": "float6e3m2",
}  # fmt: skip
_TYPE_WORD = r"(?:b?float|u?int|complex)(?:\d\w*)?|double|string|bool|seq|map|optional|sparse_tensor|opaque"
_BARE = re.compile(rf"(?!(?:{_TYPE_WORD})\Z)[A-Za-z_]\w*", re.ASCII)
_OPERATOR = re.compile(r"[\w.:]+", re.ASCII)


def string(text: str) -> str:
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def name(text: str) -> str:
    return text if _BARE.fullmatch(text) else string(text)


def operator(text: str) -> str:
    return text if _OPERATOR.fullmatch(text) else string(text)


def string_value(text: str) -> str:
    """Ends in `...` if the text is cut short or escaped, so that nothing takes it for the whole value."""
    shown = text[:_LONGEST_STRING]
    return string(shown) + ("" if printable(shown) == text and "\ufffd" not in shown else ELIDED)


def number(value: Element, *, double: bool = False) -> str:
    """Gives the fewest digits that read back as the same number."""
    if not isinstance(value, float):
        return str(int(value)) if isinstance(value, int) else show_dim(value)
    # Most of a forest's floats are one of these, and the search for digits is slow.
    if value in (0, 1):
        return repr(value)
    if not double and math.isfinite(value) and abs(value) < 3.4028235e38:
        for digits in range(6, 10):
            short = float(f"{value:.{digits}g}")
            if abs(short) <= 3.4028235e38 and struct.unpack("f", struct.pack("f", short))[0] == value:
                return repr(short)
    return repr(value)


def _keyword(dtype: str | None) -> str:
    if dtype is None:
        return "?"
    return _KEYWORDS.get(dtype) or printable(dtype.replace("float8_", "float8"))


def _dim(dim: Dim) -> str:
    shown = show_dim(dim)
    return shown if isinstance(dim, int) or shown == "?" else name(shown)


def type_name(type_: TensorType) -> str:
    if type_.container[-1:] == ("opaque",):
        text, wrappers = "opaque()", type_.container[:-1]
    else:
        dims = "" if type_.shape == () else f"[{','.join(map(_dim, type_.shape or ()))}]"
        text, wrappers = _keyword(type_.dtype) + dims, type_.container
    for wrapper in reversed(wrappers):
        kind, _, key = wrapper.partition(":")
        text = f"{kind}({_keyword(key)}, {text})" if key else f"{kind}({text})"
    return text


def shown_values(type_: TensorType) -> tuple[Element, ...] | None:
    values = type_.values
    if values is None or None in values or ("float" in (type_.dtype or "") and len(values) > _SHOWN_FLOATS):
        return None
    return values


def tensor_data(type_: TensorType) -> str:
    values = shown_values(type_)
    if values is None:
        return ELIDED
    if type_.dtype in HALF_FLOATS:
        # The syntax writes 16-bit floats as their bits.
        values = tuple(half_float_bits(value, type_.dtype) for value in values if isinstance(value, int | float))
    return "{" + ", ".join(number(value, double=type_.dtype == "float64") for value in values) + "}"


def string_pairs(pairs: Iterable[tuple[str, str]]) -> str:
    return "[" + ", ".join(f"{string(key)}: {string(value)}" for key, value in pairs) + "]"


def imports(versions: Iterable[tuple[str, int]]) -> str:
    return "[" + ", ".join(f"{string(domain)} : {version}" for domain, version in versions) + "]"
