"""How a format's types and references are shown in hovers, hints, tables and messages."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from opgraph.graph.model import Value
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType


class Notation:
    shape_hint = "Give it one with --input, or with the `inputs` setting."
    """The hover of an input whose shape the file leaves out shows this."""

    def show_type(self, type_: TensorType) -> str:
        return str(type_)

    def dynamic_axes(self, type_: TensorType) -> list[str] | None:
        """Gives the dynamic axes for a dump, or None if the format has such axes and this value's are unknown."""
        return list(type_.dynamic_axes or ())

    def legend(self, type_: TensorType) -> Sequence[str]:
        """Gives lines that explain abbreviations in `show_type`."""
        return ()

    def type_numbering(self, operation: Operation, attribute: str) -> Mapping[Hashable, str]:
        """Gives the name of the type for each value of an attribute that holds an element type. Others have none."""
        return {}

    def reference_hint(self, value: Value) -> str:
        """Gives an inlay hint for each use of a value, where the text refers to it by a number."""
        return ""
