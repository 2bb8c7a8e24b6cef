"""The operator schemas of the installed onnx, which is imported only when one is first asked for."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.graph.model import Graph
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType
from opgraph.operators.schema import AttributeSpec, BareType, Parameter, Schema

if TYPE_CHECKING:
    from onnx.defs import OpSchema

STANDARD_DOMAINS = frozenset({"", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "ai.onnx.training"})


@cache
def _schema(domain: str, name: str, since: int) -> Schema:
    """Reading onnx's native objects is slow, so what checks need is copied, once."""
    native = _natives()[domain, name][since]
    attributes = sorted(native.attributes.items())
    return Schema(
        name,
        _parameters(native, native.inputs),
        _parameters(native, native.outputs),
        {key: AttributeSpec(_enum_name(each.type), each.required) for key, each in attributes},
        domain,
        since,
        removed_in=since if native.deprecated else 0,
    )


def native_schema(schema: Schema) -> OpSchema:
    return _natives()[schema.domain, schema.name][schema.since]


def _parameters(native: OpSchema, formals: Sequence[OpSchema.FormalParameter]) -> list[Parameter]:
    constraints = {each.type_param_str: each.allowed_type_strs for each in native.type_constraints}
    return [
        Parameter(
            each.name,
            optional=_enum_name(each.option) == "optional",
            variadic=_enum_name(each.option) == "variadic",
            least=each.min_arity,
            allowed=[_parse_bare_type(text) for text in constraints.get(each.type_str, [each.type_str])],
            type_variable=each.type_str if each.is_homogeneous and each.type_str in constraints else "",
        )
        for each in formals
    ]


def _enum_name(member: Any) -> str:
    """Gives the lower-case name of a member of one of onnx's native enumerations."""
    return str(member.name).lower()


@cache
def _parse_bare_type(text: str) -> BareType:
    """Parses a type as a schema spells it, such as `seq(map(string, float))`."""
    *words, last = re.findall(r"\w+", text)
    rest = iter(words)
    container = [f"map:{BY_KEYWORD[next(rest)].dtype}" if word == "map" else word for word in rest if word != "tensor"]
    return tuple(container), BY_KEYWORD[last].dtype if last in BY_KEYWORD else last


def bare_type(type_: TensorType) -> BareType:
    """A sparse weight counts as a tensor, since runtimes make it one when they load it."""
    container = () if type_.container == ("sparse_tensor",) else type_.container
    return container, type_.dtype


def show_bare_type(bare: BareType) -> str:
    return str(TensorType(bare[1], (), container=bare[0])).replace("[]", "")


@cache
def _natives() -> Mapping[tuple[str, str], Mapping[int, OpSchema]]:
    """Gives onnx's own schemas by domain and name, and then by the opset that brought each in, oldest first."""
    from onnx import defs

    natives: dict[tuple[str, str], dict[int, OpSchema]] = {}
    for native in sorted(defs.get_all_schemas_with_history(), key=lambda each: each.since_version):
        natives.setdefault((native.domain, native.name), {})[native.since_version] = native
    return natives


def _versions(domain: str, name: str) -> Collection[int]:
    return _natives().get((domain, name), ()) if domain in STANDARD_DOMAINS else ()


def history(domain: str, name: str) -> Sequence[Schema]:
    """Gives every version of an operator, oldest first."""
    return [_schema(domain, name, since) for since in _versions(domain, name)]


def later_versions(schema: Schema) -> list[Schema]:
    return [other for other in history(schema.domain, schema.name) if other.since > schema.since]


def schema_at(domain: str, name: str, version: int) -> Schema | None:
    since = max((each for each in _versions(domain, name) if each <= version), default=None)
    return None if since is None else _schema(domain, name, since)


def version_in(graph: Graph, domain: str) -> int:
    """Gives the opset of a standard domain that a graph imports, or else the newest."""
    return graph.root.imports.get(domain) or newest_version(domain)


def schema_in(graph: Graph, operation: Operation) -> Schema | None:
    if operation.domain not in STANDARD_DOMAINS:
        return None
    return schema_at(operation.domain, operation.name, version_in(graph, operation.domain))


def operators_at(domain: str, version: int) -> Iterator[Schema]:
    """Yields the operators that an operator set offers, without the deprecated ones."""
    for each_domain, name in sorted(_natives()) if domain in STANDARD_DOMAINS else ():
        if each_domain == domain and (schema := schema_at(domain, name, version)) and not schema.is_deprecated:
            yield schema


@cache
def newest_version(domain: str) -> int:
    """Gives the newest opset of a standard domain."""
    from onnx import defs

    return int(defs.C.schema_version_map()[domain][1])


def newest_ir_version() -> int:
    import onnx

    return int(onnx.IR_VERSION)


def show_opset(domain: str, version: int) -> str:
    return f"{domain} opset {version}" if domain else f"opset {version}"
