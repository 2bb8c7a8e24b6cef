"""Copies all that chosen results reach: into the same graph under fresh names, or as a model of its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import LABEL, Part
from opgraph.edits.names import FreshNames, has_own_label
from opgraph.edits.soundness import require_sound
from opgraph.edits.writers import require_writer
from opgraph.formats.base.text_lists import merged
from opgraph.formats.base.writing import Copy, Writer
from opgraph.graph.model import START, Graph, Kind, Node, Value
from opgraph.interruption import interruptible
from opgraph.text.spans import Edit


def upstream(analysis: Analysis, nodes: Iterable[Node], with_colocated: bool = False) -> list[Node]:
    """Gives these statements of one graph, and all in it that they wait for, in the order of the text."""
    writer, found = require_writer(analysis), list(dict.fromkeys(nodes))
    scope, seen = analysis.scope(found[0].graph), set(found)
    for node in interruptible(found):
        more = [*scope.producers(node), *(writer.colocated(node) if with_colocated else ())]
        if node.kind is not Kind.NODE and len(scope.distinct_definitions(node.outputs[0])) == 1:
            more += scope.definitions.holders(node.outputs[0])
        for each in more:
            if each not in seen:
                seen.add(each)
                found.append(each)
    return sorted(found, key=START)


def is_variable(node: Node) -> bool:
    """Tells whether a node is an input or a weight, in whatever way the format has them."""
    return node.value_role != "output" and not node.controls


def duplicate(analysis: Analysis, nodes: Sequence[Node], *, share: bool) -> list[Edit]:
    """A block's placeholders are always shared, since its callers decide what they are."""
    require_sound(analysis)
    writer, graph = require_writer(analysis), nodes[0].graph

    def is_shared(node: Node) -> bool:
        if graph.is_block and any(each.kind is Kind.INPUT for each in _holders(analysis, node)):
            return True
        return share and is_variable(node) and node not in nodes

    originals = [node for node in interruptible(upstream(analysis, nodes)) if not is_shared(node)]
    values, labels = FreshNames.of_values(analysis, graph), FreshNames.of_labels(graph)
    defined = dict.fromkeys(name for node in originals for name in node.outputs if name)
    names = {name: values.for_copy(name) for name in interruptible(defined)} if writer.refers_by_name else {}
    copies = []
    for node in interruptible(originals):
        edits = [*_respelt(analysis, writer, node, names), *writer.copy_extras(node, names)]
        if has_own_label(analysis, node) or not writer.refers_by_name:
            edits.append(writer.respell(node, LABEL, labels.for_copy(node.label)))
        copies.append(Copy(node, edits))
    return merged(writer.add_copies(graph, copies))


def _holders(analysis: Analysis, node: Node) -> Sequence[Node]:
    return analysis.scope(node.graph).definitions.holders(node.outputs[0]) if node.outputs else ()


def _respelt(analysis: Analysis, writer: Writer, node: Node, names: Mapping[str, str]) -> Iterator[Edit]:
    scope = analysis.scope(node.graph)
    yield from (writer.respell(node, Part("output", i), names[n]) for i, n in enumerate(node.outputs) if n in names)
    for name in dict.fromkeys(scope.needs(node)):
        if name in names:
            yield from (writer.respell(*use, names[name]) for use in scope.uses_by(node, name))


def extract(analysis: Analysis, outputs: Sequence[Value]) -> list[Edit]:
    """Cuts the model down to what these values of its top-level graph need, and makes them its outputs."""
    require_sound(analysis)
    writer, main = require_writer(analysis), analysis.model.main
    outputs = list(dict.fromkeys(outputs))
    kept = set(upstream(analysis, (value.node for value in outputs), with_colocated=True))
    described = {name for node in kept for name in node.outputs} - {
        node.outputs[port] for node, port in outputs if port < len(node.outputs)
    }
    removed = [
        node
        for node in main.statements
        if node not in kept and node.kind is not Kind.OUTPUT
        if node.kind is not Kind.DECLARATION or described.isdisjoint(node.inputs)
    ]
    needed = _functions_called(analysis, kept)
    return merged(writer.cut_down(removed, [each for each in analysis.model.functions if each not in needed], outputs))


def _functions_called(analysis: Analysis, nodes: Iterable[Node]) -> set[Graph]:
    waiting, blocks = list(nodes), set()
    for node in waiting:
        for block in analysis.index.blocks(node):
            if block not in blocks:
                blocks.add(block)
                waiting += block.nodes
    return blocks
