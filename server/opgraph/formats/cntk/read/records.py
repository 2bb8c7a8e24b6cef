"""A model's variables and functions, turned into the Python API's order: shapes, axes, operands and attributes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple, TypeVar

from opgraph.formats.cntk.opcodes import BLOCK, NAMES, SWAPPED, USER
from opgraph.formats.cntk.read.dictionary import Array, Axis, Dictionary, Sizes, Stored
from opgraph.graph.dimensions import Dim, symbol
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.tensors.references import TensorData
from opgraph.graph.types import TensorType

T = TypeVar("T")

INFERRED, UNKNOWN_RANK, FREE = -1, -2, -3
DTYPES = {1: "float32", 2: "float64", 4: "float16", 5: "int8", 6: "int16"}
ALL_STATIC_AXES, ALL_AXES, END_AXIS, UNKNOWN_AXES = "AllStaticAxes", "AllAxes", "EndStaticAxis", "UnknownAxes"
_DYNAMIC = 2**31 - 1
_SPECIAL_AXES = {
    _DYNAMIC - 1: ALL_STATIC_AXES,
    _DYNAMIC - 2: UNKNOWN_AXES,
    _DYNAMIC - 3: END_AXIS,
    _DYNAMIC - 4: ALL_AXES,
}
_ROLES = {0: "input", 2: "parameter", 3: "constant", 4: "placeholder"}
_ONE_FOR_EACH_AXIS = frozenset({"autoPadding", "sharing", "paddingHead", "paddingFoot", "newDynamicAxes"})
_ENUMERATIONS = {
    "newDataType": DTYPES,
    "poolingType": {0: "max", 1: "average"},
    "paddingMode": {0: "constant", 1: "reflect", 2: "symmetric"},
}


class Variable(NamedTuple):
    uid: str
    name: str
    role: str
    type: TensorType
    data: TensorData | None


class StoredFunction(NamedTuple):
    uid: str
    name: str
    operation: Operation
    inputs: tuple[str, ...]
    """A block's end with its arguments."""
    root: str = ""
    """The function that ends a block's body."""
    placeholders: tuple[str, ...] = ()
    """What each of a block's arguments is bound to."""
    fault: str = ""


def entry(dictionary: Dictionary, key: str, default: T) -> T:
    """Gives an entry, or the default if it is absent or of the wrong type."""
    found = dictionary.get(key)
    return found if isinstance(found, type(default)) else default


def listed(dictionary: Dictionary, key: str, kind: type[T]) -> list[T]:
    found = dictionary.get(key)
    return [item for item in found if isinstance(item, kind)] if isinstance(found, list) else []


def read_variable(record: Dictionary) -> Variable:
    uid, dims = entry(record, "uid", ""), entry(record, "shape", Sizes((UNKNOWN_RANK,))).dims[::-1]
    shape = tuple(_dim(size, uid, axis) for axis, size in enumerate(dims))
    axes = tuple(axis.name for axis in reversed(listed(record, "dynamic_axis", Axis)))
    role = _ROLES.get(entry(record, "kind", 0), "placeholder")
    element, data = entry(record, "value", Array())
    type_ = TensorType(
        DTYPES.get(entry(record, "data_type", 0)),
        None if dims == (UNKNOWN_RANK,) else shape,
        (element,) if element is not None and role == "constant" else None,
        dynamic_axes=None if UNKNOWN_AXES in axes else axes,
        container=("sparse_tensor",) if record.get("is_sparse") else (),
    )
    return Variable(uid, entry(record, "name", ""), role, type_, data)


def _dim(size: int, uid: str, axis: int) -> Dim:
    if size == FREE:
        return symbol(f"{uid}.shape[{axis}]", "unnamed")
    return size if size >= 0 else None


def read_function(record: Dictionary) -> StoredFunction:
    uid, name, inputs = entry(record, "uid", ""), entry(record, "name", ""), tuple(listed(record, "inputs", str))
    if "op" not in record:
        return StoredFunction(uid, name, Operation("StoredFunction", domain=USER), inputs)
    code = entry(record, "op", -1)
    operator = NAMES[code] if 0 <= code < len(NAMES) else f"Op{code}"
    attributes = tuple(_attributes(operator, entry(record, "attributes", {})))
    if operator != "Block":
        return StoredFunction(
            uid, name, Operation(operator, attributes), inputs[::-1] if operator in SWAPPED else inputs
        )
    operation = Operation(entry(record, "block_function_op_name", "") or operator, attributes, BLOCK)
    keys = tuple(listed(record, "block_function_composite_arguments_map_keys", str))
    values = tuple(listed(record, "block_function_composite_arguments_map_values", str))
    if len(keys) != len(values):
        fault = f"The argument map of this block has {len(keys)} placeholders, but {len(values)} arguments."
        return StoredFunction(uid, name, operation, inputs, fault=fault)
    composite: Dictionary = entry(record, "block_function_composite", {})
    weights = inputs[: max(len(inputs) - len(values), 0)]
    return StoredFunction(uid, name, operation, weights + values, entry(composite, "root", ""), keys)


def _attributes(operator: str, stored: Dictionary) -> Iterator[Attribute]:
    """Gives the attributes sorted, since the file has them in no fixed order."""
    if operator == "Reshape":
        stored = stored | {"beginAxis": stored.get("endAxis"), "endAxis": stored.get("beginAxis")}
    for name, value in sorted(stored.items()):
        if isinstance(value, list) and (name in _ONE_FOR_EACH_AXIS or (operator, name) == ("TransposeAxes", "axisVec")):
            value = value[::-1]
        plain = _plain(value)
        if isinstance(plain, int):
            plain = _ENUMERATIONS.get(name, {}).get(plain, plain)
        if plain is not None:
            yield Attribute(name, _kind(plain), plain)


def _plain(value: Stored) -> Hashable:
    """A static axis is counted from the end, as the Python API allows: that takes no rank."""
    if isinstance(value, Sizes):
        return None if value.dims == (UNKNOWN_RANK,) else value.dims[::-1]
    if isinstance(value, Axis):
        return value.name if value.number == _DYNAMIC else _SPECIAL_AXES.get(value.number, -1 - value.number)
    if isinstance(value, list):
        return tuple(map(_plain, value))
    return None if isinstance(value, Array | dict) else value


def _kind(value: Hashable) -> str:
    if isinstance(value, tuple):
        return (_kind(value[0]) if value else "int") + "s"
    if isinstance(value, str):
        return "string"
    return "float" if isinstance(value, float) else "int"
