"""Operators as hovers and completion show them. The words come from the installed onnx."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from opgraph.formats.onnx.schemas import Formal, Schema, show_element, show_opset
from opgraph.graph.conventions import Parameter, Signature
from opgraph.graph.model import Graph

if TYPE_CHECKING:
    from onnx.defs import OpSchema

_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?]) (?=[A-Z])")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
# A second sentence is added to a first one that is shorter than this.
_TERSE = 80
_LONGEST_SUMMARY = 400


@cache
def operator_signature(schema: Schema) -> Signature:
    native = schema.native
    page = f"onnx_{schema.domain.replace('.', '')}_{schema.name}"
    return Signature(
        schema.name,
        _parameters(schema.inputs, native.inputs),
        _parameters(schema.outputs, native.outputs),
        [_attribute(native.attributes[name], kind) for name, kind in schema.attributes.items()],
        _summary(native.doc or ""),
        f"since {show_opset(schema.domain, schema.since)}{', deprecated' if native.deprecated else ''}",
        f"https://onnx.ai/onnx/operators/{page}.html#{schema.name.lower()}-{schema.since}",
    )


def function_signature(function: Graph) -> Signature:
    return Signature(
        function.qualified_name,
        [Parameter("".join(node.outputs)) for node in function.inputs],
        [Parameter("".join(node.inputs)) for node in function.outputs],
        [
            Parameter(name, default.kind if default else "", optional=True, default=_show(default and default.value))
            for name, default in function.parameters.items()
        ],
        _summary(next((note.text for note in function.notes if note.title == "Description"), "")),
    )


def _parameters(formals: Sequence[Formal], natives: Sequence[OpSchema.FormalParameter]) -> list[Parameter]:
    return [
        Parameter(
            formal.name,
            show_element(formal.allowed[0]) if len(formal.allowed) == 1 else native.type_str,
            formal.optional,
            formal.variadic,
            description=_summary(native.description),
        )
        for formal, native in zip(formals, natives, strict=True)
    ]


def _attribute(native: OpSchema.Attribute, kind: str) -> Parameter:
    from onnx.helper import get_attribute_value

    default = get_attribute_value(native.default_value) if native.default_value.type else None
    return Parameter(
        native.name, kind, not native.required, default=_show(default), description=_summary(native.description)
    )


def _show(value: object) -> str:
    """As the textual syntax writes it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_show, value))}]"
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
