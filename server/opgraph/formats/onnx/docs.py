"""Operators as hovers and completion show them. The words on standard ones come from the installed onnx."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from opgraph.formats.onnx.descriptions import description_of
from opgraph.formats.onnx.dtypes import ELEMENT_TYPES
from opgraph.formats.onnx.functions import LocalFunctions
from opgraph.formats.onnx.operators import MICROSOFT
from opgraph.formats.onnx.runtime_schemas import RuntimeSchema, runtime_operators, runtime_schemas, show_releases
from opgraph.formats.onnx.schemas import (
    STANDARD_DOMAINS,
    history,
    operators_at,
    schema_in,
    show_bare_type,
    show_opset,
    version_in,
)
from opgraph.formats.onnx.signatures.choices import ELEMENT_TYPE_ATTRIBUTES, choices_of
from opgraph.graph.model import Graph, Model
from opgraph.graph.operations import Operation
from opgraph.operators.docs import OperatorDocs
from opgraph.operators.schema import AttributeSpec, Parameter, Schema

_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?]) (?=[A-Z])")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
# A second sentence is added to a first one that is shorter than this.
_TERSE = 80
_LONGEST_SUMMARY = 400


class OnnxDocs(OperatorDocs):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._functions = LocalFunctions(model)

    def schema(self, operation: Operation, graph: Graph) -> Schema | None:
        if callees := self._functions.callees(operation):
            return _function_schema(callees[0])
        versions = history(operation.domain, operation.name)
        if not versions:
            newest = _runtime_schema(operation, graph)
            return newest and _documented_by_table(newest)
        # An operator that is too new for the graph is shown as it first appears.
        return _documented(schema_in(graph, operation) or versions[0])

    def operators(self, graph: Graph) -> Sequence[Operation]:
        domains = sorted({"", *graph.root.imports} & STANDARD_DOMAINS)
        schemas = (schema for domain in domains for schema in operators_at(domain, version_in(graph, domain)))
        # onnxruntime's other domains are written only by its own optimiser.
        fused = runtime_operators(MICROSOFT) if MICROSOFT in graph.root.imports else ()
        functions = (function for function in self.model.functions if function is not graph.root)
        return [
            *(Operation(schema.name, domain=schema.domain) for schema in schemas),
            *(Operation(name, domain=MICROSOFT) for name in fused),
            *dict.fromkeys(Operation(each.name, domain=each.domain, overload=each.overload) for each in functions),
        ]

    def choices(self, operation: Operation, attribute: str, graph: Graph) -> Sequence[tuple[str, str]]:
        schema = schema_in(graph, operation) or _runtime_schema(operation, graph)
        if schema is None or attribute not in schema.attributes:
            return ()
        if attribute in ELEMENT_TYPE_ATTRIBUTES and schema.attributes[attribute].kind == "int":
            return [(str(element.number), element.dtype) for element in ELEMENT_TYPES]
        choices = choices_of(schema, attribute)
        version = version_in(graph, schema.domain) if schema.domain in STANDARD_DOMAINS else schema.since
        return [(value, "") for value in choices.at(version)] if choices else ()


@cache
def _documented(schema: Schema) -> Schema:
    described = description_of(schema.domain, schema.name, schema.since)
    page = f"onnx_{schema.domain.replace('.', '')}_{schema.name}"
    return replace(
        schema,
        inputs=[*map(_parameter, schema.inputs, described.inputs)],
        outputs=[*map(_parameter, schema.outputs, described.outputs)],
        attributes={name: _attribute(spec, *described.attributes[name]) for name, spec in schema.attributes.items()},
        summary=_summary(described.text),
        release=f"since {show_opset(schema.domain, schema.since)}{', deprecated' if schema.is_deprecated else ''}",
        url=f"https://onnx.ai/onnx/operators/{page}.html#{schema.name.lower()}-{schema.since}",
    )


def _runtime_schema(operation: Operation, graph: Graph) -> RuntimeSchema | None:
    return next(iter(runtime_schemas(operation.domain, operation.name, graph.root.imports)), None)


@cache
def _documented_by_table(schema: RuntimeSchema) -> Schema:
    """The table has types and defaults, but no descriptions."""

    def typed(parameter: Parameter) -> Parameter:
        shown = show_bare_type(parameter.allowed[0]) if len(parameter.allowed) == 1 else parameter.type_variable
        return parameter._replace(shown_type=shown)

    page = "https://github.com/microsoft/onnxruntime/blob/main/docs/ContribOperators.md"
    return replace(
        schema,
        inputs=[*map(typed, schema.inputs)],
        outputs=[*map(typed, schema.outputs)],
        release=f"as in {show_releases(schema.releases)}",
        url=f"{page}#{schema.domain}.{schema.name}" if schema.domain == MICROSOFT else "",
    )


def _function_schema(function: Graph) -> Schema:
    return Schema(
        function.qualified_name,
        [Parameter("".join(node.outputs)) for node in function.inputs],
        [Parameter("".join(node.inputs)) for node in function.outputs],
        {
            name: AttributeSpec(default.kind, shown_default=show_value(default.value)) if default else AttributeSpec("")
            for name, default in function.parameters.items()
        },
        summary=_summary(next((note.text for note in function.notes if note.title == "Description"), "")),
    )


def _parameter(parameter: Parameter, described: tuple[str, str]) -> Parameter:
    type_name, text = described
    shown = show_bare_type(parameter.allowed[0]) if len(parameter.allowed) == 1 else type_name
    return parameter._replace(shown_type=shown, description=_summary(text))


def _attribute(spec: AttributeSpec, default: object, text: str) -> AttributeSpec:
    return spec._replace(shown_default=show_value(default), description=_summary(text))


def show_value(value: object) -> str:
    """Writes a value as the textual syntax does."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show_value, value))}]"
    if isinstance(value, bytes | str):
        return f'"{value.decode() if isinstance(value, bytes) else value}"'
    if isinstance(value, float):
        # Attributes are float32, so further digits are noise.
        return repr(float(f"{value:.7g}"))
    return "" if value is None else str(value)


def _summary(text: str) -> str:
    paragraph = text.strip()[: 4 * _LONGEST_SUMMARY].partition("\n\n")[0].partition("```")[0]
    sentences = _SENTENCE_END.split(_LINK.sub(r"\1", " ".join(paragraph.split())).replace("**", ""), maxsplit=2)
    summary = " ".join(sentences[: 2 if len(sentences[0]) < _TERSE else 1])
    return summary if len(summary) <= _LONGEST_SUMMARY else summary[:_LONGEST_SUMMARY].rpartition(" ")[0] + "..."
