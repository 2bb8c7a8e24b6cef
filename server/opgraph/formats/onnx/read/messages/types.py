"""TypeProto to TensorType."""

from __future__ import annotations

from opgraph.formats.onnx.read.messages.complaints import Complaints
from opgraph.graph.dimensions import Dim, symbol
from opgraph.graph.types import TensorType
from opgraph.syntax.tree import Message

_ROLES = {"DATA_BATCH": "batch", "DATA_CHANNEL": "channel", "DATA_TIME": "sequence"}
_SPATIAL_ROLES = ("depth", "height", "width")
_WRAPPERS = {"sequence_type": "seq", "optional_type": "optional"}


def read_type(message: Message, complain: Complaints) -> TensorType | None:
    """Gives None if the message names no kind of type."""
    container: list[str] = []
    while field := next((field for field in reversed(message.fields) if field.name != "denotation"), None):
        if field.name == "tensor_type":
            return _tensor(field.value, tuple(container), complain)
        if field.name == "sparse_tensor_type":
            return _tensor(field.value, (*container, "sparse_tensor"), complain)
        if field.name in _WRAPPERS:
            container.append(_WRAPPERS[field.name])
            message = field.value.child("elem_type")
        elif field.name == "map_type":
            key = complain.element_type(field.value.get("key_type", 0), "key_type")
            container.append(f"map:{key.dtype}" if key else "map")
            message = field.value.child("value_type")
        else:
            if not field.value.get("name"):
                complain.warning("has an opaque type with no 'name'")
            return TensorType(container=(*container, "opaque"))
    if not container:
        return None
    complain.warning(f"does not say what its {container[-1].partition(':')[0]} holds")
    return TensorType(container=tuple(container))


def _tensor(message: Message, container: tuple[str, ...], complain: Complaints) -> TensorType:
    element = complain.element_type(message.get("elem_type", 0), "elem_type")
    dtype = element.dtype if element else None
    shape = message.get("shape")
    if shape is None or shape.faulty:
        return TensorType(dtype, container=container)
    dims = shape.values("dim")
    return TensorType(dtype, tuple(map(_dim, dims)), roles=_roles(dims), container=container)


def _dim(message: Message) -> Dim:
    for field in reversed(message.fields):
        if field.name == "dim_value":
            return field.value if field.value >= 0 else None
        if field.name == "dim_param":
            name = message.get("dim_param")
            return symbol(name) if name else None
    return None


def _roles(dims: list[Message]) -> tuple[str | None, ...]:
    denotations = [dim.get("denotation") for dim in dims]
    roles = [_ROLES.get(denotation) for denotation in denotations]
    features = [axis for axis, denotation in enumerate(denotations) if denotation == "DATA_FEATURE"]
    if len(features) in (2, 3):
        for axis, role in zip(features, _SPATIAL_ROLES[-len(features) :], strict=True):
            roles[axis] = role
    return tuple(roles)
