"""What the installed onnx says of its operators. Importing onnx takes longer than a whole check of most models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx.defs import OpSchema


@cache
def native_schemas() -> Mapping[tuple[str, str], Mapping[int, OpSchema]]:
    """Gives onnx's own schemas by domain and name, and then by the opset that brought each in, oldest first."""
    from onnx import defs

    natives: dict[tuple[str, str], dict[int, OpSchema]] = {}
    for native in sorted(defs.get_all_schemas_with_history(), key=lambda each: each.since_version):
        natives.setdefault((native.domain, native.name), {})[native.since_version] = native
    return natives


def operator_table() -> dict[str, Any]:
    """Gives all that checks need of the installed onnx, as plain data. `schemas/` holds such a table."""
    import onnx

    operators: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for (domain, name), versions in sorted(native_schemas().items()):
        operators.setdefault(domain, {})[name] = [*map(_entry, versions.values())]
    return {
        "release": onnx.__version__,
        "ir_version": onnx.IR_VERSION,
        "opsets": {domain: newest for domain, (_, newest) in sorted(onnx.defs.C.schema_version_map().items())},
        "operators": operators,
    }


def _entry(native: OpSchema) -> dict[str, Any]:
    return {
        "since": native.since_version,
        "deprecated": native.deprecated,
        "inputs": _parameters(native.inputs),
        "outputs": _parameters(native.outputs),
        # One string for each list makes the table quicker to load.
        "types": {each.type_param_str: ";".join(each.allowed_type_strs) for each in native.type_constraints},
        "attributes": {
            name: [_enum_name(each.type), each.required] for name, each in sorted(native.attributes.items())
        },
    }


def _parameters(formals: Sequence[OpSchema.FormalParameter]) -> list[list[Any]]:
    return [
        [each.name, _enum_name(each.option), each.min_arity, each.type_str, each.is_homogeneous] for each in formals
    ]


def _enum_name(member: Any) -> str:
    """Gives the lower-case name of a member of one of onnx's native enumerations."""
    return str(member.name).lower()
