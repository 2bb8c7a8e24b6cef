"""Any of the three text forms as a ModelProto, or a refusal that says where the text is at fault."""

from __future__ import annotations

import re
from collections.abc import Iterator

import onnx
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.errors import RefusalError
from opgraph.formats.onnx.read.textual.reader import read_textual
from opgraph.formats.onnx.read.textual.tokens import STRING
from opgraph.formats.onnx.read.textual.types import TYPE_WORDS
from opgraph.formats.onnx.roundtrip.message_text import SINGLE_QUOTED, parse_json, parse_textproto
from opgraph.formats.onnx.roundtrip.numbers import refuse_overflows
from opgraph.formats.onnx.roundtrip.stamp import find_stamp
from opgraph.graph.model import Model
from opgraph.text.document import TextDocument
from opgraph.text.names import quoted
from opgraph.text.spans import Edit, Span, apply_edits

_TOKEN = re.compile(rf"{STRING.pattern}|{SINGLE_QUOTED}|#[^\r\n]*+|//[^\r\n]*+|\.\.\.|\r", re.DOTALL)
_DROPPED_BY_ONNX = ("tensors", "graphs", "type_protos", "sparse_tensors")


def parse(text: str, syntax: str) -> onnx.ModelProto:
    model = _parse(text.removeprefix("\ufeff"), syntax)
    # An editable text is judged later, beside its original.
    if find_stamp(text) is None:
        refuse_overflows(model, original=[])
    return model


def _parse(text: str, syntax: str) -> onnx.ModelProto:
    if syntax == "text":
        model = read_textual(text)
        _refuse_faults(model)
        text = apply_edits(text, _quotes_for_keywords(model))
    plain = _TOKEN.sub(_plain_token, text)
    try:
        if syntax == "text":
            return onnx.parser.parse_model(plain)
        if syntax == "json":
            return parse_json(plain)
        return parse_textproto(plain)
    except (RecursionError, DecodeError):
        raise RefusalError("The text is nested too deeply to be stored as protobuf.") from None
    except (onnx.parser.ParseError, text_format.ParseError, json_format.ParseError, ValueError, RuntimeError) as error:
        raise RefusalError(f"The text does not parse: {' '.join(str(error).split())[:300]}") from None


def _plain_token(token: re.Match[str]) -> str:
    """onnx's parsers know no `//` comments, and a lone carriage return does not end their comments."""
    if token[0] == "\r":
        return "" if token.string.startswith("\n", token.end()) else "\n"
    return "" if token[0].startswith(("#", "//")) else token[0]


def _quotes_for_keywords(model: Model) -> Iterator[Edit]:
    """onnx's parser takes an untyped value named `seq` for a type, although its printer writes it so."""
    for graph in model.graphs():
        for node in graph.inputs + graph.outputs:
            if not node.declared and (name := model.content.between(*node.span)) in TYPE_WORDS:
                yield Edit(*node.span, f'"{name}"')


def _refuse_faults(model: Model) -> None:
    text = model.text

    def refusal(offset: int, message: str) -> RefusalError:
        return RefusalError(f"Line {TextDocument(text).line_of(offset) + 1}: {message}")

    if elided := next((token for token in _TOKEN.finditer(text) if token[0] == "..."), None):
        raise refusal(
            elided.start(),
            "Data is left out here ('...'), as in a listing. `opgraph view --editable` gives a text that can be built.",
        )
    if fault := min(_faults(model), default=None):
        raise refusal(*fault)


def _faults(model: Model) -> Iterator[tuple[int, str]]:
    """Gives what onnx's parser would report without a useful message, or pass over and lose."""

    def fatal(problem: Problem) -> bool:
        return problem.code in (codes.SYNTAX, codes.TOO_LARGE)

    for problem in model.problems:
        if isinstance(problem.where, Span) and (fatal(problem) or "header" not in model.landmarks):
            yield problem.where.start, problem.message
    for graph in model.graphs():
        for node in graph.statements:
            yield from ((model.span_of(node, each.where).start, each.message) for each in node.problems if fatal(each))
            for attribute in node.operation.attributes:
                if attribute.kind in _DROPPED_BY_ONNX and attribute.value:
                    yield node.start, f"onnx's parser would lose the list {quoted(attribute.name)}. Use textproto."
