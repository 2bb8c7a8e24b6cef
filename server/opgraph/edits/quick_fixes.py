"""What can be done about each finding. In a large model, edits are worked out only for the fix that is chosen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from opgraph.analysis.analysis import Analysis
from opgraph.checks.candidates import is_named_output
from opgraph.checks.findings import Finding
from opgraph.diagnostics.codes import FixKind
from opgraph.diagnostics.problems import Part
from opgraph.edits import element_types, ordering, removal, renaming, seeding, shapes, spelling
from opgraph.edits.fix import Fix, with_trial
from opgraph.edits.imports import add_imports
from opgraph.edits.names import FreshNames, has_own_label
from opgraph.edits.silencing import silence
from opgraph.edits.soundness import is_sound
from opgraph.edits.writers import require_writer
from opgraph.graph.model import Graph, Node
from opgraph.graph.types import show_shape
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed

EDITOR_SEED = 0
_MOST_NAMED = 3


def fixes_for(analysis: Analysis, finding: Finding) -> Iterator[Fix]:
    """Yields the fixes for a finding of a complete analysis, and then the edit that silences it."""
    yield from proposed_fixes(analysis, finding)
    writer = require_writer(analysis)
    if writer.comment and finding.code.offers_silencing:
        yield Fix(f"Silence {finding.code} on this line", partial(silence, writer, finding), is_local=True)


def proposed_fixes(analysis: Analysis, finding: Finding) -> list[Fix]:
    """Gives the fixes of the kind that the finding's code declares."""
    known = analysis.derived(_known_fixes)
    key = (finding.code, finding.span, finding.message, finding.severity)
    if key not in known:
        fixes = list(_untried_fixes(analysis, finding))
        if finding.code.fix_needs_trial:
            fixes = [tried for fix in fixes if (tried := with_trial(analysis, fix)) is not None]
        known[key] = fixes
    return known[key]


def _known_fixes(analysis: Analysis) -> dict[object, list[Fix]]:
    """Editors ask at every move of the cursor, so each finding's fixes are kept until the next edit."""
    return {}


def _untried_fixes(analysis: Analysis, finding: Finding) -> Iterator[Fix]:
    node, kind = finding.node, finding.code.fix
    if kind is FixKind.LOWER_HEADER:
        yield from _lower_header(analysis, finding)
    elif node is not None and kind is not None:
        yield from _FIXES[kind](analysis, finding, node)
    elif kind is FixKind.RENAME_DEFINITION:
        yield from _duplicate_function(analysis, finding)


def producer_of(analysis: Analysis, finding: Finding) -> Node | None:
    """Finds the producer of the name that a finding is about, which may be in a graph further out."""
    node = finding.node
    return None if node is None else analysis.scope(node.graph).producer(finding.subject, node)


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
    definitions = scope.distinct_definitions(name)
    first, is_certain = definitions[0], _is_plain_who_reads_which(analysis, node.graph, name)
    renames_output = (
        not node.graph.is_block
        and node is definitions[-1]
        and port == ports[0]
        and any(map(is_named_output, scope.users.get(name, ())))
    )
    if not renames_output:
        title = f"Rename this {quoted(name)} to {quoted(fresh)}, with its uses"
        yield Fix(title, partial(renaming.rename_value, analysis, node, port, fresh), is_certain, is_local=True)
    elif first is not node and not removal.is_input(analysis, first):
        # Whoever runs the model asks for its outputs by name, so that name stays.
        title = f"Rename the first {quoted(name)} to {quoted(fresh)}, with its uses"
        edits = partial(renaming.rename_value, analysis, first, first.outputs.index(name), fresh)
        yield Fix(title, edits, is_certain, is_local=True)
    else:
        title = f"Rename this {quoted(name)}, and the graph's output with it, to {quoted(fresh)}"
        yield Fix(title, partial(renaming.rename_value, analysis, node, port, fresh), is_local=True)


def _is_plain_who_reads_which(analysis: Analysis, graph: Graph, name: str) -> bool:
    """A reader is taken to mean the nearest definition above it. That is a guess if it leaves one without a reader."""
    scope = analysis.scope(graph)
    definitions, users = scope.distinct_definitions(name), scope.users.get(name, ())
    if len(definitions) == 1:
        return True
    if analysis.validation.out_of_order is None or name in scope.backward:
        return False
    return len({scope.local_producer(name, user) for user in users}) == len(definitions)


