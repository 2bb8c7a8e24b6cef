"""What can be done about each finding. The edits are worked out only for the fix that is chosen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.edits import ordering, removal, renaming, seeding, shapes
from opgraph.edits.fix_all import producer_of
from opgraph.edits.groundwork import FreshNames, has_own_label, is_sound, require_writer
from opgraph.edits.imports import add_imports
from opgraph.edits.silencing import silence
from opgraph.graph.model import Kind, Node
from opgraph.graph.problems import Part
from opgraph.graph.types import show_shape
from opgraph.text.names import counted, quoted
from opgraph.text.spans import Edit
from opgraph.text.wording import listed

EDITOR_SEED = 0
_MOST_NAMED = 3
_NEVER_SILENCED = ("syntax", "too-large", "unsupported-format")


class Fix(NamedTuple):
    title: str
    edits: Callable[[], list[Edit]]
    """Raises RefusalError."""
    is_preferred: bool = False
    is_local: bool = False
    """Quick to compute, however large the model."""


def fixes_for(analysis: Analysis, finding: Finding) -> Iterator[Fix]:
    writer, node = require_writer(analysis), finding.node
    if node is None and finding.code == "duplicate-name":
        yield from _duplicate_function(analysis, finding)
    elif node is not None and finding.code in _BY_CODE:
        yield from _BY_CODE[finding.code](analysis, finding, node)
    if writer.comment and finding.code not in _NEVER_SILENCED:
        yield Fix(f"Silence {finding.code} on this line", partial(silence, writer, finding), is_local=True)


def _undefined(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    name, meant = finding.subject, finding.suggestion

    def edits() -> list[Edit]:
        scope = analysis.scope(node.graph)
        while scope.outer is not None:
            scope = scope.outer
        uses = (use for use in scope.uses(name) if analysis.scope(use.node.graph).producer(meant, use.node))
        return renaming.respelt(require_writer(analysis), uses, meant)

    if meant and require_writer(analysis).refers_by_name:
        yield Fix(f"Change {quoted(name)} to {quoted(meant)}", edits, is_preferred=True, is_local=True)


def _unknown_operator(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    for operation in analysis.conventions.operator_names(node.graph):
        spellings = [str(operation), *[operation.name] * (operation.domain == node.operation.domain)]
        if any(_suggests(finding, each) for each in spellings):
            edits = partial(require_writer(analysis).replace_operator, node, operation)
            yield Fix(
                f"Change {quoted(str(node.operation))} to {quoted(str(operation))}",
                edits,
                is_preferred=True,
                is_local=True,
            )
            return


def _unknown_attribute(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    signature = analysis.conventions.signature(node.operation, node.graph)
    known = [each.name for each in signature.attributes] if signature else []
    meant = next((name for name in known if _suggests(finding, name) and name not in node.operation.by_name), None)
    for name in node.operation.by_name:
        if meant and name not in known and analysis.model.span_of(node, Part("attribute", name)) == finding.span:
            edits = partial(require_writer(analysis).rename_attribute, node, name, meant)
            yield Fix(f"Change {quoted(name)} to {quoted(meant)}", edits, is_preferred=True, is_local=True)


def _suggests(finding: Finding, name: str) -> bool:
    """Operators' rules give their suggestions only in words."""
    return f"Did you mean {quoted(name)}?" in finding.message


