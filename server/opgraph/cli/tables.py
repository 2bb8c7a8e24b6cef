"""`dump --style table`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import all_bindings
from opgraph.analysis.order import compute_order
from opgraph.analysis.receptive_field import receptive_fields
from opgraph.analysis.resolution import input_size, output_size
from opgraph.graph.dimensions import Dim, show_dim
from opgraph.graph.model import Graph, Kind, Value
from opgraph.text.names import printable


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns with nothing in them are left out."""
    from tabulate import tabulate

    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    kept = [i for i in range(len(headers)) if any(row[i] for row in cells)]
    return tabulate([[row[i] for i in kept] for row in cells], [headers[i] for i in kept], disable_numparse=True)


def tables(analysis: Analysis) -> str:
    headers = ("order", "node", "operator", "inputs", "result", "type", "in", "out", "field", "stride", "padding")
    parts = [
        f"{'Graph' if graph is analysis.model.main else 'Block'} {printable(graph.qualified_name or graph.slot)}\n\n"
        + table(headers, _rows(analysis, graph))
        for graph in analysis.model.graphs()
    ]
    conventions = analysis.conventions
    bindings = [
        (
            conventions.node_name(binding.call),
            binding.block.name,
            conventions.value_name(Value(binding.placeholder, 0)),
            conventions.value_name(binding.argument),
        )
        for binding in all_bindings(analysis)
        if binding.argument is not None and binding.placeholder.outputs
    ]
    if bindings:
        parts.append("Bindings\n\n" + table(("call", "block", "placeholder", "argument"), bindings))
    types = dict.fromkeys(
        analysis.type_of(value) for graph in analysis.model.graphs() for value in analysis.values(graph)
    )
    if legend := dict.fromkeys(line for type_ in types for line in analysis.notation.legend(type_)):
        parts.append("\n".join(map(printable, legend)))
    return "\n\n".join(parts)


def _rows(analysis: Analysis, graph: Graph) -> Iterator[Sequence[object]]:
    conventions = analysis.conventions
    for node in analysis.index.ordering(analysis.scope(graph)).statements():
        if node.kind not in (Kind.NODE, Kind.INPUT, Kind.WEIGHT):
            continue
        operands = zip(node.inputs, analysis.operands(node), strict=True)
        inputs = [conventions.value_name(value) if value else name for name, value in operands]
        head = (
            compute_order(analysis, node),
            node.label,
            str(node.operation) or f"({node.value_role})",
            ", ".join([*inputs, *(f"^{name}" for name in analysis.control_ids(node))]),
        )
        results = [
            (conventions.value_name(value), analysis.notation.show_type(analysis.type_of(value)))
            for value in analysis.results(node)
        ]
        field = receptive_fields(analysis).get(node) or (None, None, None)
        tail = [*map(_show_pair, (input_size(analysis, node), output_size(analysis, node), *field))]
        first, *others = results or [("", "")]
        yield (*head, *first, *tail)
        yield from ((*[None] * len(head), *other, *[None] * len(tail)) for other in others)


def _show_pair(pair: tuple[Dim, Dim] | None) -> str | None:
    return pair and " x ".join(f"({size})" if " " in size else size for size in map(show_dim, pair))
