"""What a format allows in its names and structure. The checks ask it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.analysis.numerics import Numerics
from opgraph.analysis.targets import NodeInFrame
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import LABEL, Problem, Severity
from opgraph.graph.model import Graph, Model, Node
from opgraph.graph.scope import Scope
from opgraph.text.names import quoted


class Validation:
    """The defaults suit a format that asks for nothing more than names that are defined once."""

    out_of_order: Severity | None = None
    """The severity of using a value above its definition. It is None if the format allows that."""
    reading_top_level = Severity.ERROR
    """The severity of a function reading a value of the top-level graph."""
    recursion = Severity.ERROR
    reports_shadowing = False
    reports_unused = False
    needs_every_input = False
    """Whether a feed must have every input without a default, even one that no wanted result depends on."""
    converts_fed_types = True
    """Whether the framework converts a fed array to its input's element type."""
    feeds_any_value = False
    """Whether a feed may stand in for a value that is no input."""
    takes_any_shape_as_scalar = False
    """Whether a runtime leaves the shape unchecked that is fed to a scalar input."""
    can_free_batch = False
    """Whether `opgraph rewrite --dynamic` takes the format's models."""
    numerics = Numerics()

    def __init__(self, model: Model) -> None:
        self.model = model

    def missing_name(self, name: str, graph: Graph) -> str:
        """Gives the message for a name that nothing defines, where the usual one would mislead; or empty."""
        return ""

    def name_clash(self, name: str) -> Problem:
        """Gives what to say at each repeat of a `unique_name`."""
        return Problem(codes.DUPLICATE_NAME, f"{quoted(name)} is already defined.", LABEL)

    def label_clash_severity(self, nodes: Sequence[Node]) -> Severity:
        """Gives the severity of these nodes having one label, in a format whose labels must be unique."""
        return Severity.ERROR

    def redefinition_severity(self, nodes: Sequence[Node]) -> Severity:
        """Gives the severity of these statements defining one name."""
        return Severity.ERROR

    def same_function(self, first: Graph, second: Graph) -> bool:
        """Tells whether two functions with one name may stand together."""
        return False

    def fed_inputs(self, scope: Scope) -> Sequence[Node]:
        """Gives the statements of the top-level graph whose values its user supplies."""
        return scope.graph.inputs

    def may_have_lost_inputs(self) -> bool:
        """Tells whether the model's exporter drops unused inputs. Otherwise, a model without any is meant to be so."""
        return False

    def is_generator(self, node: Node) -> bool:
        """Tells whether a statement's results may differ between runs, though its inputs do not."""
        return "random" in node.operation.name.lower()

    def is_meant_to_train(self, judged: NodeInFrame) -> bool:
        """Tells whether the neighbours of a node that is in training mode show that this is no oversight."""
        return False

    def scope_problems(self, scope: Scope) -> Iterable[tuple[Node | None, Problem]]:
        """Checks the format's rules that one graph's name tables answer, without a pass over its statements."""
        return ()

    def model_problems(self) -> Iterable[tuple[Node | None, Problem]]:
        """Checks the format's rules that span several statements. Asked after every edit, so it must be quick."""
        return ()
