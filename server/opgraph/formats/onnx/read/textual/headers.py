"""The fields in angle brackets above the graph and above each function."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.read.textual import recovery
from opgraph.formats.onnx.read.textual.nodes import normal_domain
from opgraph.formats.onnx.read.textual.numbers import read_int
from opgraph.formats.onnx.read.textual.tensors import read_string_pairs
from opgraph.formats.onnx.read.textual.tokens import LINE_STRING, WORD, ParseError, Scanner
from opgraph.text.names import quoted
from opgraph.text.spans import Span

_SHARED_FIELDS = ("opset_import", "domain", "doc_string")
MODEL_FIELDS = ("ir_version", *_SHARED_FIELDS, "producer_name", "producer_version", "model_version", "metadata_props")
FUNCTION_FIELDS = (*_SHARED_FIELDS, "overload")
_FIELD_NAME = rf"\b(?:{'|'.join(MODEL_FIELDS)}|overload)[ \t]*+:"
_FIELD_START = re.compile(_FIELD_NAME)
_GRAPH_START = rf"(?:(?<!\w){WORD}|{LINE_STRING})[ \t]*+[(<]"
_RESUMPTION = re.compile(rf"{_FIELD_NAME}|(?<!=)>|{_GRAPH_START}")


@dataclass(slots=True)
class Header:
    fields: dict[str, str] = field(default_factory=dict)
    imports: dict[str, int] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)
    """Of each field's value."""
    span: Span | None = None
    problems: list[Problem] = field(default_factory=list)
    """Of syntax."""
    warnings: list[Problem] = field(default_factory=list)

    def warn(self, message: str, span: Span) -> None:
        self.warnings.append(Problem(codes.INVALID_FIELD, message, span, Severity.WARNING))


def read_header(cursor: Scanner, allowed: tuple[str, ...]) -> Header:
    header, start = Header(), cursor.position
    if not cursor.take("<"):
        if not cursor.sees(_FIELD_START):
            return header
        header.problems.append(cursor.expected("'<' before the header's fields").problem())
    while True:
        field_start = cursor.position
        try:
            _read_field(cursor, header, allowed)
            if not cursor.at(">"):
                cursor.expect(",", "',' or '>'")
                if not cursor.at(">"):
                    continue
                raise cursor.expected("another field")
        except ParseError:
            if _recover(cursor, header, allowed, field_start):
                continue
        cursor.take(">")
        header.span = cursor.since(start)
        return header


def _recover(cursor: Scanner, header: Header, allowed: tuple[str, ...], start: int) -> bool:
    """Reports the faulty field, and says whether another follows."""
    cursor.looked_at(cursor.position)
    empty = cursor.text.startswith(">", start)
    resumption = _RESUMPTION.search(cursor.text, start if empty else start + 1)
    end = resumption.start() if resumption else cursor.end
    cursor.looked_at(end)
    span = Span(start, max(recovery.trimmed(cursor.text, start, end), start))
    with cursor.confined(*span):
        try:
            _read_field(cursor, header, allowed)
            if cursor.take(",") and cursor.at_end:
                message = "The header ends with '>', and no comma before it."
                raise ParseError(message, Span(cursor.last - 1, cursor.last))
            raise cursor.expected("',' or '>'")
        except ParseError as error:
            header.problems.append(recovery.explain(cursor.text, error, span).problem())
        cursor.move(span.end)
    cursor.move(end)
    return bool(cursor.sees(_FIELD_START))


def _read_field(cursor: Scanner, header: Header, allowed: tuple[str, ...]) -> None:
    start = cursor.position
    name = cursor.word(f"a field, such as {allowed[0]}")
    if name not in allowed:
        raise ParseError(
            f"{quoted(name)} is not one of this header's fields: {', '.join(allowed)}.", cursor.since(start)
        )
    cursor.expect(":")
    start = cursor.position
    if name == "opset_import":
        _read_imports(cursor, header)
    elif name == "metadata_props":
        pairs = read_string_pairs(cursor)
        header.metadata |= pairs
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                header.warn(f"The metadata key {quoted(key)} is given more than once.", cursor.since(start))
    else:
        header.fields[name] = str(read_int(cursor)) if name in ("ir_version", "model_version") else cursor.string()
    header.spans[name] = cursor.since(start)


def _read_imports(cursor: Scanner, header: Header) -> None:
    cursor.expect("[", """a list, as in ["" : 21]""")
    imports: dict[str, int] = {}
    while not cursor.take("]"):
        if imports:
            cursor.expect(",", "',' or ']'")
        start = cursor.position
        domain = normal_domain(cursor.string('a domain in double quotes ("" is the default one)'))
        cursor.expect(":")
        version = read_int(cursor, "the operator set's version")
        if imports.get(domain, version) != version:
            message = f"The domain {quoted(domain)} is imported already, at opset {imports[domain]}."
            header.warn(message, cursor.since(start))
        header.imports[domain] = imports[domain] = version
