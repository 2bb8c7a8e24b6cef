"""What a format provides so that its random nodes can be given seeds."""

from __future__ import annotations

from opgraph.graph.model import Node
from opgraph.text.spans import Edit


class Seeder:
    """The defaults suit a format whose files hold no seeds."""

    def lacks_seed(self, node: Node) -> bool:
        return False

    def add_seed(self, node: Node, seed: int) -> list[Edit]:
        """`seed` is positive, and exact as a float32."""
        return []

    def stays_random(self, node: Node) -> str:
        """Gives a clause that says why a node's results may differ between runs even after `add_seed`, or nothing."""
        return ""
