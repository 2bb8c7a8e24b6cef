"""The words on boxes and arrows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

from opgraph.analysis.analysis import Analysis
from opgraph.graph.dimensions import show_dim
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import UNKNOWN, TensorType, show_shape
from opgraph.interruption import interruptible
from opgraph.picture.attributes import telling_attributes
from opgraph.picture.costs import Costs
from opgraph.picture.description import CHUNK
from opgraph.picture.items import Item
from opgraph.picture.sources import stored_behind
from opgraph.picture.wiring import Flow
from opgraph.text.names import counted, printable
from opgraph.text.series import without_numbers

_WIDTH = 36
_STEP = re.compile(r"[./]")
_LABEL_WIDTH = 56
_MOST_LINES = 5
_MOST_VALUES = 12
_MOST_ELEMENTS = 6
_MOST_PARTS = 3
_DOT = " \N{MIDDLE DOT} "
_TAKE_A_SHAPE = ("reshape", "expand", "broadcastto", "constantofshape")
# Labels leave this element type out, since nearly every edge has it.
_USUAL_DTYPE = "float32"


def clipped(text: str, width: int = _WIDTH) -> str:
    """Names differ at their ends, so a long one loses its start."""
    if len(text) <= width:
        return printable(text)
    end = text[1 - width :]
    step = _STEP.search(end, 0, width // 2)
    return printable("…" + end[step.end() if step else 0 :])


def _at_most(lines: Sequence[str], total: int, most: int) -> list[str]:
    return list(lines) if total <= most else [*lines[: most - 1], f"and {total - most + 1:,} more"]


class Captions:
    def __init__(self, analysis: Analysis, costs: Costs) -> None:
        self._analysis = analysis
        self._costs = costs
        self.legend: dict[str, None] = {}

    def heading(self, item: Item, weights: Collection[Flow]) -> tuple[str, str]:
        """Gives a box's title, and its whole name."""
        if item.is_group or item.kind == "body":
            return clipped(item.title), printable("/".join(item.module) if item.kind == "module" else item.title)
        node = item.nodes[0]
        if item.kind not in ("node", "block"):
            return clipped(self._name(node)), printable(self._name(node))
        title = clipped(node.operation.name or "?")
        if self._target_shape(item, weights):
            title = _cut(
                f"{title} to {show_shape(self._type(Flow(Value(node, 0), item.instance)).shape)}", _LABEL_WIDTH
            )
        return title, printable(self._name(node))

    def _target_shape(self, item: Item, weights: Collection[Flow]) -> Flow | None:
        """Gives the operand without a box that is the shape of the node's result, as Reshape's second is."""
        node = item.nodes[0]
        if item.kind != "node" or node.operation.name.lower() not in _TAKE_A_SHAPE or not node.outputs:
            return None
        shape = self._type(Flow(Value(node, 0), item.instance)).shape
        last = self._analysis.operand(node, len(node.inputs) - 1) if node.inputs else None
        is_telling = shape is not None and any(size is not None for size in shape)
        return next((flow for flow in weights if flow.value == last), None) if is_telling else None

    def lines(self, item: Item, weights: Collection[Flow], result: Flow | None) -> list[str]:
        """`result` is the main value that leaves a group."""
        if item.is_group or item.kind == "body":
            return [] if item.is_open else self._group_lines(item, result)
        node = item.nodes[0]
        # An open block's heading has the name of its operator already, and an open module that of the module.
        is_operator = item.parent is not None and item.parent.nodes is item.nodes
        around = "".join(f"{step}/" for step in item.parent.module) if item.parent else ""
        name = self._name(node).removeprefix(f"/{around}" if around else "").removeprefix(around)
        lines = []
        if item.kind in ("node", "block") and not is_operator:
            lines += [clipped(name)] if name != node.operation.name else []
            lines.append(_cut(_DOT.join(telling_attributes(self._analysis, node)), _LABEL_WIDTH))
        if item.kind == "weight":
            lines += [self._label(Flow(value, item.instance)) for value in self._analysis.results(node)[:1]]
        in_title = self._target_shape(item, weights)
        listed = [flow for flow in weights if flow != in_title]
        if listed and all(_elements(self._type(flow)) for flow in listed):
            lines.append(self._short_operands(node, listed))
            listed = []
        lines += _at_most(list(map(self._weight, listed[:_MOST_LINES])), len(listed), _MOST_LINES)
        if item.kind == "node" and not is_operator:
            lines += self._costs.of_node(item.nodes, item.instance.frame)
        elif item.kind == "block" and not item.is_open:
            lines.append(_DOT.join(self._costs.of_group(item.nodes, item.instance.frame)))
        return list(filter(None, lines))

    def _short_operands(self, node: Node, flows: Sequence[Flow]) -> str:
        """Only its position says what each means, so one that is passed twice is written twice."""
        by_value = {flow.value: flow for flow in flows}
        operands = [value for value in self._analysis.operands(node) if value and value in by_value]
        passed = [by_value[value] for value in operands]
        known = set(passed)
        captured = [flow for flow in flows if flow not in known]
        return _cut(f"= {', '.join(_elements(self._type(flow)) for flow in (*passed, *captured))}", _LABEL_WIDTH)

    def _group_lines(self, item: Item, result: Flow | None) -> list[str]:
        """A module with costs is told by them and by its parts. Any other group lists its operators."""
        costs = self._costs.of_group(item.nodes, item.instance.frame)
        lines = _parts(item) if costs and item.kind != CHUNK else self._contents(item.nodes)
        if costs:
            lines.append(_DOT.join(costs))
        if result is not None and (label := self._label(result)):
            lines.append(f"\N{RIGHTWARDS ARROW} {label}")
        return lines

    def label(self, flows: Collection[Flow]) -> str:
        return counted(len(flows), "value") if len(flows) > 1 else "".join(map(self._label, flows))

    def values(self, flows: Collection[Flow]) -> list[str]:
        conventions = self._analysis.conventions
        lines = [
            printable(f"{conventions.value_name(flow.value)}: {self._analysis.notation.show_type(self._type(flow))}")
            for flow in islice(flows, _MOST_VALUES)
        ]
        return _at_most(lines, len(flows), _MOST_VALUES)

    def _name(self, node: Node) -> str:
        conventions = self._analysis.conventions
        if node.kind is Kind.OUTPUT:
            value = self._analysis.operand(node, 0)
            return conventions.value_name(value) if value else "".join(node.inputs)
        return conventions.node_name(node)

    def _contents(self, nodes: Sequence[Node]) -> list[str]:
        operators = Counter(node.operation.name for node in interruptible(nodes) if node.kind is Kind.NODE)
        common = ", ".join(name for name, _ in operators.most_common(3)) + (", …" if len(operators) > 3 else "")
        return [_cut(f"{counted(operators.total(), 'node')}: {common}", _LABEL_WIDTH)] if operators else []

    def _weight(self, flow: Flow) -> str:
        label = self._label(flow)
        if _elements(self._type(flow)):
            return label
        if not stored_behind(self._analysis, flow.value.node):
            return f"computed sizes {label}".rstrip()
        name = self._analysis.conventions.value_name(flow.value)
        return f"{clipped(name, max(_WIDTH - len(label), 12))} {label}".rstrip()

    def _label(self, flow: Flow) -> str:
        type_ = self._type(flow)
        if type_ is UNKNOWN:
            return ""
        if elements := _elements(type_):
            return _cut(f"= {elements}", _LABEL_WIDTH)
        self.legend.update(dict.fromkeys(self._analysis.notation.legend(type_)))
        shown = self._analysis.notation.show_type(type_)
        if type_.shape:
            shown = shown.removeprefix(_USUAL_DTYPE).removeprefix("?").strip()
        return _cut(shown, _LABEL_WIDTH)

    def _type(self, flow: Flow) -> TensorType:
        return self._analysis.type_of(flow.value, flow.instance.frame)


def _parts(item: Item) -> list[str]:
    """Names the largest modules in a module, or in each of some repeated ones, if they are of several kinds."""
    depth = len(item.module) + (item.kind == "repeat")
    sizes = Counter(
        without_numbers(node.module[depth]) for node in interruptible(item.nodes) if len(node.module) > depth
    )
    largest = dict(sizes.most_common(_MOST_PARTS))
    names = [name for name in sizes if name in largest]
    if len(sizes) > _MOST_PARTS:
        names.append("…")
    return [_cut(", ".join(names))] if len(sizes) > 1 else []


def _elements(type_: TensorType) -> str:
    """Gives a short list's known elements, which say more than its shape."""
    if not type_.values or len(type_.values) > _MOST_ELEMENTS or (type_.rank or 0) > 1 or None in type_.values:
        return ""
    listed = ", ".join(f"{each:g}" if isinstance(each, float) else show_dim(each) for each in type_.values)
    return f"{{{listed}}}" if type_.rank else listed


def _cut(text: str, width: int = _WIDTH) -> str:
    return printable(text if len(text) <= width else text[: width - 1] + "…")
