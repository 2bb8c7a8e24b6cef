"""Edits in the textual syntax."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from opgraph.diagnostics.problems import DECLARED, OPERATOR, Part
from opgraph.formats.base.completion import Completer
from opgraph.formats.base.listing import literals
from opgraph.formats.base.text_lists import Piece, TextList, indentation
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.edit.common import OnnxWriter
from opgraph.formats.onnx.edit.completion import TextualCompleter
from opgraph.formats.onnx.read.textual.nodes import normal_domain
from opgraph.formats.onnx.read.textual.tokens import LINE_STRING, SPACE, WORD
from opgraph.formats.onnx.read.textual.types import TYPE_WORDS
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.operations import Operation, qualified_name
from opgraph.graph.types import Shape, TensorType
from opgraph.text.spans import Edit, Span, minimal_edit

_WORD = re.compile(WORD)
_IMPORT = re.compile(rf"{SPACE}[\[,]{SPACE}({LINE_STRING}{SPACE}:{SPACE}-?[0-9]++)")
_LAST_NUMBER = re.compile(r"[0-9]+\Z")
_ELEMENT = re.compile(rf"{SPACE}[\[{{,]{SPACE}(-?[0-9]++)")
_DATA = re.compile(rf"{LINE_STRING}|(?:#|//).*+|(?P<opener>\{{|(?<==)\s*+\[)")
_FIRST_FIELD = re.compile(rf"<{SPACE}")
_EMPTY_LIST_END = re.compile(r"\s*+>")


class TextualWriter(OnnxWriter):
    def spell(self, name: str) -> str:
        if _WORD.fullmatch(name) and name not in TYPE_WORDS:
            return name
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'

    def completer(self) -> Completer:
        return TextualCompleter(self.analysis, self.spell)

    def takes_commas(self, member: Span, statement: Node | None) -> bool:
        return statement is not None and statement.kind not in (Kind.NODE, Kind.UNREADABLE)

    def rename_function(self, function: Graph, name: str, calls: Sequence[Node]) -> list[Edit]:
        renamed = Operation(name, (), function.domain, function.overload)
        edits = [edit for call in calls for edit in self.replace_operator(call, renamed)]
        return edits + ([Edit(*function.name_span, self._spell_word(name))] if function.name_span else [])

    def replace_operator(self, node: Node, operation: Operation) -> list[Edit]:
        domain = ".".join(map(self._spell_word, operation.domain.split("."))) if operation.domain else ""
        overload = operation.overload and self._spell_word(operation.overload)
        return [Edit(*self.place(node, OPERATOR), qualified_name(domain, self._spell_word(operation.name), overload))]

    def _spell_word(self, name: str) -> str:
        """Spells a name in a place where no type can stand."""
        return name if _WORD.fullmatch(name) else self.spell(name)

    def remove(self, graph: Graph, statements: Collection[Node], keep_comments: bool = True) -> list[Edit]:
        """The angle brackets go with the last thing between them."""
        edits = super().remove(graph, statements, keep_comments)
        for index, edit in enumerate(edits):
            opener = _end_of_text_before(self.text, edit.start) - 1
            if self.text[opener] == "<" and (closer := _EMPTY_LIST_END.match(self.text, edit.end)):
                start = _end_of_text_before(self.text, opener)
                edits[index] = Edit(start if self.text[start - 1] == ")" else opener, closer.end(), "")
        return edits

    def declaration(self, sibling: Node, name: str, type_: TensorType) -> Piece:
        return Piece(f"{literals.type_name(type_)} {self.spell(name)}" if type_.dtype else self.spell(name))

    def add_attribute(self, node: Node, name: str, value: int | float) -> list[Edit]:
        spans = sorted(span.moved(node.start) for span in self.model.layout(node).attributes.values())
        if spans:
            return TextList(self.text, spans, True).rewrite([*range(len(spans)), Piece(f"{name} = {value}")])
        end = self.place(node, OPERATOR).end
        return [Edit(end, end, f" <{name} = {value}>")]

    def _imports_span(self, root: Graph) -> Span | None:
        return self.model.landmarks.get("opset_import") if root is self.model.main else root.landmark("opset_import")

    def add_import(self, root: Graph, domain: str, version: int) -> list[Edit]:
        entry, is_main = f"{literals.string(domain)} : {version}", root is self.model.main
        listed = self._imports_span(root)
        if listed is not None:
            entries = _elements(_IMPORT, self.text, listed.start)
            if not entries:
                return [Edit(listed.start + 1, listed.start + 1, entry)]
            return TextList(self.text, entries, True).rewrite([*range(len(entries)), Piece(entry)])
        start = self.model.landmarks.get("header", root.span).start if is_main else root.span.start
        if not (header := _FIRST_FIELD.match(self.text, start)):
            return [] if is_main else [Edit(start, start, f"<opset_import: [{entry}]>{self.newline}")]
        # The first field stays first: tools tell the syntax by how it begins.
        first = self.model.landmarks.get("ir_version") if is_main else None
        indent = indentation(self.text, header.end())
        gap = ", " if indent is None else f",{self.newline}{indent}"
        if first is None:
            return [Edit(header.end(), header.end(), f"opset_import: [{entry}]{gap}")]
        return [Edit(first.end, first.end, f"{gap}opset_import: [{entry}]")]

    def set_ir_version(self, version: int) -> list[Edit]:
        return [Edit(*self.model.landmarks["ir_version"], str(version))]

    def set_import(self, root: Graph, domain: str, version: int | None) -> list[Edit]:
        listed = self._imports_span(root)
        entries = _elements(_IMPORT, self.text, listed.start) if listed else []
        own = [entry for entry in entries if normal_domain(self.text[slice(*entry)].split('"')[1]) == domain]
        if version is None:
            return TextList(self.text, entries, True).rewrite([i for i, each in enumerate(entries) if each not in own])
        return [Edit(*entry, _LAST_NUMBER.sub(str(version), self.text[slice(*entry)])) for entry in own]

    def redeclare(self, node: Node, port: int, declared: TensorType, shape: Shape) -> list[Edit]:
        if self.model.layout(node).declared is None:
            return []
        span, type_ = self.place(node, DECLARED), declared.replace(shape=shape)
        spelt = literals.type_name(type_)
        if ", " in self.text[slice(*span)] and '"' not in spelt:
            spelt = re.sub(",(?! )", ", ", spelt)
        return [minimal_edit(self.text, Edit(*span, spelt))]

    def redeclare_element(self, declaration: Node, dtype: str) -> list[Edit]:
        old = BY_DTYPE.get(declaration.declared_type.dtype or "")
        span = self.model.layout(declaration).declared
        if old is None or span is None or dtype not in BY_DTYPE or declaration.declared_type.container:
            return []
        start = declaration.start + span.start
        return [Edit(start, start + len(old.keyword), BY_DTYPE[dtype].keyword)]

    def recast(self, cast: Node, dtype: str) -> list[Edit]:
        number = _LAST_NUMBER.search(self.text, *self.place(cast, Part("attribute", "to")))
        return [Edit(*number.span(), str(BY_DTYPE[dtype].number))] if number else []

    def set_element(self, constant: Node, values: Sequence[int], index: int, value: int) -> list[Edit]:
        if constant.kind is Kind.WEIGHT:
            span = Span(self.place(constant, Part("output")).end, constant.span.end)
        elif constant.operation.name == "Constant" and constant.operation.attributes:
            span = self.place(constant, Part("attribute", constant.operation.attributes[0].name))
        else:
            return []
        data = next((found for found in _DATA.finditer(self.text, *span) if found["opener"]), None)
        elements = _elements(_ELEMENT, self.text, data.start()) if data else []
        return [Edit(*elements[index], str(value))] if len(elements) == len(values) else []


def _elements(pattern: re.Pattern[str], text: str, opener: int) -> list[Span]:
    spans = []
    while found := pattern.match(text, opener):
        spans.append(Span(*found.span(1)))
        opener = found.end()
    return spans


def _end_of_text_before(text: str, offset: int) -> int:
    while offset and text[offset - 1].isspace():
        offset -= 1
    return offset
