"""`dump --style table`: whole tables, or the same facts within a width."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import all_bindings
from opgraph.analysis.order import compute_order
from opgraph.analysis.receptive_field import receptive_fields
from opgraph.analysis.resolution import input_size, output_size
from opgraph.analysis.type_names import type_names
from opgraph.cli.dumps.filters import listed_statements
from opgraph.cli.dumps.prefixes import ELLIPSIS, choose_prefixes, shortened
from opgraph.graph.dimensions import Dim, show_dim
from opgraph.graph.model import Graph, Node, Value
from opgraph.text.names import counted, printable
from opgraph.text.tables import GAP, Columns, beside, comma_items, flowed, usual_width, whole_table, width_of, wrapped

_NODE_HEADERS = ("order", "node", "operator", "inputs", "result", "type")
_FITTED_HEADERS = ("order", "node", "operator", "result", "type", "inputs")
_IMAGE_HEADERS = ("in", "out", "field", "stride", "padding")
_BINDING_HEADERS = ("call", "block", "placeholder", "argument")
_RESULT_NUMBER = re.compile(r"_output_[0-9]+\Z")
_INDENT = 4
_NARROWEST_CALLS = 70
_MANY_SOURCES = 10
# A table is easier to scan than calls, unless its wrapped cells make it this many times as long.
_MOST_TABLE_LENGTH = 1.25
# A heading is repeated after this many lines, so that one is on the screen.
_LINES_UNDER_HEADING = 40


class _Result(NamedTuple):
    name: str
    type: str


class _Row(NamedTuple):
    """What is shown of one statement. All of it is printable."""

    order: str
    label: str
    operator: str
    inputs: list[str]
    controls: list[str]
    results: list[_Result]
    image: list[str]
    """A cell for each of `_IMAGE_HEADERS`."""

    @property
    def name(self) -> str:
        return self.results[0].name if self.results else self.label

    @property
    def operands(self) -> str:
        return ", ".join([*self.inputs, *(f"^{name}" for name in self.controls)])


def dump_text(analysis: Analysis, chosen: Collection[Node] | None, width: int) -> str:
    """Shows the chosen statements, or all of them for None. A width of 0 sets no limit."""
    sections: list[Sequence[str]] = []
    shown: list[Node] = []
    total = 0
    for graph in analysis.model.graphs():
        statements = listed_statements(analysis, graph)
        total += len(statements)
        statements = [node for node in statements if chosen is None or node in chosen]
        if statements or chosen is None:
            sections.append(_prose(_title(analysis, graph), width))
            sections += _graph_tables([_row(analysis, node) for node in statements], width)
            shown += statements
    if bindings := list(_bindings(analysis, chosen)):
        sections += [["Bindings"], _small_table(_BINDING_HEADERS, bindings, width)]
    types = dict.fromkeys(analysis.type_of(value) for node in shown for value in analysis.results(node))
    if legend := dict.fromkeys(line for type_ in types for line in analysis.notation.legend(type_)):
        sections.append([part for line in legend for part in _prose(line, width)])
    if chosen is not None:
        sections.append(_prose(f"Showing {len(shown):,} of {counted(total, 'row')}.", width))
    return "\n\n".join("\n".join(section) for section in sections)


def _title(analysis: Analysis, graph: Graph) -> str:
    return f"{'Graph' if graph is analysis.model.main else 'Block'} {graph.qualified_name or graph.slot}"


def _prose(text: str, width: int) -> list[str]:
    return wrapped(printable(text), width) if width else [printable(text)]


def _row(analysis: Analysis, node: Node) -> _Row:
    conventions, order = analysis.conventions, compute_order(analysis, node)
    operands = zip(node.inputs, analysis.operands(node), strict=True)
    types = (f"{name}={dtype}" for name, dtype in type_names(analysis).numbers_of(node.operation).items())
    field = receptive_fields(analysis).get(node) or (None, None, None)
    return _Row(
        order="" if order is None else str(order),
        label=printable(node.label),
        operator=printable(" ".join([str(node.operation) or f"({node.value_role})", *types])),
        inputs=[printable(conventions.value_name(value) if value else name) for name, value in operands],
        controls=[printable(name) for name in analysis.control_ids(node)],
        results=[
            _Result(printable(conventions.value_name(value)), printable(_type_text(analysis, value)))
            for value in analysis.results(node)
        ],
        image=[_pair_text(pair) for pair in (input_size(analysis, node), output_size(analysis, node), *field)],
    )


def _type_text(analysis: Analysis, value: Value) -> str:
    return analysis.notation.show_type(analysis.type_of(value))


def _pair_text(pair: tuple[Dim, Dim] | None) -> str:
    return printable(" x ".join(f"({size})" if " " in size else size for size in map(show_dim, pair or ())))


def _bindings(analysis: Analysis, chosen: Collection[Node] | None) -> Iterator[list[str]]:
    conventions = analysis.conventions
    for binding in all_bindings(analysis, chosen):
        if binding.argument is not None and binding.placeholder.outputs:
            values = map(conventions.value_name, (Value(binding.placeholder, 0), binding.argument))
            yield [printable(cell) for cell in (conventions.node_name(binding.call), binding.block.name, *values)]


def _graph_tables(rows: Sequence[_Row], width: int) -> list[list[str]]:
    if not rows:
        return []
    cells = [each for row in rows for each in _whole_cells(row)]
    if whole := whole_table((*_NODE_HEADERS, *_IMAGE_HEADERS), cells, width):
        return [whole]
    # A long list of inputs and weights needs other columns than the nodes after it.
    sources = sum(1 for _ in takewhile(lambda row: row.operator.startswith("("), rows))
    parts = [rows[:sources], rows[sources:]] if _MANY_SOURCES <= sources < len(rows) else [rows]
    sections = [_fitted_nodes(part, width) for part in parts]
    if images := [row for row in rows if any(row.image[2:])]:
        sections += [["Receptive fields"], _fitted_images(images, width)]
    return sections


def _whole_cells(row: _Row) -> Iterator[Sequence[str]]:
    first, *others = row.results or [_Result("", "")]
    yield row.order, row.label, row.operator, row.operands, *first, *row.image
    for other in others:
        yield "", "", "", "", *other, *[""] * len(row.image)


def _fitted_nodes(rows: Sequence[_Row], width: int) -> list[str]:
    """Gives a narrower table if there is room for one, and otherwise writes each node as a call."""
    rows = [_without_repeated_label(row) for row in rows]
    prefixes = choose_prefixes([[row.name, row.label, *row.inputs] for row in rows])
    rows = [_with_prefix(row, prefix) for row, prefix in zip(rows, prefixes, strict=True)]
    has_node_column = 2 * sum(bool(row.label) for row in rows) > len(rows)
    cells = [list(_fitted_cells(row, has_node_column)) for row in rows]
    columns = Columns(_FITTED_HEADERS, [each for group in cells for each in group], ends_in_list=True)
    calls = _as_calls(rows, width)
    if columns.fit(width):
        bodies = [[line for each in group for line in columns.lines(each, width)] for group in cells]
        if sum(map(len, bodies)) <= _MOST_TABLE_LENGTH * sum(map(len, calls)):
            return [*columns.heading(), *_under_prefixes(bodies, prefixes, width)]
    return _under_prefixes(calls, prefixes, width)


def _without_repeated_label(row: _Row) -> _Row:
    """Most formats name a result after its node, and PyTorch's older exporter only adds `_output_0`."""
    is_repeated = row.results and row.label in (row.name, _RESULT_NUMBER.sub("", row.name))
    return row._replace(label="") if is_repeated else row