def _duplicate_label(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    writer = require_writer(analysis)
    if node.label and (has_own_label(analysis, node) or not writer.refers_by_name):
        fresh = FreshNames.of_labels(node.graph).numbered(node.label)
        edits = partial(renaming.rename_label, analysis, node, fresh)
        yield Fix(f"Rename this {quoted(node.label)} to {quoted(fresh)}", edits, writer.labels_are_inert, is_local=True)


def _duplicate_function(analysis: Analysis, finding: Finding) -> Iterator[Fix]:
    functions = analysis.model.functions
    for function in functions:
        if function.name_span == finding.span:
            fresh = FreshNames({each.name for each in functions}).numbered(function.name)
            edits = partial(renaming.rename_function, analysis, function, fresh)
            # Which of the definitions the calls mean is a guess.
            yield Fix(f"Rename this {quoted(function.name)} to {quoted(fresh)}", edits)


def _missing_opset(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    domain = node.operation.domain
    if is_sound(analysis) and (version := require_writer(analysis).import_version(domain)) is not None:
        title = f"Import opset {version} of {quoted(domain) if domain else 'the default domain'}"
        yield Fix(title, partial(add_imports, analysis, domain), is_preferred=True)


def _lower_header(analysis: Analysis, finding: Finding) -> Iterator[Fix]:
    if finding.node is None and finding.suggestion and is_sound(analysis):
        for title, edits in require_writer(analysis).lower_header(finding.subject, int(finding.suggestion)):
            yield Fix(title, edits, is_preferred=True)


def _declared_shape(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    # Sizes that follow from a shape that the user gave need not hold for the inputs that the file declares.
    if analysis.overridden():
        return
    for found in shapes.corrections(analysis, node):
        edits = partial(shapes.correct_shapes, analysis, [node])
        yield Fix(f"Declare the shape as {show_shape(found.shape)}", edits, is_preferred=True, is_local=True)
        break
    # Besides the value's definition, a finding links the other declarations that it stands for.
    if len(finding.related) > 1:
        yield Fix("Correct all the declared shapes", partial(shapes.correct_all_shapes, analysis))


def _fixed_axis(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    if is_sound(analysis) and (fixed := shapes.fixed_size(analysis, node)) is not None:
        freed = (*fixed.sizes[: fixed.axis], fixed.freed, *fixed.sizes[fixed.axis + 1 :])
        title = f"Free the axis: reshape to {show_shape(freed)}"
        yield Fix(title, partial(shapes.free_size, analysis, fixed), is_preferred=True)


def _unused(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    graph = node.graph
    if removal.is_input(analysis, node) or not is_sound(analysis):
        return
    name = quoted(analysis.conventions.node_name(node))
    is_read = not analysis.scope(graph).users.keys().isdisjoint(node.outputs)
    yield Fix(
        f"Remove {name} and what is computed from it" if is_read else f"Remove {name}",
        lambda: removal.remove_statements(analysis, graph, removal.with_consumers(analysis, node)),
        is_preferred=True,
    )
    yield Fix(
        "Remove all unused nodes and weights",
        lambda: removal.remove_statements(analysis, graph, removal.all_unused(analysis, graph)),
    )


def determinism(analysis: Analysis) -> Iterator[Fix]:
    """Yields the fix that seeds every random node. Its title says which nodes it cannot help."""
    if is_sound(analysis) and (nodes := analysis.derived(seeding.unseeded_nodes)):
        title = f"Force determinism: seed {counted(len(nodes), 'random node')}"
        if names := [name for name, _ in analysis.derived(seeding.staying_random)]:
            shown = names if len(names) <= _MOST_NAMED else [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
            title += f" ({listed(shown, 'and')} will stay nondeterministic)"
        yield Fix(title, partial(seeding.add_seeds, analysis, EDITOR_SEED), is_preferred=True)


_FIXES: dict[FixKind, Callable[[Analysis, Finding, Node], Iterator[Fix]]] = {
    FixKind.USE_SUGGESTION: spelling.use_suggestion,
    FixKind.REMOVE_UNUSED: _unused,
    FixKind.RENAME_DEFINITION: _duplicate_value,
    FixKind.RENAME_LABEL: _duplicate_label,
    FixKind.IMPORT_DOMAIN: _missing_opset,
    FixKind.SORT_NODES: _out_of_order,
    FixKind.CORRECT_DECLARED_SHAPE: _declared_shape,
    FixKind.MATCH_ELEMENT_TYPE: element_types.fixes_on_declaration,
    FixKind.FREE_AXIS: _fixed_axis,
    FixKind.ADD_SEEDS: lambda analysis, *_: determinism(analysis),
}