def _out_of_order(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    producer = producer_of(analysis, finding)
    if producer is not None and ordering.can_reorder(analysis, producer.graph):
        is_alone = len(analysis.scope(producer.graph).backward) == 1
        title = f"Move {quoted(analysis.conventions.node_name(producer))} above its first use"
        yield Fix(title, partial(ordering.move_above_first_use, analysis, producer), is_alone)
        yield Fix("Sort the graph", partial(ordering.sort_graph, analysis, producer.graph), not is_alone)


def _duplicate_value(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    name = finding.subject
    if not require_writer(analysis).refers_by_name or name not in node.outputs:
        yield from _duplicate_label(analysis, finding, node)
        return
    ports = [port for port, output in enumerate(node.outputs) if output == name]
    port = next((i for i in ports if analysis.model.span_of(node, Part("output", i)) == finding.span), ports[-1])
    fresh, scope = FreshNames.of_values(analysis, node.graph).numbered(name), analysis.scope(node.graph)
    first, last = scope.distinct_definitions(name)[0], scope.distinct_definitions(name)[-1]
    # Whoever runs the model asks for its outputs by name, so that name should stay.
    is_output = last is node and any(user.kind is Kind.OUTPUT for user in scope.users.get(name, ()))
    spares_output = is_output and not node.graph.is_block and first is not node and first.kind is Kind.NODE
    if spares_output:
        edits = partial(renaming.rename_value, analysis, first, first.outputs.index(name), fresh)
        yield Fix(
            f"Rename the first {quoted(name)} to {quoted(fresh)}, with its uses",
            edits,
            is_preferred=True,
            is_local=True,
        )
    edits = partial(renaming.rename_value, analysis, node, port, fresh)
    yield Fix(f"Rename this {quoted(name)} to {quoted(fresh)}, with its uses", edits, not spares_output, is_local=True)


def _duplicate_label(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    if node.label and (has_own_label(analysis, node) or not require_writer(analysis).refers_by_name):
        fresh = FreshNames.of_labels(node.graph).numbered(node.label)
        edits = partial(renaming.rename_label, analysis, node, fresh)
        yield Fix(f"Rename this {quoted(node.label)} to {quoted(fresh)}", edits, is_preferred=True, is_local=True)


def _duplicate_function(analysis: Analysis, finding: Finding) -> Iterator[Fix]:
    functions = analysis.model.functions
    for function in functions:
        if function.name_span == finding.span:
            fresh = FreshNames({each.name for each in functions}).numbered(function.name)
            edits = partial(renaming.rename_function, analysis, function, fresh)
            yield Fix(f"Rename this {quoted(function.name)} to {quoted(fresh)}", edits, is_preferred=True)


def _missing_opset(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    domain = node.operation.domain
    if is_sound(analysis) and (version := require_writer(analysis).import_version(domain)) is not None:
        title = f"Import opset {version} of {quoted(domain) if domain else 'the default domain'}"
        yield Fix(title, partial(add_imports, analysis, domain), is_preferred=True)


def _declared_shape(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    for found in shapes.corrections(analysis, node):
        edits = partial(shapes.correct_shapes, analysis, [node])
        yield Fix(f"Declare the shape as {show_shape(found.shape)}", edits, is_preferred=True, is_local=True)
        break
    # Besides the value's definition, a finding links the other declarations that it stands for.
    if len(finding.related) > 1:
        everything = (each for graph in analysis.model.graphs() for each in graph.statements)
        yield Fix("Correct all the declared shapes", partial(shapes.correct_shapes, analysis, everything))


def _fixed_axis(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    if is_sound(analysis) and (fixed := shapes.fixed_size(analysis, node)) is not None:
        freed = (*fixed.sizes[: fixed.axis], -1, *fixed.sizes[fixed.axis + 1 :])
        title = f"Free the axis: reshape to {show_shape(freed)}"
        yield Fix(title, partial(shapes.free_size, analysis, fixed), is_preferred=True)


def _unused(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    graph = node.graph
    if node.kind is Kind.INPUT or not is_sound(analysis):
        return
    name = quoted(analysis.conventions.node_name(node))
    is_read = not analysis.scope(graph).users.keys().isdisjoint(node.outputs)
    yield Fix(
        f"Remove {name}" + " and what is computed from it" * is_read,
        lambda: removal.remove_statements(analysis, graph, removal.with_consumers(analysis, node)),
        is_preferred=True,
    )
    yield Fix(
        "Remove all unused nodes and weights",
        lambda: removal.remove_statements(analysis, graph, removal.all_unused(analysis, graph)),
    )


def determinism(analysis: Analysis) -> Iterator[Fix]:
    """Its title says which nodes it cannot help."""
    if is_sound(analysis) and (nodes := analysis.derived(seeding.unseeded_nodes)):
        title = f"Force determinism: seed {counted(len(nodes), 'random node')}"
        if names := [name for name, _ in analysis.derived(seeding.staying_random)]:
            shown = names if len(names) <= _MOST_NAMED else [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
            title += f" ({listed(shown, 'and')} will stay nondeterministic)"
        yield Fix(title, partial(seeding.add_seeds, analysis, EDITOR_SEED), is_preferred=True)


_BY_CODE: dict[str, Callable[[Analysis, Finding, Node], Iterator[Fix]]] = {
    "undefined-name": _undefined,
    "unknown-op": _unknown_operator,
    "bad-attribute": _unknown_attribute,
    "out-of-order": _out_of_order,
    "duplicate-name": _duplicate_value,
    "shadowed-name": _duplicate_value,
    "duplicate-node-name": _duplicate_label,
    "missing-opset": _missing_opset,
    "declared-shape-mismatch": _declared_shape,
    "fixed-dynamic-axis": _fixed_axis,
    "unused-node": _unused,
    "unused-value": _unused,
    "unseeded-random": lambda analysis, *_: determinism(analysis),
}