def _with_prefix(row: _Row, prefix: str) -> _Row:
    return row._replace(
        label=shortened(row.label, prefix),
        inputs=[shortened(name, prefix) for name in row.inputs],
        controls=[shortened(name, prefix) for name in row.controls],
        results=[_Result(shortened(name, prefix), type_) for name, type_ in row.results],
    )


def _fitted_cells(row: _Row, has_node_column: bool) -> Iterator[Sequence[str]]:
    first, *others = row.results or [_Result("", "")]
    if has_node_column or not row.label:
        yield row.order, row.label, row.operator, *first, row.operands
    else:
        yield row.order, "", f"{row.operator} [{row.label}]", *first, row.operands
    for other in others:
        yield "", "", "", *other, ""


def _as_calls(rows: Sequence[_Row], width: int) -> list[list[str]]:
    """Writes `7 MatMul [node] (x, w) -> y: float32[2, 3]` for each row. Given room, the types form a column."""
    digits = max(len(row.order) for row in rows)
    indent = digits + 3
    type_column = width - usual_width((result.type for row in rows for result in row.results), share=0.98)
    call_width = type_column - GAP if type_column >= _NARROWEST_CALLS else width
    bodies = []
    for row in rows:
        parts = [f"[{row.label}]"] if row.label else []
        parts += comma_items(f"({row.operands})") if row.operands else []
        lines = flowed(wrapped(f"{row.order:>{digits}} {row.operator}", call_width), parts, call_width, indent)
        for name, type_ in row.results:
            if call_width < width:
                lines = flowed(lines, [f"-> {name}"], call_width, indent)
                lines = beside(lines, type_, type_column, width)
            elif row.operands and width_of(f"-> {name}: {type_}") <= width - indent:
                lines = flowed(lines, [f"-> {name}: {type_}"], width, indent)
            else:
                lines = flowed(lines, [f"-> {name}:", type_], width, indent)
        bodies.append(lines)
    return bodies


def _under_prefixes(bodies: Sequence[Sequence[str]], prefixes: Sequence[str], width: int) -> list[str]:
    """Joins the lines of the rows, with a heading wherever the prefix changes."""
    lines: list[str] = []
    present, heading_line = "", 0
    for body, prefix in zip(bodies, prefixes, strict=True):
        is_far_above = prefix and len(lines) - heading_line > _LINES_UNDER_HEADING
        if prefix != present or (is_far_above and any(ELLIPSIS in line for line in body)):
            lines += [""] if lines else []
            lines += wrapped(f"{ELLIPSIS} = {prefix}", width)
            present, heading_line = prefix, len(lines)
        lines += body
    return lines


def _fitted_images(rows: Sequence[_Row], width: int) -> list[str]:
    """The sizes are left out if there is no room for them, since the types above have them too."""
    cells = [[row.name, *row.image] for row in rows]
    headers = ("result", *_IMAGE_HEADERS)
    if not Columns(headers, cells).fit(width):
        cells = [[row.name, "", "", *row.image[2:]] for row in rows]
    return _small_table(headers, cells, width)


def _small_table(headers: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> list[str]:
    """Gives a table or, if there is no room for one, each row's cells after their headers."""
    if whole := whole_table(headers, rows, width):
        return whole
    prefixes = choose_prefixes(rows)
    rows = [[shortened(cell, prefix) for cell in row] for row, prefix in zip(rows, prefixes, strict=True)]
    columns = Columns(headers, rows)
    if columns.fit(width):
        return [*columns.heading(), *_under_prefixes([columns.lines(row, width) for row in rows], prefixes, width)]
    bodies = []
    for first, *others in rows:
        parts = [f" {header} {cell}" for header, cell in zip(headers[1:], others, strict=True) if cell]
        bodies.append(flowed(wrapped(first, width), parts, width, _INDENT))
    return _under_prefixes(bodies, prefixes, width)
