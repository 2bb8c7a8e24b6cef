"""TensorFlow's rules that span several statements."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from opgraph.analysis.targets import NodeInFrame
from opgraph.analysis.validation import Validation
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import LABEL, Part, Problem, Severity
from opgraph.formats.tensorflow import opencv
from opgraph.formats.tensorflow.library import Function
from opgraph.formats.tensorflow.numerics import TensorFlowNumerics
from opgraph.formats.tensorflow.read.statements import COLOCATION
from opgraph.formats.tensorflow.training_mode import is_meant_to_train
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.scope import Scope
from opgraph.text.names import quoted
from opgraph.text.spans import Span

_STATEFUL = re.compile("Random|Multinomial|TruncatedNormal|Queue|Table|Iterator|Read|PyFunc|Timestamp")


class TensorFlowValidation(Validation):
    # A function may call itself behind a condition.
    recursion = Severity.WARNING
    feeds_any_value = True
    numerics = TensorFlowNumerics()

    def same_function(self, first: Graph, second: Graph) -> bool:
        return _essence(first) == _essence(second)

    def fed_inputs(self, scope: Scope) -> Sequence[Node]:
        """Only signatures say what is fed and fetched. Their inputs are declarations."""
        named = (scope.operand(declaration, 0) for declaration in scope.graph.of_kind(Kind.DECLARATION))
        return list(dict.fromkeys(value.node for value in named if value))

    def is_generator(self, node: Node) -> bool:
        """A variable, a queue or a table holds state, and a placeholder can be fed though no signature names it."""
        return node.role in ("parameter", "input") or bool(_STATEFUL.search(node.operation.name))

    def is_meant_to_train(self, judged: NodeInFrame) -> bool:
        return is_meant_to_train(judged)

    def model_problems(self) -> Iterable[tuple[Node | None, Problem]]:
        for graph in self.model.roots:
            if graph.damaged:
                continue
            if isinstance(graph, Function):
                yield from _result_problems(graph)
            elif not opencv.is_opencv(self.model):
                yield from _colocation_problems(graph)


def _essence(graph: Graph) -> tuple[object, ...]:
    signature = (graph.signature.inputs, graph.signature.outputs) if isinstance(graph, Function) else ()
    statements = {
        (node.kind, node.label, node.operation.name, frozenset(node.operation.attributes), node.inputs, node.ports)
        for node in graph.statements
    }
    return signature, statements


def _result_problems(function: Function) -> Iterator[tuple[Node | None, Problem]]:
    if any(node.broken for node in function.statements):
        return
    returned, name = function.returned(), quoted(function.name)
    for result in function.signature.outputs:
        if result.name not in returned:
            message = f"Nothing computes the result {quoted(result.name)} of {name}: it needs an entry in 'ret'."
            yield None, Problem(codes.UNDEFINED_NAME, message, function.name_span or Span(0, 0), group=function.name)
        elif not returned[result.name].inputs:
            message = f"The result {quoted(result.name)} has no 'value'."
            yield returned[result.name], Problem(codes.INVALID_FIELD, message, LABEL)


def _colocation_problems(graph: Graph) -> Iterator[tuple[Node | None, Problem]]:
    wanted = [(node, note.text) for node in graph.statements for note in node.notes if note.title == COLOCATION]
    defined = {node.label for node in graph.statements if node.outputs} if wanted else set()
    missing = [(node, name) for node, name in wanted if name not in defined]
    if missing and not any(node.broken for node in graph.statements):
        # A name that is an input too is marked there.
        used = {name for node in graph.statements for name in node.inputs}
        for node, name in missing:
            if name not in used:
                message = (
                    f"'_class' names {quoted(name)}, which is not defined, so tf.import_graph_def refuses the graph."
                )
                yield (
                    node,
                    Problem(codes.UNDEFINED_NAME, message, Part("attribute", "_class"), Severity.WARNING, "colocation"),
                )
