"""The schemas of ONNX's operators.

They come from the table that `scripts/generate_onnx_operators.py` writes, so that a check need not import onnx. A
newer installed onnx is asked about what the table cannot know: later opsets, and the history of an operator.
"""

from __future__ import annotations

import gzip
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from opgraph.files import shipped_data
from opgraph.formats.onnx import installed
from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.graph.model import Graph
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType
from opgraph.operators.schema import AttributeSpec, BareType, Parameter, Schema

if TYPE_CHECKING:
    from onnx.defs import OpSchema

STANDARD_DOMAINS = frozenset({"", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "ai.onnx.training"})


def read_table(name: str) -> Mapping[str, Any]:
    table: Mapping[str, Any] = json.loads(gzip.decompress(shipped_data(name)))
    return table


@cache
def _shipped_table() -> Mapping[str, Any]:
    return read_table("onnx_operators.json.gz")


@cache
def _installed_table() -> Mapping[str, Any]:
    from importlib.metadata import version

    return _shipped_table() if version("onnx") == _shipped_table()["release"] else installed.operator_table()


def _table_for(domain: str, version: int) -> Mapping[str, Any]:
    """An opset does not change once it is released, so the shipped table serves for all that it has."""
    return _shipped_table() if version <= _shipped_table()["opsets"].get(domain, 0) else _installed_table()


def _entries(table: Mapping[str, Any], domain: str, name: str) -> Sequence[Mapping[str, Any]]:
    entries: Sequence[Mapping[str, Any]] = table["operators"].get(domain, {}).get(name, ())
    return entries


@cache
def _schema(domain: str, name: str, since: int) -> Schema:
    entries = (each for table in (_shipped_table, _installed_table) for each in _entries(table(), domain, name))
    entry = next(each for each in entries if each["since"] == since)
    return Schema(
        name,
        parameters_of(entry, "inputs"),
        parameters_of(entry, "outputs"),
        {key: AttributeSpec(kind, required) for key, (kind, required) in entry["attributes"].items()},
        domain,
        since,
        removed_in=since if entry["deprecated"] else 0,
    )


def parameters_of(entry: Mapping[str, Any], side: str) -> list[Parameter]:
    """Reads the "inputs" or the "outputs" of an operator's entry in a table."""
    return [_parameter(entry["types"], *each) for each in entry[side]]


def _parameter(
    constraints: Mapping[str, str], name: str, option: str, least: int, type_name: str, is_homogeneous: bool
) -> Parameter:
    return Parameter(
        name,
        optional=option == "optional",
        variadic=option == "variadic",
        least=least,
        allowed=_parse_bare_types(constraints.get(type_name, type_name)),
        type_variable=type_name if is_homogeneous and type_name in constraints else "",
    )


def native_schema(schema: Schema) -> OpSchema:
    return installed.native_schemas()[schema.domain, schema.name][schema.since]


@cache
def _parse_bare_types(text: str) -> Sequence[BareType]:
    return [*map(_parse_bare_type, text.split(";"))]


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


def history(domain: str, name: str) -> Sequence[Schema]:
    """Gives every version of an operator, oldest first."""
    if domain not in STANDARD_DOMAINS:
        return []
    return [_schema(domain, name, each["since"]) for each in _entries(_installed_table(), domain, name)]


def later_versions(schema: Schema) -> list[Schema]:
    return [other for other in history(schema.domain, schema.name) if other.since > schema.since]


@lru_cache(maxsize=1024)
def schema_at(domain: str, name: str, version: int) -> Schema | None:
    if domain not in STANDARD_DOMAINS:
        return None
    entries = _entries(_table_for(domain, version), domain, name)
    since = max((each["since"] for each in entries if each["since"] <= version), default=None)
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
    if domain not in STANDARD_DOMAINS:
        return
    for name in _table_for(domain, version)["operators"].get(domain, ()):
        if (schema := schema_at(domain, name, version)) and not schema.is_deprecated:
            yield schema


def newest_version(domain: str) -> int:
    """Gives the newest opset of a standard domain that the installed onnx has."""
    return int(_installed_table()["opsets"][domain])


def is_known_opset(domain: str, version: int) -> bool:
    return bool(version <= _table_for(domain, version)["opsets"][domain])


def newest_ir_version() -> int:
    return int(_installed_table()["ir_version"])


def is_known_ir_version(version: int) -> bool:
    return bool(version <= _shipped_table()["ir_version"] or version <= newest_ir_version())


def show_opset(domain: str, version: int) -> str:
    return f"{domain} opset {version}" if domain else f"opset {version}"
