"""Reads the text that `dump.py` writes. Ids are as the text gives them, so they need not be positions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.mxnet.read.recognition import DUMP
from opgraph.formats.mxnet.symbols import VARIABLE, Symbol, SymbolGraph, SymbolModel, complete, operation_of, text_of
from opgraph.formats.mxnet.words import FRAMEWORK_KEY, NO_NAME, VARIABLE_MARK, read_word
from opgraph.graph.model import Kind, Layout, Model
from opgraph.text.names import quoted
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Span

_LINE = re.compile(r"[^\s\ufeff][^\r\n]*+")
_PIECES = {
    "ID": r"(?P<ID>-?[0-9]{1,18})",
    "INDEX": r"(?P<INDEX>-?[0-9]{1,18})",
    "VERSION": r"(?P<VERSION>-?[0-9]{1,18})",
    **{word: rf'(?P<{word}>"(?>[^"\\]|\\.)*+"|[^\s"]\S*+)' for word in ("NAME", "OP", "KEY")},
    "VALUE": r"(?P<VALUE>.*+)",
}
_FORMS = {
    "node": "ID NAME OP",
    "attr": "KEY VALUE",
    "inp": "ID NAME INDEX VERSION",
    "dep": "ID NAME",
    "sub": "NAME",
}
_PATTERNS = {
    keyword: re.compile(r"\s++".join([keyword, *(_PIECES[word] for word in form.split())]))
    for keyword, form in _FORMS.items()
}
_NODE_ID = re.compile(r"node\s++([0-9]{1,18})\b")


@dataclass
class _Lines:
    """One node's lines. Spans count from the start of the text."""

    span: Span
    node_id: str = ""
    head: re.Match[str] | None = None
    parts: dict[str, list[re.Match[str]]] = field(default_factory=lambda: {keyword: [] for keyword in _FORMS})
    broken: bool = False


def read_dump(text: str, path: Path | None) -> Model:
    problems: list[Problem] = []
    nodes = _nodes(text, problems)
    graph = SymbolGraph("main")
    graph.span = Span(0, len(text))
    graph.damaged = any(not lines.node_id for lines in nodes)
    symbols = {_symbol(lines): lines for lines in nodes if lines.node_id}
    complete(graph, symbols, is_block=False)
    if len(graph.by_id) == len(symbols):
        problems += (problem for lines in symbols.values() for problem in _misnamed(graph, lines))
    is_foreign = any(text_of(symbol, FRAMEWORK_KEY) for symbol in symbols)
    return SymbolModel(DUMP, PieceTable(text), graph, problems=problems, path=path, is_foreign=is_foreign)


def _nodes(text: str, problems: list[Problem]) -> list[_Lines]:
    nodes: list[_Lines] = []
    for line in _LINE.finditer(text):
        keyword, span = line[0].split(maxsplit=1)[0], Span(line.start(), line.start() + len(line[0].rstrip()))
        if keyword.startswith("#"):
            continue
        match = _PATTERNS[keyword].fullmatch(text, *span) if keyword in _PATTERNS else None
        if match is not None and not _has_sound_words(match):
            match = None
        # A line that has lost its keyword may have been a node's, and what follows it then belongs to no other.
        if keyword == "node" or not nodes or (keyword not in _FORMS and text[span.start - 1] in "\r\n"):
            numbered = _NODE_ID.match(text, *span)
            nodes.append(_Lines(span, str(int(numbered[1])) if numbered else "", match))
        current = nodes[-1]
        current.span = Span(current.span.start, span.end)
        if match is None or (keyword != "node" and current.span.start == span.start):
            current.broken = True
            group = keyword if keyword in _FORMS else ""
            problems.append(Problem(codes.SYNTAX, _expectation(keyword, match), span, group=group))
        else:
            current.parts[keyword].append(match)
    return nodes


def _has_sound_words(match: re.Match[str]) -> bool:
    try:
        for word in match.groups():
            read_word(word)
    except ValueError:
        return False
    return True


def _expectation(keyword: str, match: re.Match[str] | None) -> str:
    if keyword not in _FORMS:
        return f"A line begins with 'node', 'attr', 'inp', 'dep' or 'sub', not {quoted(keyword)}."
    if match is not None:
        return "Expected a 'node' line above this one."
    return f"Expected '{keyword} {_FORMS[keyword]}'. A name with a space goes in double quotes."


def _symbol(lines: _Lines) -> Symbol:
    start, parts = lines.span.start, lines.parts

    def span(match: re.Match[str], first: str, last: str = "") -> Span:
        return Span(match.start(first) - start, match.end(last or first) - start)

    symbol = Symbol(Kind.NODE, outputs=(lines.node_id,), offset=start, length=lines.span.end - start)
    layout = symbol.layout = Layout()
    operator = ""
    if (head := lines.head) is not None:
        symbol.label = read_word(head["NAME"])
        operator = VARIABLE if head["OP"] == VARIABLE_MARK else read_word(head["OP"])
        layout.label, layout.operator, layout.outputs = span(head, "NAME"), span(head, "OP"), (span(head, "NAME"),)
    symbol.broken = lines.broken
    symbol.operation = operation_of(operator, {read_word(m["KEY"]): read_word(m["VALUE"]) for m in parts["attr"]})
    layout.attributes = {read_word(match["KEY"]): span(match, "KEY", "VALUE") for match in parts["attr"]}
    if operator == VARIABLE and parts["inp"]:
        symbol.problems = (
            Problem(codes.INVALID_FIELD, "A variable takes no inputs.", span(parts["inp"][0], "ID", "NAME")),
        )
    else:
        symbol.inputs = tuple(str(int(match["ID"])) for match in parts["inp"])
        symbol.ports = tuple(int(match["INDEX"]) for match in parts["inp"])
        symbol.versions = tuple(int(match["VERSION"]) for match in parts["inp"])
        layout.inputs = [span(match, "ID", "NAME") for match in parts["inp"]]
    symbol.controls = tuple(str(int(match["ID"])) for match in parts["dep"])
    layout.controls = [span(match, "ID", "NAME") for match in parts["dep"]]
    symbol.subgraph_names = tuple("" if m["NAME"] == NO_NAME else read_word(m["NAME"]) for m in parts["sub"])
    return symbol


def _misnamed(graph: SymbolGraph, lines: _Lines) -> Iterator[Problem]:
    """A reference goes by its id; the name beside it is there for the reader."""
    for match in lines.parts["inp"] + lines.parts["dep"]:
        target, name = graph.by_id.get(str(int(match["ID"]))), read_word(match["NAME"])
        if target is not None and not target.broken and target.label != name and match["NAME"] != NO_NAME:
            message = f"Node {target.outputs[0]} is {quoted(target.label)}, not {quoted(name)}. The id is what counts."
            yield Problem(codes.INVALID_FIELD, message, Span(*match.span("NAME")), Severity.WARNING, message)
