"""`arg_nodes`, held against the nodes.

Ids are positions, so a node that is added, removed or lost to a syntax error changes the meaning of every later id.
That is one fault: the references that it may have spoilt are left unresolved, in silence.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.mxnet.symbols import Symbol, SymbolGraph
from opgraph.text.names import counted, quoted
from opgraph.text.spans import Span


def show_node(node: Symbol) -> str:
    return quoted(node.label) if node.label else f"node {node.outputs[0]}"


def out_of_range(node_id: str, count: int) -> str:
    extent = f"ids run from 0 to {count - 1}" if count else "there are no nodes"
    return f"Node id {node_id} is out of range: {extent}."


def check_numbering(
    graph: SymbolGraph,
    nodes: Sequence[Symbol],
    heads: Sequence[Symbol],
    listed: Sequence[tuple[int, Span]] | None,
    stated_count: int | None,
    syntax_error: int | None,
) -> Iterator[Problem]:
    """`listed` is `arg_nodes`; `stated_count` is the number of nodes that `node_row_ptr` has rows for."""
    variables = [position for position, node in enumerate(nodes) if node.is_variable]
    ids = sorted(number for number, _ in listed or ())
    if syntax_error is not None:
        is_aligned = stated_count == len(nodes) if stated_count is not None else ids == variables and bool(ids)
        if not is_aligned:
            _doubt(graph, [*nodes, *heads], sum(node.span.end < syntax_error for node in nodes))
        return
    if listed is None or graph.damaged:
        return
    known = set(variables)
    wrong = [
        (number, span)
        for number, span in listed
        if number not in known and not (0 <= number < len(nodes) and nodes[number].broken)
    ]
    sound = next((i for i, pair in enumerate(zip(ids, variables, strict=False)) if pair[0] != pair[1]), None)
    if wrong and sound is not None and (shift := _shift(ids[sound:], variables[sound:], len(nodes), stated_count)):
        first = variables[sound - 1] + 1 if sound else 0
        # Among variables in a row, there is no telling which has come or gone.
        while len(ids) != len(variables) and first - 1 in known:
            first -= 1
        _doubt(graph, [*nodes, *heads], first)
        change = f"{counted(abs(shift), 'node')} {'added' if shift > 0 else 'removed'}"
        message = (
            f"The ids are out of step with the nodes, as if by {change} between {show_node(nodes[max(first - 1, 0)])} "
            f"and {show_node(nodes[variables[sound]])}. Ids are positions: renumber 'inputs', 'arg_nodes' and 'heads'."
        )
        yield Problem(codes.INVALID_FIELD, message, _label_span(nodes[variables[sound]]))
        return
    for number, span in wrong:
        if 0 <= number < len(nodes):
            message = f"'arg_nodes' lists {show_node(nodes[number])} (node {number}), which is not a variable."
            yield Problem(codes.INVALID_FIELD, message, span, group="arg_nodes")
        else:
            yield Problem(codes.UNDEFINED_NAME, out_of_range(str(number), len(nodes)), span, group="arg_nodes")
    for position in () if wrong else sorted(known.difference(ids)):
        message = f"'arg_nodes' leaves out the variable {show_node(nodes[position])} (node {position})."
        yield Problem(codes.INVALID_FIELD, message, _label_span(nodes[position]), Severity.WARNING, "arg_nodes")


def _shift(ids: Sequence[int], variables: Sequence[int], count: int, stated_count: int | None) -> int:
    """Gives how far the variables have moved since their ids were written, or 0 if the ids are otherwise wrong."""
    shifts = {new - old for old, new in zip(ids[::-1], variables[::-1], strict=False)}
    if len(shifts) != 1:
        return 0
    shift = shifts.pop()
    is_confirmed = len(ids) > 1 if stated_count is None else shift == count - stated_count
    return shift if is_confirmed else 0


def _doubt(graph: SymbolGraph, symbols: Sequence[Symbol], first: int) -> None:
    """Cuts every reference to an id from `first` on."""

    def kept(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name if name and int(name) < first else "" for name in names)

    graph.damaged = True
    for symbol in symbols:
        if (references := (kept(symbol.inputs), kept(symbol.controls))) != (symbol.inputs, symbol.controls):
            (symbol.inputs, symbol.controls), symbol.broken = references, True


def _label_span(node: Symbol) -> Span:
    return node.layout.label.moved(node.start) if node.layout and node.layout.label else node.span
