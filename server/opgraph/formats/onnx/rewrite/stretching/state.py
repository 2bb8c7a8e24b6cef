"""What is known of the axes so far, as they are followed from node to node."""

from __future__ import annotations

from collections.abc import Mapping

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.rewrite.constants import Constants
from opgraph.formats.onnx.rewrite.draft import Draft, NodeWriter
from opgraph.formats.onnx.rewrite.sizes import CannotMendError, SizeWriter, input_axes
from opgraph.formats.onnx.rewrite.stretching.regrouping import Factors
from opgraph.graph.dimensions import Dim, Expr, substitute, symbol, symbols_of
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import resized
from opgraph.shapes.errors import known


class Stretch:
    def __init__(
        self, draft: Draft, analysis: Analysis, axes: Mapping[str, Mapping[str, int]], old_sizes: Mapping[str, int]
    ) -> None:
        """`axes` has each axis's position in each input that has it."""
        self._old_sizes = {symbol(name): size for name, size in old_sizes.items()}
        self.writer = NodeWriter(draft, draft.model.graph)
        self.constants = Constants(draft, draft.model.graph)
        self.factors = Factors(self._old_sizes)
        self.types: dict[str, TensorType] = {}
        """These are the new types of the values that depend on the axes."""
        self.seen: dict[Expr, None] = {}
        """These are the sizes that have come from the axes so far."""
        self.sums: dict[str, list[Dim]] = {}
        """For each sum along the axes, this has the old sizes that it was taken over."""
        sources = input_axes(analysis)
        for name, inputs in axes.items():
            sources[symbol(name)] = next(iter(inputs.items()))
            for each, position in inputs.items():
                old = self.types.get(each) or analysis.type_of(known(analysis.find_value(each)))
                self.record(each, resized(old, {position: symbol(name)}))
        self.sizes = SizeWriter(self.writer, sources)

    def is_stretched(self, size: Dim) -> bool:
        return not symbols_of(size).isdisjoint(self._old_sizes)

    def old(self, size: Dim) -> Dim:
        return substitute(size, self._old_sizes)

    def record(self, name: str, type_: TensorType) -> None:
        self.types[name] = type_
        self.seen |= {size: None for size in type_.shape or () if isinstance(size, Expr) and self.is_stretched(size)}


def may_be_baked(subject: str) -> CannotMendError:
    return CannotMendError(f"{subject} may have been computed from the old size, or may be meant as it is")
