"""TensorFlow's element types, and the values that wrap a tensor: references, variables' handles and lists."""

from __future__ import annotations

from functools import cache

from opgraph.graph.types import UNKNOWN, TensorType

REFERENCE = ("ref",)
UNTAKEN = "untaken"
"""Wraps what comes of the side of a Switch that its predicate rules out. It is never computed."""
_REF = "_ref"
_NUMPY_NAMES = {"float": "float32", "double": "float64", "half": "float16"}


@cache
def dtype_named(member: str | int) -> str:
    """DT_FLOAT is float32, and DT_FLOAT_REF float32_ref. A number is a type of a later release; 0 is none."""
    if member in (0, "DT_INVALID"):
        return ""
    if isinstance(member, int):
        return f"dtype{member}"
    name = member.removeprefix("DT_").lower()
    base = name.removesuffix(_REF)
    return _NUMPY_NAMES.get(base, base) + name[len(base) :]


@cache
def type_named(dtype: str) -> TensorType:
    """Gives the type of a tensor of unknown shape."""
    return TensorType(dtype.removesuffix(_REF) or None, container=REFERENCE if dtype.endswith(_REF) else ())


def as_reference(dtype: str) -> str:
    return dtype and dtype.removesuffix(_REF) + _REF


def handle(content: TensorType) -> TensorType:
    """Gives a scalar that stands for a variable."""
    return TensorType("resource", (), items=(content,))


def content_of(type_: TensorType) -> TensorType:
    return type_.items[0] if type_.items else UNKNOWN


def show_type(type_: TensorType) -> str:
    return f"{type_.dtype}({content_of(type_)})" if type_.items else str(type_)
