"""What differs between frameworks in how a graph hangs together. Each format hands one to the shared code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import LABEL, Problem, Severity
from opgraph.graph.model import Graph, Model, Node, Value
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType
from opgraph.text.names import counted, quoted

if TYPE_CHECKING:
    from opgraph.graph.scope import Scope


class PlaceholderLink(NamedTuple):
    """What one placeholder of a block is bound to."""

    placeholder: Node
    argument: int | None
    """An index into the calling node's inputs."""
    feedback: Node | None = None
    """In a loop, the OUTPUT whose value it takes from the second turn on."""


class Conventions:
    """The defaults suit a format that addresses values by name and asks for nothing more."""

    out_of_order: Severity | None = None
    """How bad it is to use a value above its definition; None if the format allows it."""
    duplicate_labels: Severity | None = None
    reading_top_level = Severity.ERROR
    """How bad it is for a function to read a value of the top-level graph."""
    recursion = Severity.ERROR
    reports_shadowing = False
    reports_unused = False
    shape_hint = "Give it one with --input, or with the `inputs` setting."
    """Shown in the hover of an input whose shape the file leaves out."""

    def __init__(self, model: Model) -> None:
        self.model = model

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
        """How many results a statement has; None if that cannot be told."""
        return len(node.outputs)

    def port_number(self, producer: Node, port: str) -> int | None:
        """Gives the result that a named port stands for; None if the producer has no such port."""
        return None

    def missing_name(self, name: str, graph: Graph) -> str:
        """Gives the message for a name that nothing defines, where the usual one would mislead; or empty."""
        return ""

    def missing_port(self, producer: Node, port: int | str) -> str:
        """Gives the message for an input that asks a node for a result that it does not have."""
        shown = quoted(port) if isinstance(port, str) else port
        message = f"{quoted(self.node_name(producer))} has no output {shown}"
        count = self.output_count(producer)
        return f"{message}." if count is None else f"{message}: it has {counted(count, 'output')}."

    def unique_name(self, node: Node) -> str:
        """Gives a name besides its `outputs` that no other statement of the graph may have, or empty."""
        return ""

    def name_clash(self, name: str) -> Problem:
        """Gives what to say at each repeat of a `unique_name`."""
        return Problem(codes.DUPLICATE_NAME, f"{quoted(name)} is already defined.", LABEL)

    def label_clash_severity(self, nodes: Sequence[Node]) -> Severity | None:
        """How bad it is that these nodes have one label."""
        return self.duplicate_labels

    def redefinition_severity(self, nodes: Sequence[Node]) -> Severity:
        """How bad it is that these statements define one name."""
        return Severity.ERROR

    def closes_loop(self, producer: Node, consumer: Node) -> bool:
        """Tells whether a cycle through this edge is a legal loop. Only asked of edges on a cycle."""
        return False

    def callees(self, operation: Operation) -> Sequence[Graph]:
        """Gives the model's functions that an operation calls."""
        return ()

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        """How a node binds the placeholders of one of its bodies or callees."""
        return [PlaceholderLink(node, i if i < len(call.inputs) else None) for i, node in enumerate(block.inputs)]

    def result_links(self, call: Node, block: Graph) -> Sequence[tuple[Node, int]]:
        """Gives each OUTPUT of the block that leaves it, with the result of the call that it becomes."""
        return [(node, i) for i, node in enumerate(block.outputs)]

    def same_function(self, first: Graph, second: Graph) -> bool:
        """Tells whether two functions with one name may stand together."""
        return False

    def spatial_axes(self, type_: TensorType, readers: Sequence[Node]) -> tuple[int, int] | None:
        """Height and width of an image tensor whose roles do not tell them."""
        return (2, 3) if type_.rank in (4, None) else None

    def show_type(self, type_: TensorType) -> str:
        return str(type_)

    def dynamic_axes(self, type_: TensorType) -> list[str] | None:
        """As dumps give them; None if the format has such axes and this value's are unknown."""
        return list(type_.dynamic_axes or ())

    def legend(self, type_: TensorType) -> Sequence[str]:
        """Lines that explain abbreviations in `show_type`."""
        return ()

    def reference_hint(self, value: Value) -> str:
        """Gives an inlay hint for each use of a value, where the text refers to it by a number."""
        return ""

    def scope_problems(self, scope: Scope) -> Iterable[tuple[Node, Problem]]:
        """As `model_problems`, for rules that one graph's name tables answer without a pass over its statements."""
        return ()

    def model_problems(self) -> Iterable[tuple[Node | None, Problem]]:
        """Gives the format's rules that span several statements. Asked after every edit, so it must be quick."""
        return ()
