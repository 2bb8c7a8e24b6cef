"""Copies all that chosen results reach: into the same graph under fresh names, or as a model of its own."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import LABEL, Part
from opgraph.edits.names import FreshNames, has_own_label
from opgraph.edits.soundness import require_sound
from opgraph.edits.writers import require_writer
from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import merged
from opgraph.formats.base.writing import Copy, Writer
from opgraph.graph.model import START, Graph, Kind, Node, Value
from opgraph.interruption import interruptible
from opgraph.text.names import quoted
from opgraph.text.spans import Edit


def upstream(
    analysis: Analysis, nodes: Iterable[Node], with_colocated: bool = False, cut: Container[str] = ()
) -> list[Node]:
    """Gives these statements of one graph, and all in it that they wait for, in the order of the text.

    It does not go on through the names in `cut`.
    """
    writer, found = require_writer(analysis), list(dict.fromkeys(nodes))
    scope, seen = analysis.scope(found[0].graph), set(found)
    for node in interruptible(found):
        producers = (scope.local_producer(name, node) for name in scope.needs(node) if name not in cut)
        more = [*filter(None, producers), *(writer.colocated(node) if with_colocated else ())]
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


def extract(analysis: Analysis, outputs: Sequence[Value], inputs: Sequence[Value] = ()) -> list[Edit]:
    """Cuts the model down to what `outputs` need, and makes them its outputs. What computes `inputs` is cut off."""
    require_sound(analysis)
    writer, main = require_writer(analysis), analysis.model.main
    outputs = list(dict.fromkeys(outputs))
    fed = [value for value in dict.fromkeys(inputs) if not _is_input(analysis, value)]
    kept = set(part_between(analysis, outputs, inputs))
    described = (
        {name for node in kept for name in node.outputs}
        - {_name(value) for value in fed}
        - {node.outputs[port] for node, port in outputs if port < len(node.outputs)}
    )
    removed = [
        node
        for node in main.statements
        if node not in kept and node.kind is not Kind.OUTPUT
        if node.kind is not Kind.DECLARATION or described.isdisjoint(node.inputs)
    ]
    needed = _functions_called(analysis, kept)
    functions = [each for each in analysis.model.functions if each not in needed]
    if not fed:
        return merged(writer.cut_down(removed, functions, outputs))
    # A node that stays for another of its results must not define a new input too.
    fresh = FreshNames.of_values(analysis, main)
    edits = [
        writer.respell(node, Part("output", port), fresh.numbered(node.outputs[port]))
        for node, port in fed
        if node in kept
    ]
    return merged([*edits, *writer.cut_between(removed, functions, outputs, fed)])


def part_between(analysis: Analysis, outputs: Sequence[Value], inputs: Sequence[Value]) -> list[Node]:
    """Gives the statements that compute `outputs` once `inputs` are given. Refuses an input that they do not need."""
    if inputs and not require_writer(analysis).can_cut_inputs:
        raise RefusalError(f"A model in the {analysis.format_name} format can be cut only at its outputs.")
    cut = {_name(value) for value in inputs if not _is_input(analysis, value)}
    ends = [value.node for value in outputs if not cut or _name(value) not in cut]
    part = upstream(analysis, ends, with_colocated=True, cut=cut) if ends else []
    scope = analysis.scope(analysis.model.main)
    read = {name for node in part for name in scope.needs(node)}
    for value in inputs:
        if _name(value) not in read and value not in outputs:
            raise RefusalError(f"The outputs do not need {quoted(_name(value))}, so the part cannot start there.")
    return part


def _name(value: Value) -> str:
    return value.node.outputs[value.port]


def _is_input(analysis: Analysis, value: Value) -> bool:
    return any(holder.kind is Kind.INPUT for holder in _holders(analysis, value.node))


def _functions_called(analysis: Analysis, nodes: Iterable[Node]) -> set[Graph]:
    waiting, blocks = list(nodes), set()
    for node in waiting:
        for block in analysis.index.blocks(node):
            if block not in blocks:
                blocks.add(block)
                waiting += block.nodes
    return blocks
