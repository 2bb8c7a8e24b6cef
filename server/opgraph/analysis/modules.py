"""The module that each statement is drawn in. Optimisers leave nodes without one, and those join their neighbours."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from opgraph.analysis.inputs import is_fed
from opgraph.graph.model import Kind, Node
from opgraph.graph.scope import Scope
from opgraph.interruption import interruptible

Module: TypeAlias = tuple[str, ...]

_DEEPEST = 16
# A number belongs to the list that it indexes, as in `layers.0`.
_STEP = re.compile(r"[^.]+(?:\.[0-9]+(?![^.]))*")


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


def modules_from_weights(scope: Scope, statements: Sequence[Node]) -> dict[Node, Module]:
    """Places nodes that have no modules by their weights' names, such as `layers.0.mlp.weight`.

    A node without such a weight goes in the module that the nearest nodes with one, before and after it, share.
    """
    named = {node: module for node in interruptible(statements) if (module := _module_of_weight(scope, node))}
    position = {node: number for number, node in enumerate(statements)}
    before, after = {node: node for node in named}, {node: node for node in named}
    for node in interruptible(statements if named else ()):
        if node not in named and (found := [before[each] for each in scope.producers(node) if each in before]):
            before[node] = max(found, key=position.__getitem__)
    for node in interruptible(reversed(statements) if named else ()):
        for producer in scope.producers(node) if node in after else ():
            if producer not in named:
                after[producer] = min(after[node], after.get(producer, after[node]), key=position.__getitem__)
    return {node: shared([named[before[node]], named[after[node]]]) for node in before if node in after}


def _module_of_weight(scope: Scope, node: Node) -> Module:
    """A weight that several nodes read tells nothing, since exporters merge weights that are equal."""
    for name in node.inputs if node.kind is Kind.NODE else ():
        if "." in name and (weight := scope.producer(name, node)) and weight.is_weight:
            readers = [each for each in scope.users.get(name, ()) if each.kind is Kind.NODE]
            if len(readers) == 1:
                return module_in_name(name)
    return ()


def module_in_name(weight_name: str) -> Module:
    return tuple(_STEP.findall(weight_name.rpartition(".")[0]))[:_DEEPEST]
