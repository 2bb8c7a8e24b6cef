"""The fixes that take a finding's suggestion for a misspelt value, operator or attribute."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from rapidfuzz.distance import OSA

from opgraph.analysis.analysis import Analysis
from opgraph.checks.candidates import is_ambiguous, is_named_output, uses_that_see
from opgraph.checks.findings import Finding
from opgraph.diagnostics.problems import Part, Severity
from opgraph.edits import renaming
from opgraph.edits.fix import Fix
from opgraph.edits.typos import is_obvious_typo
from opgraph.edits.writers import require_writer
from opgraph.formats.registry import docs_of
from opgraph.graph.model import Kind, Node
from opgraph.graph.operations import Operation
from opgraph.text.names import quoted
from opgraph.text.spans import Edit


def use_suggestion(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    """Yields the fixes that put the finding's suggestion in place of the name that it marks."""
    part = finding.where
    if not finding.suggestion or not isinstance(part, Part):
        return
    if part.kind == "operator":
        yield from _change_operator(analysis, finding, node)
    elif part.kind == "attribute":
        yield from _change_attribute(analysis, finding, node, str(part.key))
    else:
        yield from _change_value(analysis, finding, node)


def _change_value(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    """Either the uses are misspelt, or the definition is. An output keeps its name, since callers ask for it."""
    name, meant, writer = finding.subject, finding.suggestion, require_writer(analysis)
    definition = analysis.scope(node.graph).producer(meant, node) if writer.refers_by_name else None
    if definition is None:
        return
    all_uses = [use for use in analysis.scope(node.graph.root).uses(name) if not use.node.broken]
    uses, scope = uses_that_see(analysis, all_uses, meant, definition), analysis.scope(definition.graph)
    is_certain = is_obvious_typo(name, meant) or is_obvious_typo(meant, name)
    is_certain = is_certain and not is_ambiguous(analysis, name, all_uses, meant)
    is_output = any(is_named_output(use.node) for use in uses)
    must_keep_name = is_output and not definition.graph.is_block
    is_unread_result = definition.kind is Kind.NODE and meant in scope.unread
    # Where values are addressed by node, any node's name may be asked for, so none is changed on a guess.
    offers_renaming = must_keep_name or (is_unread_result and not any(use.node.ports for use in uses))
    prefers_renaming = offers_renaming and (is_output or name in scope.declarations)

    def change_uses() -> list[Edit]:
        return renaming.respelt(writer, uses, meant) + writer.other_mentions(definition, name, meant)

    if not must_keep_name:
        title = f"Change {quoted(name)} to {quoted(meant)}"
        yield Fix(title, change_uses, is_certain and not prefers_renaming, is_local=True)
    if offers_renaming:
        title = f"Rename {quoted(meant)} to {quoted(name)} where it is defined"
        edits = partial(renaming.rename_value, analysis, definition, definition.outputs.index(meant), name)
        yield Fix(title, edits, is_certain and prefers_renaming and meant in scope.unread, is_local=True)


def _change_operator(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    written, suggested = node.operation, finding.suggestion
    known = list(docs_of(analysis).operators(node.graph))
    meant = next((each for each in known if _is_spelt(each, suggested, written.domain)), None)
    if meant is None:
        return
    others = (each.name for each in known if str(each) != str(meant))
    is_certain = written.overload == meant.overload and _is_only_reading(written.name, meant.name, others)
    edits = partial(require_writer(analysis).replace_operator, node, meant)
    yield Fix(f"Change {quoted(str(written))} to {quoted(str(meant))}", edits, is_certain, is_local=True)


def _is_spelt(operation: Operation, spelling: str, domain: str) -> bool:
    """A suggestion leaves out the domain of an operator that has the node's own."""
    return spelling == str(operation) or (spelling == operation.name and operation.domain == domain)


def _change_attribute(analysis: Analysis, finding: Finding, node: Node, name: str) -> Iterator[Fix]:
    schema, given = docs_of(analysis).schema(node.operation, node.graph), node.operation.by_name
    absent = schema.attributes.keys() - given.keys() if schema else set()
    meant = finding.suggestion
    if meant in absent:
        # With a mere warning the model runs and ignores the attribute, so the fix changes its results.
        is_certain = finding.severity is Severity.ERROR and _is_only_reading(name, meant, absent - {meant})
        edits = partial(require_writer(analysis).rename_attribute, node, name, meant)
        yield Fix(f"Change {quoted(name)} to {quoted(meant)}", edits, is_certain, is_local=True)


def _is_only_reading(written: str, meant: str, others: Iterable[str]) -> bool:
    """Tells whether what was written is an obvious typo for that name, and further from every other."""
    distance = OSA.distance(written, meant, processor=str.lower)
    is_nearest = all(OSA.distance(written, other, processor=str.lower) > distance for other in others)
    return is_nearest and is_obvious_typo(written, meant)
