"""What a model's user must supply."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.graph.dimensions import Expr, symbols_of
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import UNKNOWN, Shape, TensorType
from opgraph.interruption import interruptible
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, listed, nearest_name

_AXES_LISTED = 10
_NOT_A_BATCH = re.compile(
    "seq|len|time|frame|sample|token|point|node|edge|box|num|height|width|^[hwtl]$", re.IGNORECASE
)


def model_inputs(analysis: Analysis) -> list[Value]:
    """In some formats they are nodes."""
    return analysis.derived(_inputs)


def _inputs(analysis: Analysis) -> list[Value]:
    stated = Kind.INPUT
    sources = (node for node in analysis.model.main.statements if node.role or node.kind is stated)
    return [Value(node, 0) for node in sources if node.outputs and node.value_role == "input"]


def model_outputs(analysis: Analysis) -> list[Value]:
    """In a format that names no outputs, they are the results that nothing uses.

    Of those, only the ones that depend on an input count, if there are any: the others set variables up or save them.
    """
    main = analysis.model.main
    if main.outputs:
        return [value for node in main.outputs if (value := analysis.operand(node, 0))]
    ends = [node for node in main.nodes if node.inputs and not analysis.uses(node)]
    scope, fed = analysis.scope(main), {value.node for value in model_inputs(analysis)}
    for node in interruptible(analysis.index.ordering(scope).statements()):
        if not fed.isdisjoint(scope.producers(node)):
            fed.add(node)
    return [value for node in [end for end in ends if end in fed] or ends for value in analysis.results(node)]


def declared_input(analysis: Analysis, value: Value) -> TensorType:
    """Gives an input's type in an analysis without the user's shapes, but no shape that only its readers imply."""
    type_ = analysis.type_of(value)
    if value.node.kind is Kind.INPUT and (analysis.declared_type(value) or UNKNOWN).shape is None:
        return type_.replace(shape=None)
    return type_


def given_another_rank(analysis: Analysis) -> Iterator[tuple[Value, Shape, Shape]]:
    """Yields each input to which the user gave a shape of another rank, with its own shape and that one."""
    for name, value in analysis.overridden().items() if analysis.suspended_checks() else ():
        given, own = analysis.overrides.inputs.get(name), declared_input(analysis.as_declared, value).shape
        if value.node.value_role == "input" and given is not None and own is not None and len(given) != len(own):
            yield value, own, given


def dynamic_axes(analysis: Analysis) -> dict[str, Expr]:
    """Gives the inputs' dynamic axes by name, including those that the user has given a size.

    An axis that the file leaves without a name is called `x.shape[0]`.
    """
    shapes = [each.type_of(value).shape for each in (analysis.as_declared, analysis) for value in model_inputs(each)]
    sizes = [size for shape in (*shapes, *analysis.overrides.inputs.values()) for size in shape or ()]
    return {axis.name: axis for size in sizes for axis in sorted(symbols_of(size), key=lambda axis: axis.name)}


def batch_axes(analysis: Analysis) -> set[Expr]:
    """Gives the dynamic axes that count samples: those called so or, in an input without any, its first axis."""
    inputs = [Value(node, 0) for node in analysis.model.main.inputs] or model_inputs(analysis)
    found: set[Expr] = set()
    for shape in (analysis.type_of(value).shape or () for value in inputs):
        axes = {position: size for position, size in enumerate(shape) if isinstance(size, Expr) and size.origin}
        names = {position: size.name if size.origin == "named" else "" for position, size in axes.items()}
        called_so = {axes[position] for position, name in names.items() if "batch" in name.lower()}
        found |= called_so
        # A recurrent layer's state is [layers, batch, features].
        if not called_so and len(shape) > 1 and 0 in axes and may_be_batch(names[0], 0):
            found.add(axes[0])
    return found


def may_be_batch(name: str, position: int) -> bool:
    """Tells whether an input's axis is called a batch, or is the first and not named as something else."""
    return "batch" in name.lower() or (position == 0 and not _NOT_A_BATCH.search(name))


def why_no_axis(name: str, axes: Collection[str]) -> str:
    """Gives the sentences for a user who named an axis that is not among these."""
    if not axes:
        return f"No dynamic axis is named {quoted(name)}: the inputs have none."
    others = f" The dynamic axes are {listed([quoted(axis) for axis in list(axes)[:_AXES_LISTED]], 'and')}."
    return f"No dynamic axis is named {quoted(name)}.{did_you_mean(nearest_name(name, list(axes))) or others}"


def is_fed(node: Node) -> bool:
    """Tells whether the graph's user or caller supplies its value. In some formats that is an ordinary node."""
    return not node.inputs and node.value_role in ("input", "placeholder")
