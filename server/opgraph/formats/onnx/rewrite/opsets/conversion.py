"""Taking a whole model to another opset, one opset at a time.

onnx's own converter is not used. It drops functions, lacks most steps down, and passes some nodes whose meaning
changes, such as a Resize of opset 10. Its schemas and the functions that define its operators are used.
"""

from __future__ import annotations

from onnx import FunctionProto, ModelProto, helper

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.formats.onnx.rewrite.declarations import declare_scanned_ranks
from opgraph.formats.onnx.rewrite.draft import Draft, refusal_at
from opgraph.formats.onnx.rewrite.inlining import inline_functions
from opgraph.formats.onnx.rewrite.opsets.downward import DOWN, OLDEST_OPSET
from opgraph.formats.onnx.rewrite.opsets.ir_versions import free_initializers, least_ir_version, released_with
from opgraph.formats.onnx.rewrite.opsets.steps import UnfitTypeError, cross
from opgraph.formats.onnx.rewrite.opsets.upward import UP
from opgraph.formats.onnx.rewrite.replacing.casts import substitutions_at, surround_with_casts
from opgraph.formats.onnx.rewrite.replacing.equivalents import write_with_other_operators
from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter, NoEquivalentError
from opgraph.formats.onnx.rewrite.replacing.tally import Deed, tell_deeds
from opgraph.formats.onnx.rewrite.replacing.walk import rewrite_nodes
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.roundtrip.traversal import blocks
from opgraph.formats.onnx.schemas import newest_version, schema_at
from opgraph.formats.onnx.targets.remedies import Substitution
from opgraph.graph.model import Node
from opgraph.operators.schema import parameter_at

_DEFAULT_DOMAIN = ("", "ai.onnx")
# These were experiments that onnx has dropped. Runtimes keep them only for the opsets before 10.
_DROPPED_IN_10 = (
    *("Affine", "Crop", "DynamicSlice", "GivenTensorFill", "GRUUnit", "ImageScaler", "Scale"),
    *("ConstantFill", "ParametricSoftplus", "ScaledTanh"),
)
# A replacement may hold nodes that need replacing in turn, but never to this depth.
_MOST_ROUNDS = 8


def convert_opset(draft: Draft, goal: int) -> None:
    """Converts the graph, its bodies and the functions, and sets the IR version that goes with the opset."""
    start, ir_version = draft.opset, draft.model.ir_version
    _check_request(draft, goal)
    if set(_opsets(draft.model)) == {goal}:
        draft.notes.append(f"The model is in opset {goal} already.")
        return
    free_initializers(draft)
    conversion = _Conversion(draft, goal)
    while (oldest := min(_opsets(draft.model), default=goal)) < goal:
        conversion.step(oldest, oldest + 1)
    while (newest := max(_opsets(draft.model), default=goal)) > goal:
        conversion.step(newest, newest - 1)
    if goal < start:
        declare_scanned_ranks(draft)
    if not start:
        draft.model.opset_import.append(helper.make_opsetid("", goal))

    if goal >= start:
        draft.model.ir_version = max(draft.model.ir_version, released_with(goal))
    else:
        draft.model.ir_version = max(min(ir_version, released_with(goal)), least_ir_version(draft.model))
    header = f"from opset {start} to {goal}" if start not in (0, goal) else f"to opset {goal}"
    if draft.model.ir_version != ir_version:
        header += f", and from IR {ir_version} to {draft.model.ir_version}"
    draft.changes.append(f"Converted {header}.")
    tell_deeds(draft, conversion.deeds)


def _check_request(draft: Draft, goal: int) -> None:
    model, newest = draft.model, newest_version("")
    if max(goal, draft.opset) > newest:
        raise RefusalError(f"The installed onnx knows opsets up to {newest}, and not {max(goal, draft.opset)}.")
    if goal < min(OLDEST_OPSET, draft.opset or OLDEST_OPSET):
        raise RefusalError(f"A model cannot be taken down to an opset before {OLDEST_OPSET}.")
    if model.training_info:
        raise RefusalError("The model has graphs for training, which opgraph cannot convert.")
    for node in (node for block in blocks(model) for node in block.node):
        opening = _opening(goal)
        if node.domain in _DEFAULT_DOMAIN and not draft.opset and schema_at("", node.op_type, newest):
            raise refusal_at(node, opening, "the model does not say which opset it is in")
        if node.domain in _DEFAULT_DOMAIN and node.op_type in _DROPPED_IN_10 and draft.opset < 10 <= goal:
            raise refusal_at(node, opening, "it was an experiment, which opset 10 no longer has")
        if any(each.graphs for each in node.attribute):
            raise refusal_at(node, opening, "it holds a list of graphs")


def _opening(goal: int) -> str:
    return f"Cannot reach opset {goal} because of"


def importers(model: ModelProto) -> list[ModelProto | FunctionProto]:
    return [model, *model.functions]


def _opsets(model: ModelProto) -> list[int]:
    """Gives the opsets of the graph and of the functions, which may differ."""
    return [
        entry.version for root in importers(model) for entry in root.opset_import if entry.domain in _DEFAULT_DOMAIN
    ]


