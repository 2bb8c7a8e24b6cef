"""A model of any format, in the layout of CNTK's `dump_function`."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.formats.cntk.notation import BATCH_AXIS, SEQUENCE_AXIS, AxisNames, show_tuple
from opgraph.formats.cntk.opcodes import BLOCK
from opgraph.formats.cntk.read.reader import CntkModel
from opgraph.formats.cntk.read.records import FREE
from opgraph.graph.dimensions import Dim, Expr, dim_json, show_dim
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.types import TensorType
from opgraph.text.names import printable

_LEAVES = {"weight": "Parameter"}


def dump_function(analysis: Analysis) -> str:
    return "\n".join(map(printable, _Dump(analysis).lines()))


class _Dump:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._conventions = analysis.conventions
        self._axes = AxisNames(analysis.model)

    def lines(self) -> Iterator[str]:
        items = [line for graph in self._analysis.model.graphs() for line in self._graph(graph)]
        yield self._signature()
        yield from (f"  Axis {axis} == {short}" for axis, short in self._axes.sequence_axes().items())
        yield from items

    def _signature(self) -> str:
        analysis, model = self._analysis, self._analysis.model
        name = model.function_name if isinstance(model, CntkModel) else model.main.name
        inputs = (value for value in analysis.values(model.main) if value.node.value_role in ("input", "placeholder"))
        arguments = (
            f"{self._conventions.value_name(value)}: {_annotation(analysis.type_of(value))}" for value in inputs
        )
        results = [_annotation(analysis.input_type(output, 0)) for output in model.main.outputs]
        result = results[0] if len(results) == 1 else f"Tuple[{', '.join(results)}]"
        nodes = model.main.nodes
        operator = nodes[0].operation.name if len(nodes) == 1 and nodes[0].operation.domain == BLOCK else "Composite"
        label = f"{name}: " if name else ""
        return f"{label}{operator}({', '.join(arguments)}) -> {result}"

    def _graph(self, graph: Graph) -> Iterator[str]:
        """Yields a graph's lines, starting with its root."""
        analysis = self._analysis
        if isinstance(analysis.model, CntkModel) and graph in analysis.model.combined:
            results = ", ".join(self._typed(value) for node in graph.outputs if (value := analysis.operand(node, 0)))
            yield f"  {'Combine':20} {graph.name:30} ({results}) -> ({results})"
        sources = {value.node for value in analysis.values(graph)}
        for node in reversed(analysis.index.ordering(analysis.scope(graph)).statements()):
            if node.kind is Kind.NODE and node.value_role == "output":
                yield self._function(node)
            elif node in sources:
                yield self._leaf(Value(node, 0))

    def _function(self, node: Node) -> str:
        analysis, operation = self._analysis, node.operation
        results = analysis.results(node)
        operands = zip(node.inputs, analysis.operands(node), strict=True)
        inputs = ", ".join(self._typed(value) if value else f"{name}:(...)" for name, value in operands if name)
        own = self._conventions.value_name(results[0]) if results and isinstance(analysis.model, CntkModel) else ""
        operator = operation.name if operation.domain == BLOCK else str(operation)
        name = own or self._conventions.node_id(node)
        return f"  {operator:20} {name:30} ({inputs}) -> ({', '.join(map(self._typed, results))})"

    def _leaf(self, value: Value) -> str:
        role, name = value.node.value_role, self._conventions.value_name(value)
        if role in ("input", "placeholder") and (uid := self._conventions.value_id(value)) != name:
            name = f"{name} {uid}"
        return f"  {_LEAVES.get(role, role.title()):20} {name:30}  {self._type(value)}"

    def _typed(self, value: Value) -> str:
        return f"{self._conventions.value_name(value)}:{self._type(value)}"

    def _type(self, value: Value) -> str:
        type_ = self._analysis.type_of(value)
        axes = self._analysis.notation.dynamic_axes(type_)
        return self._axes.show(None if axes is None else tuple(axes)) + show_tuple(type_.shape, _size)


def _size(dim: Dim) -> str:
    """A size that is free and has no name is written as CNTK writes it."""
    return str(FREE) if isinstance(dim, Expr) and dim_json(dim) is None else show_dim(dim)


def _annotation(type_: TensorType) -> str:
    """Writes a type as CNTK's typing module spells it."""
    axes = type_.dynamic_axes
    dtype = [f"np.{type_.dtype}"] if type_.dtype not in (None, "float32") else []
    sizes = ["..."] if type_.shape is None else list(map(_size, type_.shape))
    kind = "SparseTensor" if "sparse_tensor" in type_.container else "Tensor"
    if axes == ():
        kind = "ParameterTensor"
    text = f"{kind}[{','.join([*dtype, *sizes])}]" if sizes or not type_.dtype else f"np.{type_.dtype}"
    for axis in axes or ():
        if axis != BATCH_AXIS:
            text = f"Sequence[{text}]" if axis == SEQUENCE_AXIS else f"SequenceOver[{axis}][{text}]"
    return text
