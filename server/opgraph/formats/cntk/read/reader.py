"""A stored model as graphs. The file's lists are flat and unordered: a graph is what its root reaches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.errors import UnreadableError
from opgraph.formats.base.format import Bytes
from opgraph.formats.base.listing import list_model
from opgraph.formats.cntk.notation import CntkSpelling
from opgraph.formats.cntk.opcodes import BLOCK, USER
from opgraph.formats.cntk.read.container import model_dictionary
from opgraph.formats.cntk.read.dictionary import Dictionary
from opgraph.formats.cntk.read.naming import Unnamed, choose_names
from opgraph.formats.cntk.read.records import StoredFunction, entry, listed, read_function, read_variable
from opgraph.graph.model import Graph, Kind, Model, Node, Note
from opgraph.text.names import quoted
from opgraph.text.pieces import PieceTable

_OUTPUT = "_Output_"
_MOST_OUTPUTS = 4096


@dataclass(slots=True, eq=False, repr=False)
class CntkModel(Model):
    """Statements use the listing's names, each of which means one variable throughout the model."""

    uids: dict[str, str] = field(default_factory=dict)
    """By listing name."""
    function_uids: dict[Node, str] = field(default_factory=dict)
    positions: dict[Node, int] = field(default_factory=dict)
    """For each placeholder, the input of its block that the argument map binds it to."""
    combined: set[Graph] = field(default_factory=set)
    """The graphs whose root is a Combine."""
    function_name: str = ""


def read_model(data: Bytes, path: Path) -> CntkModel:
    model = _Reader(model_dictionary(data)).model(path)
    list_model(model, CntkSpelling(model))
    return model


