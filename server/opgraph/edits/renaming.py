"""Renames a value with its uses, a node's label, or a function with its calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.checks.duplicates import shadowed_definition
from opgraph.diagnostics.problems import LABEL, Part
from opgraph.edits.names import FreshNames
from opgraph.edits.soundness import is_unread
from opgraph.edits.writers import require_writer
from opgraph.errors import RefusalError
from opgraph.formats.base.writing import Writer
from opgraph.formats.registry import docs_of
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.operations import Operation
from opgraph.graph.scope import Scope, Use
from opgraph.interruption import interruptible
from opgraph.text.names import printable, quoted
from opgraph.text.spans import Edit


def rename_value(analysis: Analysis, definer: Node, port: int, new: str) -> list[Edit]:
    """Of several definitions of one name, only this one is renamed, with the uses that mean it."""
    writer, scope, old = require_writer(analysis), analysis.scope(definer.graph), definer.outputs[port]
    _check_name(writer, new, definer.graph)
    if new == old:
        return []
    _refuse_unread_mentions(analysis, definer.graph.root, old)
    if (existing := _definition_in_reach(scope, new)) is not None:
        where = "" if existing.graph is definer.graph else f", in {quoted(existing.graph.name or existing.graph.slot)}"
        raise RefusalError(f"{quoted(new)} is already defined{where}. Choose another name.")
    if port != definer.outputs.index(old):
        return [writer.respell(definer, Part("output", port), new)]
    # An input and the weight that is its default are one value.
    is_only = len(scope.distinct_definitions(old)) == 1
    holders = scope.definitions.holders(old) if is_only else [definer]
    mentions = [Use(node, Part("output", node.outputs.index(old))) for node in holders]
    mentions += (use for use in interruptible(_mentions(scope, old)) if _means(analysis, use, old, definer, is_only))
    return respelt(writer, mentions, new) + (writer.other_mentions(definer, old, new) if is_only else [])


def respelt(writer: Writer, mentions: Iterable[Use], name: str) -> list[Edit]:
    return list(dict.fromkeys(writer.respell(node, part, name) for node, part in interruptible(mentions)))


def _mentions(scope: Scope, name: str) -> Iterator[Use]:
    yield from scope.uses(name)
    scopes = [scope]
    for inner in scopes:
        yield from (Use(node, Part("input")) for node in inner.declarations.get(name, ()))
        scopes += (body for body in inner.bodies.values() if body.outer and name not in body.definitions.first)


def _means(analysis: Analysis, use: Use, name: str, definer: Node, is_only: bool) -> bool:
    scope, reader = analysis.scope(definer.graph), use.node
    while reader.graph is not definer.graph and reader.graph.owner is not None:
        reader = reader.graph.owner
    # Above a definition that hides an outer one, the name still means the outer one.
    is_above = reader.kind is definer.kind is Kind.NODE and reader.start <= definer.start
    if is_above and shadowed_definition(scope, name) is not None:
        return False
    return is_only or scope.local_producer(name, reader) is definer


def _definition_in_reach(scope: Scope, name: str) -> Node | None:
    """Finds a definition that would hide one of this name in this graph, or be hidden by it."""
    scopes = [scope]
    for inner in scopes:
        scopes += (body for body in inner.bodies.values() if body.outer)
    while scope.outer is not None:
        scope = scope.outer
        scopes.append(scope)
    return next((each.definitions.first[name] for each in scopes if name in each.definitions.first), None)


def _refuse_unread_mentions(analysis: Analysis, root: Graph, name: str) -> None:
    text = analysis.model.text
    for scope in analysis.scope(root).walk():
        unread = (node for node in scope.noted if is_unread(node))
        if scope.graph.damaged or any(text.find(name, *node.span) >= 0 for node in unread):
            raise RefusalError(f"Text that does not parse may mention {quoted(name)}. Mend the syntax first.")


def _check_name(writer: Writer, name: str, graph: Graph) -> None:
    if not name:
        raise RefusalError("A name cannot be empty.")
    if printable(name) != name:
        raise RefusalError(f"{quoted(name)} has control characters in it.")
    writer.check_name(name, graph)


def rename_label(analysis: Analysis, node: Node, new: str) -> list[Edit]:
    writer = require_writer(analysis)
    _check_name(writer, new, node.graph)
    if any(other.label == new and other is not node for other in node.graph.statements):
        raise RefusalError(f"Another node is already named {quoted(new)}. Choose another name.")
    others = [] if writer.refers_by_name else writer.other_mentions(node, node.label, new)
    return [writer.respell(node, LABEL, new), *others]


def rename_result(analysis: Analysis, result: Node, new: str) -> list[Edit]:
    """Renames an output of a function, in a format where it has a name of its own."""
    writer, graph = require_writer(analysis), result.graph
    _check_name(writer, new, graph)
    if new == result.label:
        return []
    _refuse_unread_mentions(analysis, graph.root, result.label)
    if any(each.label == new for each in (*graph.outputs, *graph.inputs)):
        raise RefusalError(f"Another input or output is already named {quoted(new)}. Choose another name.")
    return writer.rename_result(result, new)


def relabel_repeats(analysis: Analysis, graph: Graph, labels: Iterable[str]) -> list[Edit]:
    """The first node that has each label keeps it."""
    writer, fresh, table = require_writer(analysis), FreshNames.of_labels(graph), analysis.scope(graph).labels
    repeats = ((node, label) for label in labels for node in table.holders(label)[1:])
    return [writer.respell(node, LABEL, fresh.numbered(label)) for node, label in interruptible(repeats)]


def rename_function(analysis: Analysis, function: Graph, new: str) -> list[Edit]:
    """Calls go with the first of several definitions."""
    writer, conventions = require_writer(analysis), analysis.conventions
    _check_name(writer, new, function)
    if new == function.name:
        return []
    for root in analysis.model.roots:
        _refuse_unread_mentions(analysis, root, function.name)
    renamed = Operation(new, (), function.domain, function.overload)
    if conventions.callees(renamed) or docs_of(analysis).schema(renamed, analysis.model.main):
        raise RefusalError(f"There is already a function or an operator {quoted(str(renamed))}. Choose another name.")
    first = next(each for each in analysis.model.functions if each.qualified_name == function.qualified_name)
    return writer.rename_function(function, new, analysis.index.calls.get(function, []) if first is function else [])
