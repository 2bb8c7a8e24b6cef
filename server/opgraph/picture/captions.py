"""The words on boxes and arrows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

from opgraph.analysis.analysis import Analysis
from opgraph.graph.dimensions import show_dim
from opgraph.graph.model import Kind, Node
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.interruption import interruptible
from opgraph.picture.description import CHUNK
from opgraph.picture.folding import Item
from opgraph.picture.wiring import Flow
from opgraph.text.names import counted, printable

_WIDTH = 36
_STEP = re.compile(r"[./]")
_LABEL_WIDTH = 56
_MOST_LINES = 5
_MOST_VALUES = 12
_MOST_ELEMENTS = 6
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
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.legend: dict[str, None] = {}

    def heading(self, item: Item) -> tuple[str, str]:
        """Gives a box's title, and its whole name."""
        if item.kind in ("module", CHUNK, "body"):
            return clipped(item.title), printable("/".join(item.module) if item.kind == "module" else item.title)
        node = item.nodes[0]
        if item.kind in ("node", "block"):
            return clipped(node.operation.name or "?"), printable(self._name(node))
        return clipped(self._name(node)), printable(self._name(node))

    def lines(self, item: Item, weights: Collection[Flow]) -> list[str]:
        if item.kind in ("module", CHUNK, "body"):
            return [] if item.is_open else self._contents(item.nodes)
        node = item.nodes[0]
        # An open block's heading has the name of its operator already, and an open module that of the module.
        is_operator = item.parent is not None and item.parent.nodes is item.nodes
        around = "".join(f"{step}/" for step in item.parent.module) if item.parent else ""
        name = self._name(node).removeprefix(f"/{around}" if around else "").removeprefix(around)
        lines = [clipped(name)] if item.kind in ("node", "block") and not is_operator else []
        if item.kind == "weight":
            lines += [self._label(Flow(value, item.instance)) for value in self._analysis.results(node)[:1]]
        shown = [self._weight(flow) for flow in islice(weights, _MOST_LINES)]
        return list(filter(None, lines)) + _at_most(shown, len(weights), _MOST_LINES)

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
        size = counted(operators.total(), "node") if operators else counted(len(nodes), "value")
        return [size, _cut(common)] if common else [size]

    def _weight(self, flow: Flow) -> str:
        label = self._label(flow)
        if _elements(self._type(flow)):
            return label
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


def _elements(type_: TensorType) -> str:
    """Gives a short list's known elements, which say more than its shape."""
    if not type_.values or len(type_.values) > _MOST_ELEMENTS or (type_.rank or 0) > 1 or None in type_.values:
        return ""
    listed = ", ".join(f"{each:g}" if isinstance(each, float) else show_dim(each) for each in type_.values)
    return f"{{{listed}}}" if type_.rank else listed


def _cut(text: str, width: int = _WIDTH) -> str:
    return printable(text if len(text) <= width else text[: width - 1] + "…")