class _Conversion:
    def __init__(self, draft: Draft, goal: int) -> None:
        self._draft = draft
        self._goal = goal
        self.deeds: list[Deed] = []
        self._analysis: Analysis | None = None
        """It is kept for as long as only the imports change, so its own imports may be out of date."""

    def step(self, source: int, goal: int) -> None:
        """Takes what is in one opset to the next or the previous one.

        If some nodes cannot cross, the attempt is undone, they are replaced by nodes that can, and it is made again.
        """
        draft = self._draft
        for _ in range(_MOST_ROUNDS):
            if not self._changing_operators(source, goal):
                break
            before = copy_of(draft.model)
            stuck = self._cross(source, goal)
            if not stuck:
                break
            draft.replace_model(before)
            self._replace(stuck, source, goal)
        else:
            raise RefusalError(f"Cannot convert to opset {self._goal}: its replacements do not fit opset {goal}.")
        for entry in (entry for root in importers(draft.model) for entry in root.opset_import):
            if entry.domain in _DEFAULT_DOMAIN and entry.version == source:
                entry.version = goal

    def _changing_operators(self, source: int, goal: int) -> set[str]:
        nodes = (node for block in blocks(self._draft.model) for node in block.node)
        names = {node.op_type for node in nodes if node.domain in _DEFAULT_DOMAIN}
        return {name for name in names if schema_at("", name, source) not in (None, schema_at("", name, goal))}

    def _analysed(self) -> Analysis:
        if self._analysis is None:
            self._analysis = self._draft.analyse()
        return self._analysis

    def _cross(self, source: int, goal: int) -> dict[Node, CannotRewriteError]:
        """Takes each node across, and gives those that cannot go."""
        draft, analysis, operators = self._draft, self._analysed(), self._changing_operators(source, goal)
        imports = zip(analysis.model.roots, importers(draft.model), strict=True)
        roots = {root for root, message in imports if (_opset_of(message) or draft.opset) == source}
        stuck: dict[Node, CannotRewriteError] = {}

        def is_wanted(node: Node) -> bool:
            return node.operation.name in operators and not node.operation.domain and node.graph.root in roots

        def visit(rewriter: NodeRewriter) -> None:
            rewriter.opset, schema = goal, schema_at("", rewriter.operator, source)
            assert schema is not None
            try:
                cross(rewriter, UP if goal > source else DOWN, schema, schema_at("", rewriter.operator, goal))
            except CannotRewriteError as reason:
                stuck[rewriter.statement] = reason

        changed = rewrite_nodes(draft, analysis, is_wanted, visit)
        if changed and not stuck:
            self._analysis = None
        return stuck

    def _replace(self, stuck: dict[Node, CannotRewriteError], source: int, goal: int) -> None:
        """Replaces the nodes by others of the same opset, or else inlines the functions that they are in."""
        analysis, left = self._analysed(), []

        def visit(rewriter: NodeRewriter) -> None:
            rewriter.opset = source
            try:
                self.deeds.append(Deed(rewriter.operator, _replace_node(rewriter, stuck[rewriter.statement], goal)))
            except CannotRewriteError as reason:
                rewriter.start_again()
                left.append((copy_of(rewriter.original), rewriter.statement, str(reason)))

        rewrite_nodes(self._draft, analysis, stuck.__contains__, visit)
        self._analysis = None
        for message, node, why in sorted(left, key=lambda each: each[1].start):
            if node.graph.root is analysis.model.main:
                raise refusal_at(message, _opening(self._goal), why)
        if left:
            inline_functions(self._draft, f"the conversion of {left[0][0].op_type} in them depends on each call")


def _replace_node(rewriter: NodeRewriter, reason: CannotRewriteError, goal: int) -> Substitution | None:
    """For a type that the other opset lacks, exact casts come first, and others last. None loses precision."""
    change = None
    if isinstance(reason, UnfitTypeError):
        change = next((each for each in substitutions_at(rewriter) if _helps(rewriter, each, goal)), None)
    if change is None or not change.is_exact:
        try:
            write_with_other_operators(rewriter)
            return None
        except CannotRewriteError as obstacle:
            if change is None:
                adds_nothing = isinstance(obstacle, NoEquivalentError) or str(obstacle) == str(reason)
                raise CannotRewriteError(reason if adds_nothing else f"{reason}, and {obstacle}") from None
    rewriter.start_again()
    surround_with_casts(rewriter, change)
    return change


def _opset_of(root: ModelProto | FunctionProto) -> int:
    return next((entry.version for entry in root.opset_import if entry.domain in _DEFAULT_DOMAIN), 0)


def _helps(rewriter: NodeRewriter, change: Substitution, goal: int) -> bool:
    """Tells whether the other opset refuses an input's type, and takes the new one there."""
    schema = schema_at("", rewriter.operator, goal)
    if schema is None or change.loses_precision:
        return False
    formals = [
        parameter_at(schema.inputs, index)
        for index in range(len(rewriter.original.input))
        if rewriter.type(index).dtype == change.old
    ]
    return any(((), change.old) not in each.allowed and ((), change.new) in each.allowed for each in formals)
