"""Writes small CNTK v2 models. Needs only the standard library: `python builder.py OUT` writes `crosswise()`.

Variables are handled by uid. Their shapes and axes are given in Python order; operands and attributes as stored.
"""

import struct
import sys
from math import prod
from pathlib import Path
from typing import NamedTuple

BATCH = ("defaultBatchAxis",)
SEQUENCE = (*BATCH, "defaultDynamicAxis")
FREE = -3
DYNAMIC = 2**31 - 1
CODES = {"Tanh": 2, "Exp": 4, "TransposeAxes": 12, "Where": 13, "Slice": 14, "Dropout": 15, "Reshape": 16}
CODES |= {"Pooling": 17, "Plus": 19, "Minus": 20, "Times": 31, "TransposeTimes": 32, "Convolution": 33}
CODES |= {"SquaredError": 34, "PastValue": 37, "ReduceElements": 39, "Splice": 43, "Combine": 44, "RandomSample": 45}
CODES |= {"ROIPooling": 47, "OptimizedRNNStack": 49, "ReconcileDynamicAxis": 50, "Block": 57, "OneHotOp": 68}
CODES |= {"UnpackSequenceOp": 72, "Gather": 74, "Pad": 83, "Crop": 84, "TopK": 87, "Squeeze": 88, "Cast": 91}


class Int(int):
    """An int32. A plain int is stored as a size."""


class Axis(NamedTuple):
    number: int
    name: str = ""


class Array(NamedTuple):
    dims: tuple
    dtype: int
    fill: float | None


def _varint(value):
    value &= 2**64 - 1
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def _field(number, payload):
    if isinstance(payload, int):
        return _varint(number << 3) + _varint(payload)
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _shape(dims):
    return _field(1, b"".join(map(_varint, dims))) if dims else b""


def _payload(value):
    """A value's type tag, and what its field holds."""
    if isinstance(value, int):
        return (1 if isinstance(value, bool) else 2 if isinstance(value, Int) else 3), value
    if isinstance(value, str):
        return 6, value.encode()
    if isinstance(value, Axis):
        return 8, _field(1, value.number) + _field(2, value.name.encode()) + _field(3, value.name != BATCH[0])
    if isinstance(value, Array):
        header = _field(1, value.dtype) + _field(3, _shape(value.dims))
        if value.fill is None:
            return 11, header
        elements = struct.pack("<f" if value.dtype == 1 else "<d", value.fill) * prod(value.dims)
        return 11, header + _field(3 + value.dtype, _field(1, elements))
    if isinstance(value, tuple):
        return 7, _shape(value)
    if isinstance(value, list):
        return 9, b"".join(_field(1, _value(item)) for item in value)
    return 10, encode(value)


def _value(value):
    if isinstance(value, float):
        return _field(1, 1) + _field(2, 5) + bytes([7 << 3 | 1]) + struct.pack("<d", value)
    tag, payload = _payload(value)
    return _field(1, 1) + _field(2, tag) + _field(tag + 2, payload)


def encode(dictionary):
    entries = (_field(1, key.encode()) + _field(2, _value(value)) for key, value in dictionary.items())
    return _field(1, 2) + b"".join(_field(2, entry) for entry in entries)


class Builder:
    def __init__(self):
        self.variables = []
        self.functions = []

    def _uid(self, stem):
        return f"{stem}{len(self.variables) + len(self.functions)}"

    def _variable(self, uid, kind, name, shape, axes=(), dtype=1, **more):
        record = {"version": 1, "type": "Variable", "uid": uid, "kind": kind, "data_type": dtype, "name": name}
        record |= {"shape": shape[::-1], "dynamic_axis": [Axis(DYNAMIC, axis) for axis in reversed(axes)]}
        self.variables.append(record | {"is_sparse": False, "needs_gradient": kind == 2} | more)
        return uid

    def input(self, name, shape, axes=BATCH, dtype=1):
        return self._variable(self._uid("Input"), 0, name, shape, axes, dtype)

    def parameter(self, name, shape, dtype=1):
        return self._variable(self._uid("Parameter"), 2, name, shape, (), dtype, value=Array(shape[::-1], dtype, 0.5))

    def constant(self, fill):
        return self._variable(self._uid("Constant"), 3, "", (), value=Array((), 1, fill))

    def placeholder(self, name, shape, axes=BATCH):
        return self._variable(self._uid("Placeholder"), 4, name, shape, axes)

    def stand_in(self, function_uid, shape, axes=SEQUENCE):
        """The first output of a function that comes later."""
        return self._variable(f"{function_uid}_Output_0", 4, "", shape, axes)

    def apply(self, operator, *inputs, name="", uid=None, **attributes):
        """Gives the first output."""
        uid = uid or self._uid(str(operator))
        record = {"version": 24, "type": "PrimitiveFunction", "uid": uid, "op": CODES.get(operator, operator)}
        self.functions.append(record | {"name": name, "inputs": list(inputs), "attributes": attributes})
        return f"{uid}_Output_0"

    def block(self, operator, result, arguments, weights=(), name=""):
        """`arguments` maps each placeholder to its argument."""
        output = self.apply("Block", *weights, *arguments.values(), name=name)
        self.functions[-1] |= {
            "block_function_op_name": operator,
            "block_function_composite": self._composite(result),
            "block_function_composite_arguments_map_keys": list(arguments),
            "block_function_composite_arguments_map_values": list(arguments.values()),
        }
        return output

    def _composite(self, result):
        root = result.rpartition("_Output_")[0]
        return {"version": 3, "type": "CompositeFunction", "uid": f"Composite{root}", "root": root}

    def model(self, result):
        return encode(self._composite(result) | {"inputs": self.variables, "primitive_functions": self.functions})

    def large_model(self, result):
        """The layout for more than 2 GB: the dictionary without values, then the weights."""
        arrays = [record for record in self.variables if "value" in record]
        weights = b"".join(struct.pack("<f", each["value"].fill) * prod(each["shape"]) for each in arrays)
        for record in arrays:
            record["value"] = record["value"]._replace(fill=None)
        dictionary = self.model(result)
        return b"ktnc" + struct.pack("<I", len(dictionary)) + dictionary + weights


def crosswise():
    """`diff = Difference (right, left)`, whose `minuend` is `left` and whose `subtrahend` is `right`.

    The placeholders are stored and used in the other order, so only the argument map tells.
    """
    model = Builder()
    right, left = model.input("right", (4,), SEQUENCE), model.input("left", (4,), SEQUENCE)
    minuend, subtrahend = model.placeholder("minuend", (4,), SEQUENCE), model.placeholder("subtrahend", (4,), SEQUENCE)
    body = model.apply("Minus", minuend, model.apply("Exp", subtrahend))
    difference = model.block("Difference", body, {subtrahend: right, minuend: left}, name="diff")
    weight = model.parameter("W", (4, 2))
    return model.model(model.apply("Times", weight, difference, name="out", outputRank=1, inferInputRankToMap=Int(-1)))


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(crosswise())
