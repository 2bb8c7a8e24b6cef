"""What differs between frameworks in how a graph hangs together. Each format hands one to the shared code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from opgraph.diagnostics.problems import Part
from opgraph.graph.model import Graph, Kind, Model, Node, Value
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType
from opgraph.text.names import counted, quoted
from opgraph.text.spans import Span

if TYPE_CHECKING:
    from numpy.typing import NDArray


class PlaceholderLink(NamedTuple):
    """What one placeholder of a block is bound to."""

    placeholder: Node
    argument: int | None
    """An index into the calling node's inputs."""
    feedback: Node | None = None
    """In a loop, the OUTPUT whose value it takes from the second turn on."""


class Mention(NamedTuple):
    """A place outside the statements that names a part of one, as a signature names a function's result."""

    span: Span
    node: Node
    part: Part


class Conventions:
    """The defaults suit a format that addresses values by name and asks for nothing more."""

    addresses_by_node = False
    """Whether an input names a node and a port of it, and not a value."""
    has_unique_labels = False
    """Whether two nodes of a graph must not have the same label."""
    has_unique_names = False
    """Whether `unique_name` gives any."""
    reshaping_operators: Sequence[str] = ()
    """Their result has the elements of their first operand, in the same order."""
    shape_operators: Sequence[str] = ()
    """Their result depends on their operand's shape, but not on its elements."""
    size_operators: Sequence[str] = ()
    """Their result is their operand's shape, its rank or its number of elements."""
    type_copying_operators: Sequence[str] = ()
    """Of all operands but the first, they read only the element type."""
    rearranging_operators: Sequence[str] = ()
    """Their result, unless it is empty, has every element of their first operand."""
    joining_operators: Sequence[str] = ()
    """Their result has every element of every operand."""
    slicing_operators: Sequence[str] = ()
    """Their result has some of the elements of their first operand, and none of them twice."""
    lookup_operators: Sequence[str] = ()
    """They fail if any one of their indices is out of range."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def compute_integers(
        self, node: Node, operands: Sequence[NDArray[Any] | None], shape: tuple[int, ...]
    ) -> NDArray[Any] | None:
        """Gives a sound node's first result, which has that shape. None stands for an array that is not known."""
        return None

    def value_id(self, value: Value) -> str:
        """Gives a value's id in dumps and on the command line."""
        return value.node.outputs[value.port]

    def value_name(self, value: Value) -> str:
        """Gives what messages and hovers call it."""
        return self.value_id(value)

    def node_id(self, node: Node) -> str:
        return node.label or next(filter(None, node.outputs), "")

    def node_name(self, node: Node) -> str:
        """Gives what messages, hovers and outlines call it."""
        return self.node_id(node)

    def output_count(self, node: Node) -> int | None:
        """Gives the number of a statement's results, or None if that cannot be told."""
        return len(node.outputs)

    def port_number(self, producer: Node, port: str) -> int | None:
        """Gives the result that a named port stands for; None if the producer has no such port."""
        return None

    def missing_port(self, producer: Node, port: int | str) -> str:
        """Gives the message for an input that asks a node for a result that it does not have."""
        shown = quoted(port) if isinstance(port, str) else port
        message = f"{quoted(self.node_name(producer))} has no output {shown}"
        count = self.output_count(producer)
        return f"{message}." if count is None else f"{message}: it has {counted(count, 'output')}."

    def mentions_in(self, graph: Graph) -> Iterable[Mention]:
        """Gives the mentions that lie in a graph's text. They may be of statements in another graph."""
        return ()

    def unique_name(self, node: Node) -> str:
        """Gives a name besides its `outputs` that no other statement of the graph may have, or empty."""
        return ""

    def carries_own_type(self, node: Node) -> bool:
        """Tells whether a statement stores its value with its type, so that nothing relies on a declaration of it."""
        return node.kind is Kind.WEIGHT

    def closes_loop(self, producer: Node, consumer: Node) -> bool:
        """Tells whether a cycle through this edge is a legal loop. Only asked of edges on a cycle."""
        return False

    def callees(self, operation: Operation) -> Sequence[Graph]:
        """Gives the model's functions that an operation calls."""
        return ()

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        """Tells how a node binds the placeholders of one of its bodies or callees."""
        return [PlaceholderLink(node, i if i < len(call.inputs) else None) for i, node in enumerate(block.inputs)]

    def result_links(self, call: Node, block: Graph) -> Sequence[tuple[Node, int]]:
        """Gives each OUTPUT of the block that leaves it, with the result of the call that it becomes."""
        return [(node, i) for i, node in enumerate(block.outputs)]

    def spatial_axes(self, type_: TensorType, readers: Sequence[Node]) -> tuple[int, int] | None:
        """Height and width of an image tensor whose roles do not tell them."""
        return (2, 3) if type_.rank in (4, None) else None
