"""What the hovers of values and of operators both say about a statement."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.order import compute_order
from opgraph.graph.dimensions import Expr, show_dim
from opgraph.graph.model import Kind, Node, Note, Value
from opgraph.graph.types import Element, TensorType
from opgraph.ide.markup import Block, Bullets, CodeBlock, Inline, InlineCode, Line, Link, Paragraph

MOST_LISTED = 8
_MOST_ELEMENTS = 16


def typed_name(analysis: Analysis, value: Value, type_: TensorType | None = None) -> str:
    conventions = analysis.conventions
    return f"{conventions.value_name(value)}: {analysis.notation.show_type(type_ or analysis.type_of(value))}"


def mention(analysis: Analysis, node: Node) -> Line:
    """Refers to a statement by its name and operator."""
    name, operator = analysis.conventions.node_name(node), str(node.operation)
    if node.kind is Kind.OUTPUT:
        return ["the output of ", InlineCode(node.graph.name)] if node.graph.is_block else ["the graph's output"]
    if not (name and operator):
        return [InlineCode(name or operator)]
    return [InlineCode(name), " (", operator, ")"]


def with_more(lines: Sequence[Line], count: int) -> list[Line]:
    """`count` is how many there are in all."""
    return [*lines, [f"and {count - len(lines):,} more"]] if count > len(lines) else list(lines)


def order_phrase(analysis: Analysis, node: Node) -> str:
    order = compute_order(analysis, node) if node.kind is Kind.NODE else None
    return "" if order is None else f", compute order {order:,}"


def show_values(type_: TensorType) -> str:
    """Nested as the tensor is, if all of it is shown; empty if nothing is known."""
    values, shape = type_.values, type_.shape or ()
    if values is None or (values and all(value is None for value in values)):
        return ""
    shown = [_show_element(value, type_.dtype) for value in values[:_MOST_ELEMENTS]]
    if len(values) > _MOST_ELEMENTS:
        return f"[{', '.join(shown)}, ...]"
    if not shape and len(shown) == 1:
        return shown[0]
    for size in reversed(shape[1:]):
        if isinstance(size, int) and size:
            shown = [f"[{', '.join(shown[i : i + size])}]" for i in range(0, len(shown), size)]
    return f"[{', '.join(shown)}]"


def _show_element(value: Element, dtype: str | None) -> str:
    if value is None or isinstance(value, Expr):
        return show_dim(value)
    if dtype == "bool":
        return "true" if value else "false"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def provenance(analysis: Analysis, notes: Sequence[Note], module: Sequence[str] = ()) -> Iterator[Block]:
    """Yields what the exporter recorded."""
    lines: list[Line] = [["Module: ", InlineCode(" > ".join(module))]] if module else []
    long_notes = []
    for note in notes[: 2 * MOST_LISTED]:
        if "\n" in note.text.strip():
            long_notes.append(note)
        else:
            text: Line = [" ", InlineCode(note.text.strip())] if note.text.strip() else []
            lines.append([*_heading(analysis, note), *text])
    yield Bullets(lines)
    for note in long_notes:
        yield Paragraph(_heading(analysis, note))
        yield CodeBlock(note.text.strip("\n").splitlines())


def _heading(analysis: Analysis, note: Note) -> list[Inline]:
    if not note.file:
        return [f"{note.title}:"]
    place = re.split(r"[/\\]", note.file)[-1] + (f":{note.line}" if note.line else "")
    file = _source_file(analysis, note.file)
    return [f"{note.title}: ", Link(place, f"{file.as_uri()}#L{note.line or 1}") if file else InlineCode(place)]


def _source_file(analysis: Analysis, recorded: str) -> Path | None:
    """Finds the recorded file. Models move between machines, so the path's end is also tried near the model."""
    parts = [part for part in re.split(r"[/\\]", recorded) if part not in ("", ".", "..")][-MOST_LISTED:]
    folders = analysis.model.path.absolute().parents[:3] if analysis.model.path else ()
    nearby = (folder.joinpath(*parts[skipped:]) for skipped in range(len(parts)) for folder in folders)
    # Looking at a network share that a model names would send it the user's credentials.
    own = [Path(recorded)] if Path(recorded).is_absolute() and not re.match(r"[/\\]{2}", recorded) else []
    return next((file for file in (*own, *nearby) if _is_file(file)), None)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
