"""What MXNet allows in a symbol's ids and names."""

from __future__ import annotations

from collections import Counter

from opgraph.analysis.targets import NodeInFrame
from opgraph.analysis.validation import Validation
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import LABEL, Problem, Severity
from opgraph.formats.mxnet.read.numbering import out_of_range
from opgraph.formats.mxnet.read.recognition import JSON
from opgraph.formats.mxnet.symbols import Symbol, SymbolGraph, SymbolModel
from opgraph.graph.model import Graph, Model
from opgraph.text.names import quoted


class MxnetValidation(Validation):
    reports_unused = True

    def __init__(self, model: Model) -> None:
        assert isinstance(model, SymbolModel)
        super().__init__(model)
        self._is_foreign = model.is_foreign
        variables = (node for node in model.main.statements if isinstance(node, Symbol) and node.is_variable)
        self._bound_names = Counter(node.label for node in variables if node.is_live)

    def missing_name(self, name: str, graph: Graph) -> str:
        assert isinstance(graph, SymbolGraph)
        return out_of_range(name, len(graph.by_id)) if self.model.syntax == JSON else f"No node has the id {name}."

    def is_meant_to_train(self, judged: NodeInFrame) -> bool:
        """A node that no head reaches is left over from training, and never runs."""
        return isinstance(judged.node, Symbol) and not judged.node.is_live

    def name_clash(self, name: str) -> Problem:
        message = f"Another variable is already named {quoted(name)}."
        if self._bound_names[name] < 2 or self._is_foreign:
            return Problem(codes.DUPLICATE_NAME, message, LABEL, Severity.WARNING)
        advice = "MXNet binds arrays by name: rename one, or refer to the first to share it."
        return Problem(codes.DUPLICATE_NAME, f"{message} {advice}", LABEL)