class _Reader:
    """Builds the graphs with uids for names, then renames."""

    def __init__(self, stored: Dictionary) -> None:
        self._stored = stored
        self._variables = {found.uid: found for found in map(read_variable, listed(stored, "inputs", dict))}
        functions = map(read_function, listed(stored, "primitive_functions", dict))
        self._functions = {function.uid: function for function in functions}
        self._ports_used: dict[str, int] = {}
        for function in self._functions.values():
            for uid in function.inputs:
                if producer := self._producer(uid):
                    ports = int(uid.rpartition(_OUTPUT)[2]) + 1
                    self._ports_used[producer.uid] = max(self._ports_used.get(producer.uid, 0), ports)
        self._function_uids: dict[Node, str] = {}
        self._positions: dict[Node, int] = {}
        self._combined: set[Graph] = set()
        # Only a damaged file has blocks that share a body, and those could multiply without end.
        self._room = limits.BLOCK_STEPS + 10 * len(self._functions)

    def _producer(self, uid: str) -> StoredFunction | None:
        owner, _, port = uid.rpartition(_OUTPUT)
        is_port = port.isdecimal() and len(port) < 6 and int(port) < _MOST_OUTPUTS
        return self._functions.get(owner) if is_port else None

    def model(self, path: Path) -> CntkModel:
        root = self._functions.get(entry(self._stored, "root", ""))
        if root is None:
            raise UnreadableError("This CNTK model is damaged: its root function is missing.", codes.SYNTAX)
        name = entry(self._stored, "name", "")
        main = self._graph(name or "main", root, None, ())
        # In the order in which they are met, which is that of the function's arguments in Python.
        met = dict.fromkeys([*(item for item in self._reached(root) if isinstance(item, str)), *self._variables])
        sources = (uid for uid in met if uid in self._variables and self._variables[uid].role != "placeholder")
        main.statements[:0] = map(self._source, sources)
        model = CntkModel(
            "binary", PieceTable(), main, path=path, function_uids=self._function_uids, positions=self._positions
        )
        model.function_name, model.combined = name, self._combined
        self._rename(model)
        return model

    def _graph(
        self, name: str, root: StoredFunction, block: StoredFunction | None, enclosing: tuple[str, ...]
    ) -> Graph:
        functions = [item for item in self._reached(root) if isinstance(item, StoredFunction)]
        self._room -= len(functions)
        if self._room < 0 or len(enclosing) > limits.CALL_DEPTH:
            message = f"The blocks of this model nest more than {limits.CALL_DEPTH} deep, or multiply too far."
            raise UnreadableError(message, codes.TOO_LARGE)
        nodes = [self._node(function, enclosing) for function in functions if not _is_combine(function)]
        results = root.inputs if _is_combine(root) else nodes[-1].outputs
        statements = [*self._placeholders(functions, block), *nodes]
        statements += (Node(Kind.OUTPUT, inputs=(uid,)) for uid in results)
        graph = Graph(name, statements, slot="body" if block else "", captures=block is not None)
        if _is_combine(root):
            self._combined.add(graph)
        return graph

    def _reached(self, root: StoredFunction) -> Iterator[StoredFunction | str]:
        """Gives functions, and the uids of their leaf inputs, each after what it needs except round a loop."""
        seen, stack = {root.uid}, [(root, iter(root.inputs))]
        while stack:
            uid = next(stack[-1][1], None)
            if uid is None:
                yield stack.pop()[0]
            elif (producer := self._producer(uid)) is None:
                yield uid
            elif producer.uid not in seen:
                seen.add(producer.uid)
                stack.append((producer, iter(producer.inputs)))

    def _placeholders(self, functions: Sequence[StoredFunction], block: StoredFunction | None) -> Iterator[Node]:
        bound = {}
        if block is not None:
            first = len(block.inputs) - len(block.placeholders)
            bound = {uid: position for position, uid in enumerate(block.placeholders, first)}
        used = (uid for function in functions for uid in function.inputs)
        for uid in dict.fromkeys([*bound, *used]):
            variable = self._variables.get(uid)
            # A placeholder with an output's uid only stands in for that output.
            if variable is None or variable.role != "placeholder" or self._producer(uid):
                continue
            node = self._source(uid)
            if uid in bound:
                self._positions[node] = bound[uid]
            elif block is not None:
                node.problems = (
                    Problem(codes.INVALID_FIELD, "The block's argument map binds nothing to this placeholder."),
                )
            yield node

    def _source(self, uid: str) -> Node:
        variable = self._variables[uid]
        kind = Kind.WEIGHT if variable.role in ("parameter", "constant") else Kind.INPUT
        role = "" if variable.role == "input" else variable.role
        data = (variable.data,) if variable.data else ()
        return Node(kind, outputs=(uid,), label=variable.name, declared=(variable.type,), role=role, data=data)

    def _node(self, function: StoredFunction, enclosing: tuple[str, ...]) -> Node:
        node = Node(Kind.NODE, function.operation, function.inputs, label=function.name)
        self._function_uids[node] = function.uid
        count = _output_count(function)
        if function.operation.domain == BLOCK:
            self._add_body(node, function, enclosing)
            count = len(node.bodies[0].outputs) if node.bodies else None
        count = self._ports_used.get(function.uid, 1) if count is None else count
        node.outputs = tuple(f"{function.uid}{_OUTPUT}{port}" for port in range(count))
        stand_ins = [self._variables.get(uid) for uid in node.outputs]
        if any(stand_ins):
            node.declared = tuple(stand_in.type if stand_in else None for stand_in in stand_ins)
        return node

    def _add_body(self, node: Node, block: StoredFunction, enclosing: tuple[str, ...]) -> None:
        root = self._functions.get(block.root)
        if block.uid in enclosing:
            node.problems = (Problem(codes.RECURSIVE_BLOCK, f"The block {quoted(block.uid)} contains itself."),)
        elif root is None:
            fault = block.fault or f"The body of this block ends in {quoted(block.root)}, which is not in the file."
            node.problems = (Problem(codes.INVALID_FIELD, fault),)
        else:
            node.bodies = (self._graph(block.operation.name, root, block, (*enclosing, block.uid)),)

    def _rename(self, model: CntkModel) -> None:
        # Outer graphs first, so that they keep the plain names.
        graphs = [model.main]
        for graph in graphs:
            graphs += (body for node in graph.statements for body in node.bodies)
        statements = [node for graph in graphs for node in graph.statements]
        names = choose_names(
            [
                Unnamed(uid, node.label, node.operation.name or node.value_role)
                for node in statements
                for uid in node.outputs
            ]
        )
        for node in statements:
            if node.outputs:
                node.notes = (Note("uid", self._function_uids.get(node, node.outputs[0])),)
                if node.label and node.label != names[node.outputs[0]]:
                    node.notes += (Note("Stored name", node.label),)
            node.inputs, node.outputs = _renamed(node.inputs, names), _renamed(node.outputs, names)
        model.uids = {name: uid for uid, name in names.items()}


def _renamed(uids: Sequence[str], names: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(names.get(uid, uid) for uid in uids)


def _is_combine(function: StoredFunction) -> bool:
    """A Combine only gathers the outputs of a graph, and makes no variables."""
    return function.operation.name == "Combine" and not function.operation.domain


def _output_count(function: StoredFunction) -> int | None:
    operation = function.operation
    if operation.domain == USER:
        return None
    if operation.name == "UnpackSequenceOp":
        suppressed = operation.by_name.get("sequenceUnpackSuppressMaskOutput")
        return 1 if suppressed and suppressed.value else 2
    return 2 if operation.name == "TopK" else 1
