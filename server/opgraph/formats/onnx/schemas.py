"""The operator schemas of the installed onnx, which is imported only when one is first asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.graph.types import TensorType

if TYPE_CHECKING:
    from onnx.defs import OpSchema

STANDARD_DOMAINS = frozenset({"", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "ai.onnx.training"})

Element: TypeAlias = tuple[tuple[str, ...], str | None]
"""A type without its shape: container and dtype."""


class Formal(NamedTuple):
    """One input or output of an operator."""

    name: str
    variable: str
    """The type variable that it shares with others; empty if it shares none."""
    allowed: Sequence[Element]
    optional: bool
    variadic: bool


class Schema:
    """One version of an operator. Reading onnx's native objects is slow, so what checks need is copied, once."""

    def __init__(self, native: OpSchema) -> None:
        self.native = native
        self.name: str = native.name
        self.domain: str = native.domain
        self.since: int = native.since_version

    @cached_property
    def inputs(self) -> list[Formal]:
        return self._formals(self.native.inputs)

    @cached_property
    def outputs(self) -> list[Formal]:
        return self._formals(self.native.outputs)

    @cached_property
    def input_counts(self) -> range:
        return range(self.native.min_input, self.native.max_input + 1)

    @cached_property
    def output_counts(self) -> range:
        return range(self.native.min_output, self.native.max_output + 1)

    @cached_property
    def attributes(self) -> dict[str, str]:
        """Each attribute's kind."""
        return {name: _word(found.type) for name, found in sorted(self.native.attributes.items())}

    @cached_property
    def required_attributes(self) -> list[str]:
        return sorted(name for name, found in self.native.attributes.items() if found.required)

    def input(self, index: int) -> Formal:
        return self.inputs[min(index, len(self.inputs) - 1)]

    def output(self, index: int) -> Formal:
        return self.outputs[min(index, len(self.outputs) - 1)]

    def _formals(self, parameters: Sequence[OpSchema.FormalParameter]) -> list[Formal]:
        constraints = {each.type_param_str: each.allowed_type_strs for each in self.native.type_constraints}
        return [
            Formal(
                each.name,
                each.type_str if each.is_homogeneous and each.type_str in constraints else "",
                [_parse_element(text) for text in constraints.get(each.type_str, [each.type_str])],
                optional=_word(each.option) == "optional",
                variadic=_word(each.option) == "variadic",
            )
            for each in parameters
        ]


def _word(member: Any) -> str:
    """Of one of onnx's native enumerations."""
    return str(member.name).lower()


@cache
def _parse_element(text: str) -> Element:
    """From a schema's spelling, such as `seq(map(string, float))`."""
    *words, last = re.findall(r"\w+", text)
    rest = iter(words)
    container = [f"map:{BY_KEYWORD[next(rest)].dtype}" if word == "map" else word for word in rest if word != "tensor"]
    return tuple(container), BY_KEYWORD[last].dtype if last in BY_KEYWORD else last


def element_of(type_: TensorType) -> Element:
    """A sparse weight counts as a tensor, since runtimes make it one when they load it."""
    return () if type_.container == ("sparse_tensor",) else type_.container, type_.dtype


def show_element(element: Element) -> str:
    return str(TensorType(element[1], (), container=element[0])).replace("[]", "")


@cache
def _histories() -> Mapping[tuple[str, str], list[Schema]]:
    from onnx import defs

    histories: dict[tuple[str, str], list[Schema]] = {}
    for schema in sorted(map(Schema, defs.get_all_schemas_with_history()), key=lambda each: each.since):
        histories.setdefault((schema.domain, schema.name), []).append(schema)
    return histories


def history(domain: str, name: str) -> Sequence[Schema]:
    """Every version of an operator, oldest first."""
    return _histories().get((domain, name), ()) if domain in STANDARD_DOMAINS else ()


def later_versions(schema: Schema) -> list[Schema]:
    return [other for other in history(schema.domain, schema.name) if other.since > schema.since]


def schema_at(domain: str, name: str, version: int) -> Schema | None:
    return next((schema for schema in reversed(history(domain, name)) if schema.since <= version), None)


def operators_at(domain: str, version: int) -> Iterator[Schema]:
    """Those that an operator set offers, without the deprecated ones."""
    for each_domain, name in sorted(_histories()) if domain in STANDARD_DOMAINS else ():
        if each_domain == domain and (schema := schema_at(domain, name, version)) and not schema.native.deprecated:
            yield schema


@cache
def newest_version(domain: str) -> int:
    """Of a standard domain."""
    from onnx import defs

    return int(defs.C.schema_version_map()[domain][1])


def newest_ir_version() -> int:
    import onnx

    return int(onnx.IR_VERSION)


def show_opset(domain: str, version: int) -> str:
    return f"{domain}{' ' if domain else ''}opset {version}"
