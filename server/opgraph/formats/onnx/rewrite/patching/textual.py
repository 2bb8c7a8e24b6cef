"""Edits the textual syntax wherever two models' statements differ. What it passes over, the caller finds by parsing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto

from opgraph.diagnostics.problems import DECLARED, Part
from opgraph.errors import RefusalError
from opgraph.formats.base.listing.literals import imports
from opgraph.formats.base.text_lists import BLANK, Piece, TextList, indentation, merged
from opgraph.formats.onnx.edit.textual import TextualWriter
from opgraph.formats.onnx.rewrite.patching.matching import patch_list
from opgraph.formats.onnx.roundtrip.annotations import strip_annotations
from opgraph.formats.onnx.roundtrip.literals import type_text
from opgraph.formats.onnx.roundtrip.printer import node_text, value_text, weight_text
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of, disguise
from opgraph.formats.onnx.roundtrip.traversal import Block
from opgraph.graph.model import Graph, Kind, Node
from opgraph.text.spans import Edit, Span

_OUTPUTS_END = re.compile(rf"{BLANK}\)(?P<empty>{BLANK}<{BLANK}>)?(?P<gap>{BLANK})")
_STEP = "  "


class TextualPatcher:
    def __init__(self, writer: TextualWriter) -> None:
        self._writer = writer
        self._text = writer.text

    def patch_model(self, old: ModelProto, new: ModelProto) -> Iterator[Edit]:
        """Raises RefusalError for a change that it has no edit for."""
        model, old, new = self._writer.model, self._as_printed(old), self._as_printed(new)
        if old.ir_version != new.ir_version and "ir_version" in model.landmarks:
            yield from self._writer.set_ir_version(new.ir_version)
        yield from self._imports(model.landmarks.get("opset_import"), old, new)
        yield from self._block(model.main, old.graph, new.graph)
        staying = {(each.domain, each.name, each.overload): each for each in new.functions}
        kept = []
        for position, (function, before) in enumerate(zip(model.functions, old.functions, strict=False)):
            if (after := staying.get((before.domain, before.name, before.overload))) is not None:
                kept.append(position)
                yield from self._imports(function.landmark("opset_import"), before, after)
                yield from self._block(function, before, after)
        if len(kept) < len(model.functions):
            yield from TextList(self._text, [each.span for each in model.functions], False).rewrite(kept, False)

    def _as_printed(self, model: ModelProto) -> ModelProto:
        model = copy_of(model)
        strip_annotations(model)
        disguise(model, self._writer.model.made_from)
        return model

    def _imports(
        self, span: Span | None, old: ModelProto | FunctionProto, new: ModelProto | FunctionProto
    ) -> list[Edit]:
        before, after = ([(entry.domain, entry.version) for entry in each.opset_import] for each in (old, new))
        return [Edit(*span, imports(after))] if span and before != after else []

    def _block(self, graph: Graph, old: Block, new: Block) -> Iterator[Edit]:
        inputs = {node.start for node in graph.inputs}
        weights = graph.of_kind(Kind.WEIGHT)
        old_weights, new_weights = (list(getattr(each, "initializer", ())) for each in (old, new))
        _require(len(weights) == len(old_weights))
        # An input's default may stand in the list of inputs, and a function's inputs and outputs may have types.
        signature = {node.start for node in (*graph.inputs, *graph.outputs)}
        defaults = sum(node.start in inputs for node in weights)
        declarations = [node for node in graph.of_kind(Kind.DECLARATION) if node.start not in signature]
        typed = max(len(old.value_info) - len(declarations), 0)
        if isinstance(old, GraphProto) and isinstance(new, GraphProto):
            yield from self._list(graph.inputs, old.input, new.input)
            yield from self._list(graph.outputs, old.output, new.output)
        else:
            for node, name in zip((*graph.inputs, *graph.outputs), (*new.input, *new.output), strict=False):
                yield from self._respell(node, name)
        yield from self._others(
            graph,
            [*weights[defaults:], *declarations],
            [*old_weights[defaults:], *old.value_info[typed:]],
            new_weights[defaults:],
            new.value_info[typed:],
        )
        if graph.nodes:
            yield from self._list(graph.nodes, old.node, new.node)

    def _others(
        self, graph: Graph, statements: list[Node], old: list[Any], weights: Sequence[Any], declarations: Sequence[Any]
    ) -> list[Edit]:
        """Patches the list in angle brackets. There the weights and the declarations may be mixed in any order."""
        _require(len(statements) == len(old))
        if not statements:
            return self._first_others(graph, [*weights, *declarations])
        if not weights and not declarations:
            return self._writer.remove(graph, statements)
        pairs = sorted(zip(statements, old, strict=True), key=lambda pair: pair[0].start)
        waiting = {True: list(reversed(weights)), False: list(reversed(declarations))}
        new = []
        for node, member in pairs:
            own = waiting[node.kind is Kind.WEIGHT]
            if own and own[-1].name == member.name:
                new.append(own.pop())
        new += [*reversed(waiting[True]), *reversed(waiting[False])]
        return self._list([node for node, _ in pairs], [member for _, member in pairs], new)

    def _first_others(self, graph: Graph, members: Sequence[Any]) -> list[Edit]:
        end = _OUTPUTS_END.match(self._text, graph.outputs[-1].span.end) if graph.outputs else None
        if not members or end is None:
            return []
        start = end.start("empty") if end["empty"] else end.start("gap")
        indent = indentation(self._text, end.end())
        if indent is None:
            return [Edit(start, end.start("gap"), f" <{', '.join(self._spelt(each, '') for each in members)}>")]
        # The list gets lines of its own above the brace, and a comment after the outputs stays on their line.
        line = self._writer.newline + indent
        lines = f",{line}{_STEP}".join(self._spelt(each, "") for each in members)
        return [Edit(start, end.start("gap"), ""), Edit(end.end(), end.end(), f"<{line}{_STEP}{lines}{line}>{line}")]

    def _list(self, statements: Sequence[Node], old: Sequence[Any], new: Sequence[Any]) -> list[Edit]:
        _require(len(statements) == len(old))
        if not statements:
            return []
        listed = TextList(self._text, [node.span for node in statements], statements[0].kind is not Kind.NODE)
        indent = indentation(self._text, statements[0].start) or ""
        return patch_list(
            listed,
            old,
            new,
            lambda position, member: merged(self._statement(statements[position], old[position], member)),
            lambda member: Piece(self._spelt(member, indent)),
        )

    def _statement(self, node: Node, old: Any, new: Any) -> Iterator[Edit]:
        if type(old) is not type(new):
            yield self._reprinted(node, new)
        elif isinstance(new, NodeProto):
            yield from self._node(node, old, new)
        elif self._spelt(_with_name(old, new.name), "") == self._spelt(new, ""):
            yield from self._respell(node, new.name)
        elif node.kind is not Kind.WEIGHT and type_text(old.type) and (spelt := type_text(new.type)):
            span = self._writer.place(node, DECLARED)
            if ", " in self._text[slice(*span)] and '"' not in spelt:
                spelt = re.sub(",(?! )", ", ", spelt)
            yield Edit(*span, spelt)
            yield from self._respell(node, new.name)
        else:
            yield self._reprinted(node, new)

    def _respell(self, node: Node, name: Any) -> list[Edit]:
        part, names = (Part("output"), node.outputs) if node.outputs else (Part("input"), node.inputs)
        return [] if names[0] == name else [self._writer.respell(node, part, name)]

    def _node(self, node: Node, old: NodeProto, new: NodeProto) -> Iterator[Edit]:
        if node_text(_outline(old), "") != node_text(_outline(new), ""):
            yield self._reprinted(node, new)
            return
        for index, (before, after) in enumerate(zip(old.input, new.input, strict=True)):
            if before != after:
                yield self._writer.respell(node, Part("input", index), after)
        for index, (before, after) in enumerate(zip(old.output, new.output, strict=True)):
            if before != after:
                yield self._writer.respell(node, Part("output", index), after)
        old_bodies, new_bodies = ({each.name: each.g for each in message.attribute} for message in (old, new))
        for body in node.bodies:
            _require(body.slot in old_bodies)
            yield from self._block(body, old_bodies[body.slot], new_bodies[body.slot])

    def _reprinted(self, node: Node, member: Any) -> Edit:
        return Edit(*node.span, self._spelt(member, indentation(self._text, node.start) or ""))

    def _spelt(self, member: Any, indent: str) -> str:
        if isinstance(member, NodeProto):
            return node_text(member, indent).replace("\n", self._writer.newline)
        return weight_text(member) if isinstance(member, TensorProto) else value_text(member)


def _with_name(member: Any, name: str) -> Any:
    member = copy_of(member)
    member.name = name
    return member


def _outline(node: NodeProto) -> NodeProto:
    """Gives a node without the names of its values and the contents of its bodies."""
    node = copy_of(node)
    for names in (node.input, node.output):
        names[:] = ["x" if name else "" for name in names]
    for attribute in node.attribute:
        if attribute.HasField("g"):
            attribute.g.CopyFrom(GraphProto(name=attribute.g.name))
    return node


def _require(is_met: bool) -> None:
    if not is_met:
        raise RefusalError("The statements of the text are not those of the parsed model.")
