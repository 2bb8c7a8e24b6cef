"""The module that each statement is drawn in. Optimisers leave nodes without one, and those join their neighbours."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from opgraph.analysis.inputs import is_fed
from opgraph.graph.model import Kind, Node
from opgraph.graph.scope import Scope
from opgraph.interruption import interruptible

Module: TypeAlias = tuple[str, ...]

_DEEPEST = 16


def shared(modules: Iterable[Module]) -> Module:
    """Gives the innermost module around all of them."""
    distinct = set(modules) or {()}
    first, last = min(distinct), max(distinct)
    return next((first[:depth] for depth, step in enumerate(first) if step != last[depth]), first)


def modules_of(scope: Scope, statements: Sequence[Node]) -> dict[Node, Module]:
    """Places statements, given in compute order. A node without a module joins one only if its data stays inside."""
    if not any(node.module for node in statements):
        return {}
    inner = [node for node in interruptible(statements) if node.kind is not Kind.OUTPUT and not is_fed(node)]
    modules = {node: node.module[:_DEEPEST] for node in inner if node.module}
    if not modules:
        return modules
    strays = [node for node in inner if not node.module]
    # What is computed from weights alone comes from nowhere in particular, and has no entry.
    upstream = dict.fromkeys(filter(is_fed, statements), Module()) | modules
    for node in interruptible(strays):
        if sources := [upstream[source] for source in scope.producers(node) if source in upstream]:
            upstream[node] = shared(sources)
    for node in interruptible(reversed(strays)):
        around = [modules.get(user, ()) for name in node.outputs for user in scope.users.get(name, ())]
        modules[node] = shared([*around, upstream[node]] if around and node in upstream else around)
    return modules
