"""Finds the nodes that a clue means, by their name or else by their operator."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.formats.base.leads import Lead
from opgraph.formats.onnx.runtime_errors import optimisers
from opgraph.formats.onnx.runtime_errors.optimisers import is_operator, may_become
from opgraph.formats.onnx.runtime_errors.shapes import may_have_sizes, operand_shapes
from opgraph.formats.onnx.runtime_errors.wordings import Clue, Subject
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.text.names import quoted

# No fusion that keeps a later node's name reaches further back than this many nodes.
_LONGEST_FUSION = 4
# A name that a runtime gives to a node of its own making.
_GENERATED = re.compile(
    r"(?:fused ?\w*|_if_(?:then|else)_branch_\w*|\(Unnamed Layer\* \d+\).*|MatMul_With_Transpose\w*|GPT2Gelu\w*)"
    r"|(?P<operator>[A-Za-z]*)(?:_token_\d+)*(?:_FusedMatMulAndScale)?"
)
# onnxruntime also adds nodes of these operators where the model has none.
_INSERTED = ("Reshape", "Transpose", "Cast", "Gather", "Squeeze", "Unsqueeze")
# OpenVINO computes a chain of elementwise nodes in one step, which has the name of any one of them.
_CHAIN_FAILURE = "Eltwise shape infer"
_OTHER_MODEL = "The message may be about another model, or about a copy that a tool has optimised."


class NodeSearch:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.nodes = [node for graph in analysis.model.graphs() for node in graph.nodes]
        self._by_label: dict[str, list[Node]] = defaultdict(list)
        self.by_result: dict[str, list[Node]] = defaultdict(list)
        for graph in analysis.model.graphs():
            for node in interruptible(graph.statements):
                if node.kind is Kind.NODE and node.label:
                    self._by_label[node.label].append(node)
                for name in filter(None, node.outputs):
                    self.by_result[name].append(node)

    def named(self, clue: Clue) -> Lead:
        """Follows a clue that has a place for a name, which may be empty."""
        if not clue.name:
            return self._unnamed(clue)
        for found in self._exactly_named(clue):
            if own := [node for node in found if not clue.operator or is_operator(node, clue.operator)]:
                return self._named_as_it_is(clue, own)
        generated = _GENERATED.fullmatch(clue.name)
        is_generated = generated is not None and generated["operator"] in (None, "", clue.operator)
        if generated is not None and clue.operator and generated["operator"] == clue.operator:
            lead = self.by_operator(clue, f"The runtime made up the name {quoted(clue.name)}.")
            return lead._replace(is_doubtful=clue.operator in _INSERTED)
        for found in (*self._exactly_named(clue), *self.renamed(clue.name)):
            if fused := self._fused(clue, found):
                return fused
        if is_generated:
            return self.by_operator(clue, f"The runtime made up the name {quoted(clue.name)}.")
        if found := next(filter(None, self._exactly_named(clue)), []):
            reason = f"The name fits, but the message's operator is {quoted(clue.operator)}. {_OTHER_MODEL}"
            return Lead(found, reason, is_doubtful=True)
        lead = self.by_operator(clue, f"Nothing in this model is named {quoted(clue.name)}. {_OTHER_MODEL}")
        return lead._replace(is_doubtful=True)

    def _exactly_named(self, clue: Clue) -> list[list[Node]]:
        labelled, defining = self._by_label.get(clue.name, []), self.by_result.get(clue.name, [])
        if clue.subject is Subject.NODE:
            return [labelled]
        return [defining] if clue.subject is Subject.RESULT else [labelled, defining]

    def _named_as_it_is(self, clue: Clue, found: Sequence[Node]) -> Lead:
        if _CHAIN_FAILURE in clue.text and (lead := self._chain(found[0])):
            return lead
        if len(found) == 1:
            return Lead(found, "", is_sure=True, shapes=operand_shapes(clue.text))
        return self._narrowed(clue, Lead(found, f"Several statements have the name {quoted(clue.name)}.", True))

    def renamed(self, name: str) -> Iterator[list[Node]]:
        """Yields the nodes that have had this name before an optimiser changed it, the likeliest first."""
        for earlier in (name, *optimisers.earlier_names(name)):
            # A change of layout names a node after its result, and every other change after a node.
            tables = [self.by_result, self._by_label] if "_nchwc" in name else [self._by_label, self.by_result]
            yield from (table[earlier] for table in tables if earlier in table and earlier != name)
            if inlined := list(self._inlined(earlier)):
                yield inlined
        parts = optimisers.joined_names(name)
        if len(parts) > 1 and (joined := [node for part in parts for node in self.called(part)]):
            yield joined

    def called(self, name: str) -> list[Node]:
        """Gives the nodes that one of TensorRT's layers is named after."""
        return self._by_label.get(name) or self.by_result.get(name) or next(self.renamed(name), [])

    def _inlined(self, name: str) -> Iterator[Node]:
        for function in self._analysis.model.functions if name.startswith("_inlfunc_") else ():
            if label := optimisers.inlined_label(name, function.name):
                yield from (node for node in self._by_label.get(label, ()) if node.graph.root is function)

    def _fused(self, clue: Clue, found: Sequence[Node]) -> Lead | None:
        """A fused node often has the name of its last part, and fails for what its first part does."""
        if not found:
            return None
        if _CHAIN_FAILURE in clue.text and (lead := self._chain(found[0])):
            return lead
        reason = f"An optimiser has made {_as_given(clue)} of it."
        if fitting := [node for node in found if not clue.operator or may_become(node, clue.operator)]:
            if len(fitting) > 1:
                reason = f"An optimiser has made {_as_given(clue)} of one or more of them."
            return self._narrowed(clue, Lead(fitting, reason))
        if "Fusion" in clue.name and found[0].label != clue.name:
            return Lead(found, f"An optimiser has made {_as_given(clue)} of it and its neighbours.")
        layer, seen = list(found), set(found)
        for _ in range(_LONGEST_FUSION):
            producers = (value.node for node in layer for value in self._analysis.operands(node) if value)
            layer = [node for node in dict.fromkeys(producers) if node.kind is Kind.NODE and node not in seen]
            seen.update(layer)
            if fitting := [node for node in layer if may_become(node, clue.operator)]:
                reason = f"An optimiser has made {_as_given(clue)}, which has the name of a later node."
                return self._narrowed(clue, Lead(fitting, reason, merged=found))
        return None

    def _chain(self, named: Node) -> Lead | None:
        """Gives the nodes that broadcast in a chain, from the named one on, unless that is the named one alone."""
        chain = [named]
        while len(chain) <= _LONGEST_FUSION:
            uses = self._analysis.uses(chain[-1])
            if len(uses) != 1 or not may_become(uses[0].node, "Eltwise"):
                break
            chain.append(uses[0].node)
        broadcasting = [node for node in chain if len(node.inputs) > 1]
        if broadcasting in ([], [named]):
            return None
        reason = "OpenVINO computes a chain of elementwise nodes in one step, under the name of one of them."
        return Lead(broadcasting, reason, merged=[] if named in broadcasting else [named])

    def _unnamed(self, clue: Clue) -> Lead:
        found = [node for node in self.nodes if not node.label and is_operator(node, clue.operator)]
        if not found:
            return self.by_operator(clue, "The message gives no name.")._replace(is_doubtful=not self._lacks_names())
        if len(found) == 1:
            reason = f"The message gives no name, and this is the only {clue.operator} node without one."
            return Lead(found, reason, is_sure=True, shapes=operand_shapes(clue.text))
        return self._narrowed(clue, Lead(found, f"The message means a {clue.operator} node without a name.", True))

    def _lacks_names(self) -> bool:
        return not all(node.label for node in self.nodes)

    def by_operator(self, clue: Clue, reason: str) -> Lead:
        found = [node for node in self.nodes if may_become(node, clue.operator)]
        if not clue.operator:
            return Lead([], reason)
        if not found:
            return Lead([], f"{reason} No node is known to become {quoted(clue.operator)}.")
        return self._narrowed(clue, Lead(found, f"{reason} The operator {quoted(clue.operator)} fits."))

    def _narrowed(self, clue: Clue, lead: Lead) -> Lead:
        """Leaves out the nodes that cannot have the sizes in the message."""
        fitting = [node for node in interruptible(lead.statements) if may_have_sizes(self._analysis, node, clue.text)]
        if len(fitting) in (0, len(lead.statements)):
            return lead
        others = len(lead.statements) - len(fitting)
        reason = f"{lead.reason} Its sizes rule out {others:,} more."
        return lead._replace(statements=fitting, reason=reason, is_sure=False)


def _as_given(clue: Clue) -> str:
    return f"the {clue.operator} node {quoted(clue.name)}" if clue.operator else quoted(clue.name)
