"""The resolution and the receptive field of a value that is an image."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.analysis import resolution
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.receptive_field import receptive_fields
from opgraph.graph.dimensions import Dim, dim_json, show_dim
from opgraph.graph.model import Kind, Value
from opgraph.ide.markup import InlineCode, Line


def image_lines(analysis: Analysis, value: Value) -> Iterator[Line]:
    size = _showable(resolution.size_of(analysis, value)) if value.node.kind is not Kind.WEIGHT else None
    before = size and _showable(resolution.input_size(analysis, value.node))
    if size and before and before != size:
        yield ["Resolution: ", InlineCode(_pair(size)), ", from ", InlineCode(_pair(before))]
    elif size:
        yield ["Resolution: ", InlineCode(_pair(size))]
    field = receptive_fields(analysis).get(value.node) if value.node.kind is Kind.NODE else None
    if field is not None:
        parts = (
            InlineCode(_pair(field.size)),
            ", stride ",
            InlineCode(_pair(field.stride)),
            ", padding ",
            InlineCode(_pair(field.padding)),
        )
        yield ["Receptive field: ", *parts]


def _showable(size: resolution.Size | None) -> resolution.Size | None:
    """A size that an input leaves unnamed prints as a question mark."""
    return size if size and any(dim_json(dim) is not None for dim in size) else None


def _pair(sizes: tuple[Dim, Dim]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(f"({shown})" if " " in shown else shown for shown in map(show_dim, sizes))
