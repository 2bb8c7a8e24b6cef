"""`unused-node` and `unused-value`: what no output depends on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.checks.duplicates import shadowed_definition
from opgraph.checks.findings import PlacedProblem, place_of_name
from opgraph.checks.registry import structural_check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import STATEMENT, Problem
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.scope import Scope
from opgraph.text.names import quoted


@structural_check
def unused(analysis: Analysis) -> Iterator[PlacedProblem]:
    if not analysis.validation.reports_unused:
        return
    # A mistyped name orphans all that is upstream of it, and that is one fault, not thousands.
    unsound = unsound_scopes(analysis)
    excused = {scope.graph.root for scope in unsound}
    # A function must not read the top-level graph's values, but one that does still needs them.
    main = analysis.scope(analysis.model.main)
    if any(main.mentions_any(scope.unresolved) for scope in unsound if scope.graph.owner is None):
        excused.add(main.graph)
    for scope in analysis.in_each_scope(_if_any_unread):
        if scope.graph.root not in excused:
            yield from _unused_in(analysis, scope)


def unsound_scopes(analysis: Analysis) -> list[Scope]:
    """Gives the scopes in which a wrong name or a syntax error may hide what depends on what."""
    return analysis.in_each_scope(_if_unsound)


def _if_unsound(analysis: Analysis, scope: Scope) -> list[Scope]:
    has_undefined_names = scope.graph.owner is None and bool(scope.unresolved)
    return [scope] if has_undefined_names or not _is_sound(analysis, scope) else []


def _if_any_unread(analysis: Analysis, scope: Scope) -> list[Scope]:
    """A body's inputs are dictated by its operator, so they do not count."""
    definitions = (scope.definitions.holders(name) for name in scope.unread)
    is_body = scope.graph.owner is not None
    return [scope] if any(node.kind is not Kind.INPUT or not is_body for each in definitions for node in each) else []


def _is_sound(analysis: Analysis, scope: Scope) -> bool:
    """Tells whether it is plain which statement each name means. A cycle, too, comes from a wrong name."""
    return not (
        scope.graph.damaged
        or (scope.backward and analysis.index.ordering(scope).cycles)
        or (scope.outer is not None and any(shadowed_definition(scope, name) for name in scope.backward))
        or any(node.broken or node.kind is Kind.UNREADABLE for node in scope.noted)
        or any(len(scope.distinct_definitions(name)) > 1 for name in scope.definitions.duplicates)
        or not scope.graph.outputs
    )


def dead_nodes(scope: Scope) -> list[Node]:
    """Finds the nodes that reach no output. The work is in proportion to their number."""

    def is_dead(node: Node) -> bool:
        return node.kind is Kind.NODE and all(
            dead_uses[name] == len(scope.users.get(name, ())) for name in node.outputs
        )

    dead_uses = Counter[str]()
    dead = [node for node in {scope.definitions.first[name] for name in scope.unread} if is_dead(node)]
    seen = set(dead)
    for node in dead:
        dead_uses.update(filter(None, scope.needs(node)))
        for producer in scope.producers(node):
            if producer not in seen and is_dead(producer):
                seen.add(producer)
                dead.append(producer)
    return dead


def _unused_in(analysis: Analysis, scope: Scope) -> Iterator[PlacedProblem]:
    for node in dead_nodes(scope):
        name = quoted(analysis.conventions.node_name(node))
        yield PlacedProblem(node, Problem(codes.UNUSED_NODE, f"No output depends on {name}.", STATEMENT))
    for name in scope.unread:
        node = scope.distinct_definitions(name)[0]
        # A body's inputs are dictated by its operator.
        if node.kind is Kind.WEIGHT or (node.kind is Kind.INPUT and scope.graph.owner is None):
            message = f"The {node.value_role} {quoted(analysis.conventions.value_name(Value(node, 0)))} is never used."
            yield PlacedProblem(
                node, Problem(codes.UNUSED_VALUE, message, place_of_name(node, name).where, subject=name)
            )
