"""Inputs that have a default. Inference takes the default for their value, though a caller may feed another."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.rewrite.declarations import declared_axes
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.folding import MEASURING
from opgraph.graph.model import Kind, Node, Value
from opgraph.text.names import quoted

_MOST_LISTED = 5
_INDEX_TYPES = ("int32", "int64", "bool")
_SIZED_BY_FLOATS = ("OneHot", "Range", "Resize", "Upsample")


def fix_defaults_of_shapes(draft: Draft) -> None:
    """Makes constants of the defaults that may decide a shape, an index or a branch, which a rewrite relies on."""
    graph = draft.model.graph
    stored = {each.name: list(each.dims) for each in graph.initializer}
    declarations = {each.name: each for each in graph.input if each.name in stored}
    if not declarations or not draft.has_free_initializers:
        return
    analysis = draft.analyse()
    names = {node.outputs[0] for node in _defaults(analysis) if _may_decide_shapes(analysis, Value(node, 0))}
    for name, declaration in declarations.items():
        # A caller may feed this one in another shape than its default has.
        sizes = [axis.dim_value if axis.HasField("dim_value") else None for axis in declared_axes(declaration)]
        if sizes != stored[name]:
            names.add(name)
    _take_off_inputs(draft, names)


def _may_decide_shapes(analysis: Analysis, default: Value) -> bool:
    """Follows a default for as long as inference knows the elements that come from it."""
    queue, seen = [default], {default}
    for value in queue:
        type_ = analysis.type_of(value)
        for use in analysis.consumers(value) if type_.values is not None else ():
            node = use.node
            if node.operation.name in MEASURING:
                continue
            crosses_blocks = any(analysis.index.blocks(node)) or (node.kind is Kind.OUTPUT and node.graph.is_block)
            if type_.dtype in _INDEX_TYPES or node.operation.name in _SIZED_BY_FLOATS or crosses_blocks:
                return True
            results = set(analysis.results(node)) - seen
            seen |= results
            queue += results
    return False


def fix_defaults_behind(draft: Draft, analysis: Analysis, value: Value) -> None:
    """Makes constants of the defaults that a value is computed from, so that feeding one fails and is not ignored."""
    defaults = analysis.derived(_defaults) if draft.has_free_initializers else set()
    _take_off_inputs(draft, {node.outputs[0] for node in _among_sources(analysis, value, defaults)})


def _take_off_inputs(draft: Draft, names: set[str]) -> None:
    inputs = draft.model.graph.input
    for index in reversed(range(len(inputs))):
        if inputs[index].name in names:
            del inputs[index]


def report_fixed_defaults(draft: Draft, before: Analysis) -> None:
    """Names the defaults that a caller could feed in the model of `before`, and can no longer."""
    inputs = {each.name for each in draft.model.graph.input}
    names = sorted({node.outputs[0] for node in _defaults(before)} - inputs)
    if names:
        shown = ", ".join(map(quoted, names[:_MOST_LISTED])) + (", ..." if len(names) > _MOST_LISTED else "")
        draft.notes.append(
            f"These weights were also inputs, and are no longer, since the result relies on them: {shown}."
        )


def _defaults(analysis: Analysis) -> set[Node]:
    main = analysis.model.main
    fed = {node.outputs[0] for node in main.inputs}
    return {node for node in main.of_kind(Kind.WEIGHT) if node.outputs[0] in fed}


def _among_sources(analysis: Analysis, value: Value, defaults: set[Node]) -> set[Node]:
    queue, seen = [value.node], {value.node}
    for node in queue if defaults else ():
        if node.bodies or (node.kind is Kind.INPUT and node.graph.is_block):
            # It may come from any default whose elements inference follows.
            return {each for each in defaults if analysis.type_of(Value(each, 0)).values is not None}
        if node.operation.name not in MEASURING:
            sources = {each.node for each in analysis.operands(node) if each} - seen
            seen |= sources
            queue += sources
    return seen & defaults
