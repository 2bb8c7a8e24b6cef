"""Reads a feed as the user gives it: shapes and types in a flag, NumPy's files, or arrays in Python."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.inference.overrides import FedArray
from opgraph.text.names import quoted
from opgraph.text.wording import suggestion
from opgraph.workspace.given_shapes import parse_input

_FORM = "Write NAME=1,3,224,224, NAME=float32:1,3,224,224, NAME=FILE.npy or FILE.npz."
_DTYPES = (*DTYPES, "string")
# The first two mean different widths in different frameworks.
_SHORT_DTYPES = {
    "float": "float32 or float64",
    "int": "int32 or int64",
    "double": "float64",
    "half": "float16",
    "long": "int64",
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
}
# A type as opgraph and ONNX print it, such as int64[1, 8].
_PRINTED_TYPE = re.compile(r"^\s*(\w+)\s*(?=\[)")


def parse_feed(entries: Iterable[str]) -> dict[str, FedArray]:
    """Reads the values of `--feed`. A later entry replaces an earlier one. Raises ValueError or OSError."""
    feed: dict[str, FedArray] = {}
    for entry in entries:
        name, _, file = entry.partition("=")
        if file.lower().endswith(".npz") and not Path(entry).exists() and Path(file).exists():
            raise ValueError(f"An .npz file has its arrays' names, so write --feed {file}.")
        if entry.lower().endswith(".npz"):
            from opgraph.workspace.arrays import read_npz

            feed |= read_npz(Path(entry))
        elif file.lower().endswith(".npy"):
            from opgraph.workspace.arrays import read_npy

            feed[name.strip()] = read_npy(Path(file))
        else:
            feed |= _parse_entry(entry)
    return feed


def _parse_entry(entry: str) -> dict[str, FedArray]:
    name, _, described = entry.rpartition("=")
    if not name.strip():
        raise ValueError(f"{quoted(entry)} is no feed. {_FORM}")
    dtype, _, sizes = _PRINTED_TYPE.sub(r"\1:", described).rpartition(":")
    dtype = dtype.strip().lower()
    if dtype and dtype not in _DTYPES:
        advice = f" Write {_SHORT_DTYPES[dtype]}." if dtype in _SHORT_DTYPES else suggestion(dtype, _DTYPES)
        raise ValueError(f"{quoted(dtype)} is no element type.{advice}")
    try:
        (shape,) = parse_input(f"{name}={sizes}").inputs.values()
        return {name.strip(): FedArray(dtype or None, _numbers(shape))}
    except ValueError as error:
        raise ValueError(
            f"The sizes in {quoted(entry)} must be whole numbers, as a real array's are. {_FORM}"
        ) from error


def feed_of(arrays: Mapping[str, Any] | str | os.PathLike[str]) -> dict[str, FedArray]:
    """Describes arrays by name, or those in an .npz file. Raises ValueError or OSError."""
    from opgraph.workspace.arrays import describe_array, read_npz

    if isinstance(arrays, str | os.PathLike):
        return read_npz(Path(arrays))
    feed = {}
    for name, given in arrays.items():
        if not isinstance(given, tuple | list):
            feed[name] = describe_array(given)
        elif all(isinstance(size, Integral) for size in given):
            feed[name] = FedArray(None, _numbers(map(int, given)))
        else:
            raise ValueError(f"The list for {quoted(name)} is no shape of whole numbers. Give values as a NumPy array.")
    return feed


def _numbers(shape: Iterable[object]) -> tuple[int, ...]:
    sizes = tuple(shape)
    numbers = tuple(size for size in sizes if isinstance(size, int) and size >= 0)
    if len(numbers) != len(sizes):
        raise ValueError(f"A fed shape has only whole numbers, and {list(sizes)} does not.")
    return numbers
