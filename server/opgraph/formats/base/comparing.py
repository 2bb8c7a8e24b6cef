"""What a format tells `opgraph diff`: which parts of a file carry meaning, and which are only spelling."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.formats.base.listing import Spelling
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType


class Meaning(NamedTuple):
    """What a node does, in terms that are equal however the file spells it."""

    operator: str
    """It is `CALL` if the operator is one of the model's functions, since their names mean nothing."""
    attributes: Mapping[str, Attribute]
    defaults: Mapping[str, Attribute] = {}
    """The values that attributes have when they are left out."""
    unread: str = ""
    """A clause that says what part of the node the reader did not keep, if any."""


CALL = "a call"


class Comparing:
    """The defaults suit a format that keeps its weights, and names its inputs and outputs."""

    spelling = Spelling()
    settings: tuple[str, ...] = ()
    """The properties of the header that affect how the model runs. The others only describe it."""
    orders_inputs = False
    """Whether callers may rely on the order of the inputs."""
    orders_outputs = True
    quantising_words: tuple[str, ...] = ()
    """An operator whose name has one of these works on quantised numbers, or converts to or from them."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    def meaning(self, operation: Operation, root: Graph) -> Meaning:
        """Gives the meaning of an operation in the top-level graph or the function `root`."""
        return Meaning(str(operation), operation.by_name)

    def quantises(self, operator: str) -> bool:
        return any(word in operator for word in self.quantising_words)

    def constant(self, node: Node) -> TensorType | None:
        """Gives the type of a weight, or of a node that only holds a tensor. Gives None for any other statement."""
        return node.declared_type if node.kind is Kind.WEIGHT else None

    def printed_value(self, node: Node) -> str:
        """Gives a constant's whole value, in a format that has it only as text."""
        return ""

    def why_no_data(self, node: Node) -> str:
        """Gives a clause that says why a tensor's elements cannot be read, though it is no tensor of strings."""
        return "the elements are left out of the file, or are in a form that opgraph does not read"

    def has_default(self, node: Node) -> bool:
        """Tells whether an input that a weight also defines may be fed in place of that weight."""
        return True

    def input_name(self, node: Node) -> str:
        """Gives the name by which callers feed an input, or "" if it has none."""
        return node.outputs[0]

    def output_name(self, node: Node) -> str:
        """Gives the name by which callers fetch an output, or "" if they know it by its position."""
        return node.inputs[0] if node.inputs else ""

    def unstated_outputs(self) -> list[Node]:
        """Gives the nodes that callers fetch, if the file names no outputs."""
        return []

    def placeholders(self, block: Graph) -> Mapping[Node, Hashable]:
        """Gives each placeholder of a block with what binds it, which is usually its position."""
        return {node: position for position, node in enumerate(block.inputs)}

    def results(self, block: Graph) -> Mapping[Node, Hashable]:
        """Gives each OUTPUT of a block with its position, or with None if it has none."""
        return {node: position for position, node in enumerate(block.outputs)}

    def unread_parts(self) -> list[str]:
        """Gives clauses that name what the model has, outside its graphs, that affects how it runs."""
        return []
