"""Attributes, as in `<axis = 1, pads: ints = [0, 0], body = g () => () {...}>`."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from typing import TypeAlias

from opgraph.diagnostics import codes
from opgraph.formats.onnx.read.textual.draft import NodeDraft
from opgraph.formats.onnx.read.textual.numbers import NUMBER, is_whole, read_float, read_int
from opgraph.formats.onnx.read.textual.tensors import ELIDED, read_tensor
from opgraph.formats.onnx.read.textual.tokens import LINE_STRING, SPACE, WORD, ParseError, Scanner
from opgraph.formats.onnx.read.textual.types import TYPE_WORDS, read_type, unknown_type
from opgraph.graph.model import Graph
from opgraph.graph.operations import Attribute
from opgraph.text.names import quoted
from opgraph.text.spans import Span

BodyReader: TypeAlias = Callable[[Scanner], Graph]

_SINGULAR_KINDS = ("int", "float", "string", "tensor", "graph", "sparse_tensor", "type_proto")
_KINDS = (*_SINGULAR_KINDS, *(kind + "s" for kind in _SINGULAR_KINDS))
_GRAPH_START = re.compile(rf"(?>{WORD}|{LINE_STRING})?+{SPACE}(?:=>|\((?![ \t]*+[-0-9]))")
_MISTYPED_TENSOR = re.compile(rf"{WORD}[ \t]*+[\[{{]")
_WORD_ALONE = re.compile(rf"{WORD}(?=[ \t]*+(?:[,>\]]|\Z))")


def read_attributes(cursor: Scanner, draft: NodeDraft, read_body: BodyReader) -> None:
    cursor.expect("<")
    if cursor.at(">"):
        raise ParseError("Leave out the '<>' when there are no attributes.", Span(cursor.last - 1, cursor.position + 1))
    while True:
        start = cursor.position
        name = cursor.name("an attribute's name")
        draft.attributes.append(read_attribute(cursor, draft, name, read_body))
        draft.attribute_spans[name] = draft.relative(cursor.since(start))
        if not cursor.take(","):
            cursor.expect(">", "',' or '>'")
            return


def read_attribute(cursor: Scanner, draft: NodeDraft, name: str, read_body: BodyReader) -> Attribute:
    """Reads what follows the name."""
    kind = ""
    if cursor.take(":"):
        if cursor.peek_word() not in _KINDS:
            raise cursor.expected("a kind of attribute (int, float, string, tensor, graph or a plural) before the '='")
        kind = cursor.word("a kind")
    cursor.expect("=", "'=' and a value")
    if cursor.take("@"):
        return Attribute(name, kind, None, cursor.name("the name of one of the function's attributes"))
    start = cursor.position
    if not cursor.take("["):
        kind, value = _read_value(cursor, draft, name, kind, read_body)
        return Attribute(name, kind, value)

    values: list[Hashable] = []
    references = len(draft.data)
    while not cursor.take("]"):
        if values:
            cursor.expect(",", "',' or ']'")
        singular, value = _read_value(cursor, draft, name, kind.removesuffix("s"), read_body)
        kind = singular + "s"
        values.append(value)
    # An attribute's name must pick one reference, so a list of tensors has none.
    del draft.data[references:]
    if not kind.endswith("s"):
        raise ParseError(f"An empty list needs its kind, as in '{name}: ints = []'.", cursor.since(start))
    return Attribute(name, kind, tuple(values))


def _read_value(
    cursor: Scanner, draft: NodeDraft, name: str, wanted: str, read_body: BodyReader
) -> tuple[str, Hashable]:
    start = cursor.position
    value: Hashable
    if number := cursor.sees(NUMBER):
        whole = is_whole(number[0]) and wanted != "float"
        kind, value = ("int", read_int(cursor)) if whole else ("float", read_float(cursor))
    elif cursor.peek_word() in TYPE_WORDS:
        kind, value = _read_tensor_or_type(cursor, draft, name)
    elif cursor.sees(_GRAPH_START) and (cursor.peek_word() or wanted == "graph"):
        kind, value = "graph", None
        body = read_body(cursor)
        body.slot = name
        draft.bodies.append(body)
        if cursor.text[start] in '"(' and body.name_span:
            # A body that was skipped has not been moved yet.
            _warn_of_name(draft, "graph", body.name_span.moved(start - body.span.start))
    elif cursor.at('"'):
        kind, value = "string", cursor.string()
        cursor.take(ELIDED)
    else:
        raise _no_value(cursor)
    if wanted and wanted != kind:
        if wanted == kind + "s":
            message = f"{quoted(name)} is a list of {wanted}, so its values go in square brackets."
        else:
            message = f"{quoted(name)} holds {wanted} values, but this is of the kind {kind}."
        raise ParseError(message, cursor.since(start))
    return kind, value


def _read_tensor_or_type(cursor: Scanner, draft: NodeDraft, name: str) -> tuple[str, Hashable]:
    start = cursor.position
    type_ = read_type(cursor)
    type_span = cursor.since(start)
    if not cursor.at(("{", "=", '"', ELIDED)) and not cursor.peek_word():
        return "type_proto", type_
    start = cursor.position
    if cursor.optional_name() is not None and cursor.text[start] == '"':
        _warn_of_name(draft, "tensor", cursor.since(start))
    cursor.take("=")
    type_ = read_tensor(cursor, draft, type_, type_span, name)
    if type_.container == ("sparse_tensor",):
        return "sparse_tensor", type_.replace(container=())
    return "tensor", type_


def _warn_of_name(draft: NodeDraft, what: str, span: Span) -> None:
    """onnx's printer writes such names, and its parser refuses them."""
    message = f"onnx's parser needs a name of letters, digits and _, without quotes, for a {what} in an attribute."
    draft.warn(codes.SYNTAX, message, span, f"{what} name")


def _no_value(cursor: Scanner) -> ParseError:
    word = cursor.peek_word()
    span = Span(cursor.position, cursor.position + len(word))
    if cursor.sees(_MISTYPED_TENSOR):
        return unknown_type(word, span)
    if word.lower() in ("true", "false"):
        return ParseError(f"Write {int(word.lower() == 'true')} for {word}.", span)
    if cursor.sees(_WORD_ALONE):
        return ParseError(f'A string goes in double quotes: "{word[:40]}".', span)
    if cursor.at(("+", ".")):
        read_float(cursor)
    if cursor.at(("(", "{")):
        return cursor.expected("a value (a list goes in square brackets, and a tensor begins with its type)")
    return cursor.expected("a value")
