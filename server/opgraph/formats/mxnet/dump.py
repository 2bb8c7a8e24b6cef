"""The top-level graph of a model of any format, as `node`, `attr`, `inp`, `dep` and `sub` lines."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from opgraph.analysis.analysis import Analysis
from opgraph.formats.mxnet.literals import DTYPES
from opgraph.formats.mxnet.symbols import Symbol, SymbolModel
from opgraph.formats.mxnet.words import FRAMEWORK_KEY, NO_NAME, VARIABLE_MARK, spell_name, spell_value
from opgraph.graph.model import Kind, Node, Value


def dump_nodes(analysis: Analysis) -> str:
    return "\n".join(_Dump(analysis).lines())


class _Dump:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        main = analysis.model.main
        self._scope = analysis.scope(main)
        self._is_native = isinstance(analysis.model, SymbolModel)
        if self._is_native:
            self._ids = {node: node.outputs[0] for node in main.statements if node.outputs}
        else:
            defining = {value.node for value in analysis.values(main)}
            ordered = analysis.index.ordering(self._scope).statements()
            nodes = [node for node in ordered if node.kind is Kind.NODE or node in defining]
            self._ids = {node: str(position) for position, node in enumerate(nodes)}
        self._undefined: dict[str, int] = {}

    def lines(self) -> Iterator[str]:
        for position, (node, node_id) in enumerate(self._ids.items()):
            operator = VARIABLE_MARK if _is_variable(node) else spell_name(str(node.operation))
            yield f"node {node_id} {self._name(node)} {operator}"
            for key, value in self._attributes(node, is_first=not position):
                yield f"  attr {spell_name(key)} {spell_value(value)}"
            yield from self._inputs(node)
            # What a body captures must be computed first, and is no input.
            for name in filter(None, node.controls + self._scope.captures.get(node, ())):
                yield f"  dep {self._reference(name, node)}"
            names = node.subgraph_names if isinstance(node, Symbol) else ()
            for name in (*names, *(block.name for block in self._analysis.index.blocks(node))):
                yield f"  sub {spell_name(name) if name else NO_NAME}"

    def _name(self, node: Node) -> str:
        return spell_name(node.label if self._is_native else self._analysis.conventions.node_id(node))

    def _reference(self, name: str, reader: Node) -> str:
        """Gives the id and name of a value's producer. An undefined value gets an id that no node has."""
        producer = self._scope.producer(name, reader)
        if producer is not None and producer in self._ids:
            return f"{self._ids[producer]} {self._name(producer)}"
        if self._is_native:
            return f"{name} {NO_NAME}"
        return f"{self._undefined.setdefault(name, len(self._ids) + len(self._undefined))} {spell_name(name)}"

    def _inputs(self, node: Node) -> Iterator[str]:
        versions = node.versions if isinstance(node, Symbol) else ()
        for index, (name, version) in enumerate(zip_longest(node.inputs, versions, fillvalue=0)):
            if name:
                value = self._analysis.operand(node, index)
                port = node.ports[index] if node.ports else 0
                if value:
                    port = value.port
                elif not isinstance(port, int):
                    port = 0
                yield f"  inp {self._reference(str(name), node)} {port} {version}"

    def _attributes(self, node: Node, is_first: bool) -> Iterator[tuple[str, str]]:
        for attribute in node.operation.by_name.values():
            if attribute.value is not None:
                yield attribute.name, _show(attribute.value)
        if self._is_native:
            return
        if _is_variable(node) and node.outputs:
            type_ = self._analysis.type_of(Value(node, 0))
            if type_.shape:
                yield "__shape__", _show(tuple(size if isinstance(size, int) else 0 for size in type_.shape))
            if type_.dtype in DTYPES:
                yield "__dtype__", str(DTYPES.index(type_.dtype))
        if is_first:
            yield FRAMEWORK_KEY, self._analysis.format_name


def _is_variable(node: Node) -> bool:
    return node.kind is not Kind.NODE or (node.role in ("input", "parameter") and not node.inputs)


def _show(value: object) -> str:
    if type(value) is tuple:
        return f"({_show(value[0])},)" if len(value) == 1 else f"({', '.join(map(_show, value))})"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
