"""A graph's name tables: who defines each name and who reads it. An edit updates them in place.

Beside the tables stand the few names and statements that may be at fault, so that no check has to scan the graph.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from opgraph import limits
from opgraph.diagnostics.problems import Part
from opgraph.graph.conventions import Conventions
from opgraph.graph.model import START, Graph, Kind, Node, Value
from opgraph.graph.operations import Operation
from opgraph.interruption import interruptible

T = TypeVar("T")

_NODE, _DECLARATION, _OUTPUT = Kind.NODE, Kind.DECLARATION, Kind.OUTPUT


class Use(NamedTuple):
    """One mention of a name: an input or a control input of a statement."""

    node: Node
    part: Part


class NameTable:
    """Names that should be unique."""

    def __init__(self) -> None:
        self.first: dict[str, Node] = {}
        self.duplicates: dict[str, list[Node]] = {}
        """Every holder of a name that has several, in the order of the text."""

    def add(self, name: str, node: Node) -> None:
        if name not in self.first:
            self.first[name] = node
            return
        duplicates = self.duplicates.setdefault(name, [self.first[name]])
        insort(duplicates, node, key=START)
        self.first[name] = duplicates[0]

    def remove(self, name: str, node: Node) -> None:
        duplicates = self.duplicates.get(name)
        if duplicates is None:
            del self.first[name]
            return
        duplicates.remove(node)
        self.first[name] = duplicates[0]
        if len(duplicates) == 1:
            del self.duplicates[name]

    def holders(self, name: str) -> Sequence[Node]:
        return self.duplicates.get(name) or ([self.first[name]] if name in self.first else [])


def without_default(duplicates: Sequence[Node]) -> Sequence[Node]:
    """Gives a name's definitions, with an input and the weight that is its default counted as one: the weight."""
    sources = {node.kind: node for node in reversed(duplicates) if node.kind is not _NODE}
    return [node for node in duplicates if node is not sources[Kind.INPUT]] if len(sources) == 2 else duplicates


def _precedence(node: Node) -> tuple[bool, int]:
    """Inputs and weights come before every node, wherever the text has them."""
    return node.kind is _NODE, node.start


