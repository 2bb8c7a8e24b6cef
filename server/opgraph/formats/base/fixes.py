"""The edits that only quick fixes need of a format. Each gives no edits where it does not apply."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from opgraph.graph.dimensions import Dim
from opgraph.graph.model import Graph, Node
from opgraph.graph.types import Shape, TensorType
from opgraph.text.spans import Edit


class FixWriter:
    def must_list_weights_as_inputs(self) -> bool:
        """Tells whether the input that goes with a weight is a formality, and no part of the model's interface."""
        return False

    def import_version(self, domain: str) -> int | None:
        """Gives the version of a domain's operator set that a graph which lacks it should import."""
        return None

    def add_import(self, root: Graph, domain: str, version: int) -> list[Edit]:
        return []

    def lower_header(self, subject: str, limit: int) -> Iterable[tuple[str, Callable[[], list[Edit]]]]:
        """Gives the title and the edits of each exact way to bring a version in the header within a target's limit."""
        return ()

    def declarable(self, dim: Dim) -> Dim:
        """Gives as much of a size as a declaration can state."""
        return dim if isinstance(dim, int) else None

    def redeclare(self, node: Node, port: int, declared: TensorType, shape: Shape) -> list[Edit]:
        """Gives one of the types that a statement declares another shape."""
        return []

    def redeclare_element(self, declaration: Node, dtype: str) -> list[Edit]:
        """Gives the type that an output or a declaration states another element type."""
        return []

    def is_cast(self, node: Node) -> bool:
        """Tells whether a node converts to an element type that `recast` can change."""
        return False

    def recast(self, cast: Node, dtype: str) -> list[Edit]:
        return []

    def reshape_target(self, node: Node) -> int | None:
        """Tells which input of a reshaping node lists the sizes, with -1 for what is left. Any other node has none."""
        return None

    def zero_keeps_size(self, reshape: Node) -> bool:
        """Tells whether a 0 among a reshaping node's sizes stands for the size that its input has on that axis."""
        return False

    def set_element(self, constant: Node, values: Sequence[int], index: int, value: int) -> list[Edit]:
        """Changes one element of a list of integers that a statement holds, and that is now `values`."""
        return []
