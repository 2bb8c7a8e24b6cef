"""Which statements get a box, or a place in a closed one."""

from __future__ import annotations

from collections.abc import Callable

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Node
from opgraph.picture.arithmetic import ShapeArithmetic
from opgraph.picture.remarks import Remarks
from opgraph.picture.searching import is_default_holder
from opgraph.picture.sources import stored_behind

_NEVER_DRAWN = (Kind.DECLARATION, Kind.UNREADABLE)


class Visibility:
    def __init__(
        self,
        analysis: Analysis,
        remarks: Remarks,
        is_pinned: Callable[[Node], bool],
        *,
        weights: bool,
        shape_arithmetic: bool,
    ) -> None:
        """A statement that is pinned is drawn even if it is a weight or shape arithmetic."""
        self._analysis = analysis
        self._remarks = remarks
        self._is_pinned = is_pinned
        self._with_weights = weights
        self._with_arithmetic = shape_arithmetic
        self._arithmetic = ShapeArithmetic(analysis)
        self.left_out: set[Node] = set()
        """The shape arithmetic that was asked about, and is not drawn."""

    def is_drawn(self, node: Node) -> bool:
        if node.kind in _NEVER_DRAWN:
            return False
        if self._is_pinned(node):
            return True
        if is_default_holder(self._analysis, node):
            return False
        if not self._with_arithmetic and node in self._arithmetic and not self._remarks.marks(node):
            self.left_out.add(node)
            return False
        if stored_behind(self._analysis, node) is None:
            return True
        return self._with_weights and not self._serves_only_hidden_nodes(node)

    def _serves_only_hidden_nodes(self, weight: Node) -> bool:
        users = [user for name in weight.outputs for user in self._analysis.scope(weight.graph).users.get(name, ())]
        return bool(users) and not any(self.is_drawn(user) for user in users if user is not weight)