class Scope:
    def __init__(self, graph: Graph, conventions: Conventions, parent: Scope | None = None) -> None:
        self.graph = graph
        self.conventions = conventions
        self.outer = parent if graph.captures else None
        self.definitions = NameTable()
        self.labels = NameTable()
        self.unique_names = NameTable()
        self.users: dict[str, list[Node]] = {}
        """One entry for each mention. A node also uses what its bodies capture."""
        self.declarations: dict[str, list[Node]] = {}
        self.bodies: dict[Graph, Scope] = {}
        self.captures: dict[Node, tuple[str, ...]] = {}
        self.callers: set[Node] = set()
        """Nodes with a body or a callee."""
        self.noted: set[Node] = set()
        """Statements with problems of their own."""
        self.external: set[Node] = set()
        """Statements with data in another file."""
        self._calls: dict[Operation, bool] = {}
        self._distinct: dict[str, Sequence[Node]] = {}
        self._ports: dict[Node, dict[str, int]] = {}
        self._lasting: dict[Hashable, Any] = {}
        used_first = self._add(graph.statements, {})

        defined, used = self.definitions.first, self.users
        # Not by set difference, whose result keeps the large table that it started with, and is slow to go through.
        self.unresolved = {name for name in used if name not in defined}
        """Used here and not defined here."""
        self.unread = {name for name in defined if name not in used}
        """Defined here and not used."""
        suspects = {*used_first, *(self.definitions.duplicates.keys() & used.keys())}
        self.backward = set(filter(self._is_backward, suspects))
        """Used by a node at or above the one that computes it. Every cycle passes through one of these."""

    def update(self, removed: Sequence[Node], added: Sequence[Node]) -> set[str]:
        """Follows a splice, and gives the names that have entered or left `unresolved`."""
        touched = {name for node in removed for name in (*node.outputs, *self.needs(node))}
        self._calls.clear()
        self._distinct.clear()
        self._ports.clear()
        if any(node.kind is not _NODE or node.storage for node in (*removed, *added)):
            self._lasting.clear()
        old_bodies = {body: self.bodies.pop(body) for node in removed for body in node.bodies}
        for node in removed:
            self._remove(node)
        self._add(added, old_bodies)
        touched.update(name for node in added for name in (*node.outputs, *self.needs(node)))
        return self._classify(touched)

    def find_callers(self) -> None:
        """Follows a change in which functions the model has."""
        self._calls.clear()
        nodes = self.graph.nodes
        calling = set(filter(self.conventions.callees, {node.operation for node in nodes}))
        self.callers = {node for node in nodes if node.bodies or node.operation in calling}

    def update_captures(self, owner: Node, names: set[str]) -> set[str]:
        """Follows a change in whether one of a node's bodies uses these names. It returns what `update` does."""
        before, after = set(self.captures.get(owner, ())), set(self._note_captures(owner))
        for name in before - after:
            _remove_mention(self.users, name, owner)
        for name in after - before:
            self.users.setdefault(name, []).append(owner)
        return self._classify(names)

    def _classify(self, names: Iterable[str]) -> set[str]:
        changed = set()
        for name in names:
            defined, used = name in self.definitions.first, name in self.users
            if (name in self.unresolved) != (used and not defined):
                changed.add(name)
            _set_member(self.unread, name, defined and not used)
            _set_member(self.backward, name, defined and used and self._is_backward(name))
        self.unresolved ^= changed
        return changed

    def mentions_any(self, names: set[str]) -> bool:
        """Tells whether it defines or captures any of the names."""
        return not (self.definitions.first.keys().isdisjoint(names) and self.unresolved.isdisjoint(names))

    def lasting(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, remembered through edits that touch only nodes without external data."""
        key = (compute, arguments)
        if key not in self._lasting:
            self._lasting[key] = compute(self, *arguments)
        found: T = self._lasting[key]
        return found

    def _add(self, statements: Iterable[Node], old_bodies: Mapping[Graph, Scope]) -> list[str]:
        """Enters statements in the tables, and gives the names that had a user by the time they were defined."""
        users, defined, calls = self.users, self.definitions.first, self._calls
        labels = self.labels.first if self.conventions.has_unique_labels else None
        unique_name = self.conventions.unique_name if self.conventions.has_unique_names else None
        used_first = []
        for node in statements:
            if node.problems:
                self.noted.add(node)
            if node.storage:
                self.external.add(node)
            if node.kind is _NODE:
                calling = calls.get(node.operation)
                if calling is None:
                    calling = calls[node.operation] = bool(self.conventions.callees(node.operation))
                if calling or node.bodies:
                    self._add_caller(node, old_bodies)
                if labels is not None and node.label and labels.setdefault(node.label, node) is not node:
                    self.labels.add(node.label, node)
            elif node.kind is _DECLARATION:
                for name in node.inputs:
                    self.declarations.setdefault(name, []).append(node)
                continue
            for name in self.needs(node) if node.controls or node.bodies else node.inputs:
                if name in users:
                    users[name].append(node)
                elif name:
                    users[name] = [node]
            for name in node.outputs:
                if name in defined:
                    self.definitions.add(name, node)
                elif name:
                    defined[name] = node
                    if name in users:
                        used_first.append(name)
            if unique_name is not None and (unique := unique_name(node)):
                self.unique_names.add(unique, node)
        return used_first

    def _add_caller(self, node: Node, old_bodies: Mapping[Graph, Scope]) -> None:
        self.callers.add(node)
        for body in node.bodies:
            self.bodies[body] = old_bodies.get(body) or Scope(body, self.conventions, self)
        self._note_captures(node)

    def _note_captures(self, node: Node) -> tuple[str, ...]:
        self.captures.pop(node, None)
        if captured := set[str]().union(*(self.bodies[body].unresolved for body in node.bodies if body.captures)):
            self.captures[node] = tuple(sorted(captured))
        return self.captures.get(node, ())

    def _remove(self, node: Node) -> None:
        for members in (self.noted, self.external, self.callers):
            members.discard(node)
        table = self.declarations if node.kind is _DECLARATION else self.users
        for name in self.needs(node):
            if name in table:
                _remove_mention(table, name, node)
        if node.kind is _DECLARATION:
            return
        for name in filter(None, node.outputs):
            self.definitions.remove(name, node)
        if node.kind is _NODE and node.label and self.conventions.has_unique_labels:
            self.labels.remove(node.label, node)
        if unique := self.conventions.unique_name(node):
            self.unique_names.remove(unique, node)
        self.captures.pop(node, None)

    def _is_backward(self, name: str) -> bool:
        producer = self.distinct_definitions(name)[0]
        return producer.kind is _NODE and any(
            user.start <= producer.start and user.kind is _NODE for user in self.users[name]
        )

    def needs(self, node: Node) -> tuple[str, ...]:
        """Gives every name that must be computed before a statement: inputs, control inputs and captures."""
        return node.inputs + node.controls + self.captures.get(node, ())

    def distinct_definitions(self, name: str) -> Sequence[Node]:
        duplicates = self.definitions.duplicates.get(name)
        if duplicates is None:
            return self.definitions.holders(name)
        if name not in self._distinct:
            self._distinct[name] = sorted(without_default(duplicates), key=_precedence)
        return self._distinct[name]

    def local_producer(self, name: str, reader: Node) -> Node | None:
        """Of several definitions, a reader means the nearest above it."""
        if name not in self.definitions.duplicates:
            return self.definitions.first.get(name)
        candidates = self.distinct_definitions(name)
        if reader.kind is not _NODE:
            return candidates[-1]
        return candidates[max(bisect_left(candidates, (True, reader.start), key=_precedence) - 1, 0)]

    def producer(self, name: str, reader: Node) -> Node | None:
        """Gives the statement that defines a name for one of this graph's statements, here or further out."""
        found = self.local_producer(name, reader)
        if found is None and self.outer is not None and self.graph.owner is not None:
            return self.outer.producer(name, self.graph.owner)
        return found

    def producers(self, node: Node) -> Iterator[Node]:
        """Yields the statements of this graph that a statement waits for."""
        for name in self.needs(node):
            if (found := self.local_producer(name, node)) is not None:
                yield found

    def port(self, reader: Node, index: int, producer: Node) -> int | None:
        """Tells which of the producer's results an input means."""
        if not reader.ports:
            if len(producer.outputs) == 1:
                return 0
            if producer not in self._ports:
                self._ports[producer] = {name: port for port, name in reversed(list(enumerate(producer.outputs)))}
            return self._ports[producer][reader.inputs[index]]
        port = reader.ports[index]
        return port if isinstance(port, int) else self.conventions.port_number(producer, port)

    def operand(self, reader: Node, index: int) -> Value | None:
        producer = self.producer(reader.inputs[index], reader) if index < len(reader.inputs) else None
        if producer is None:
            return None
        port, count = self.port(reader, index, producer), self.conventions.output_count(producer)
        if count is None:
            count = limits.RESULTS
        return Value(producer, port) if port is not None and 0 <= port < count else None

    def uses(self, name: str) -> list[Use]:
        """Gives every mention of a name as this graph knows it, in the bodies that capture it too, in text order."""
        users = dict.fromkeys(self.users.get(name, ()))
        found = [use for user in interruptible(users) for use in self.uses_by(user, name)]
        return sorted(found, key=lambda use: use.node.start)

    def uses_by(self, user: Node, name: str) -> Iterator[Use]:
        yield from (Use(user, Part("input", i)) for i, used in enumerate(user.inputs) if used == name)
        yield from (Use(user, Part("control", i)) for i, used in enumerate(user.controls) if used == name)
        for body in user.bodies:
            if body.captures and name in self.bodies[body].unresolved:
                yield from self.bodies[body].uses(name)

    def declaring(self, name: str) -> list[Node]:
        """Gives the statements that state a name's type, its outputs first."""
        outputs = [user for user in self.users.get(name, ()) if user.kind is _OUTPUT]
        return sorted(outputs, key=START) + sorted(self.declarations.get(name, ()), key=START)

    def walk(self) -> Iterator[Scope]:
        yield self
        for inner in self.bodies.values():
            yield from inner.walk()


def _remove_mention(table: dict[str, list[Node]], name: str, node: Node) -> None:
    table[name].remove(node)
    if not table[name]:
        del table[name]


def _set_member(members: set[str], name: str, present: bool) -> None:
    if present:
        members.add(name)
    else:
        members.discard(name)
