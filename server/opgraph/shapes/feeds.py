"""The user's shapes, applied to the values of the top-level graph."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.graph.dimensions import Dim, Expr
from opgraph.graph.model import START, Kind, Node, Value
from opgraph.graph.scope import Scope
from opgraph.graph.types import Shape, TensorType
from opgraph.shapes.overrides import Overrides
from opgraph.shapes.results import Result
from opgraph.shapes.symbols import substituted


class Feeds:
    def __init__(self, overrides: Overrides, scope: Scope) -> None:
        self._overrides = overrides
        self._scope = scope
        self._names = {*overrides.inputs, *overrides.resolutions}
        self._sizes: dict[Expr, Dim] = {}
        """What the given shapes make of named dimensions. Other inputs that share a name follow."""
        for node in scope.ends(Kind.INPUT):
            declared = next(iter(node.declared), None)
            if declared is None or declared.shape is None:
                continue
            for _, name in self.matches(node):
                given = self._shape(node, name, declared) or ()
                if len(given) == len(declared.shape):
                    pairs = zip(declared.shape, given, strict=True)
                    self._sizes.update((old, new) for old, new in pairs if isinstance(old, Expr) and new is not None)

    def matches(self, node: Node) -> Iterator[tuple[int, str]]:
        """Each of a statement's results that an override names, with that name."""
        conventions = self._scope.conventions
        if not node.outputs:
            return
        if (name := conventions.node_id(node)) in self._names:
            yield 0, name
        for port in range(conventions.output_count(node) or 1):
            value = Value(node, port)
            for alias in dict.fromkeys((conventions.value_id(value), conventions.value_name(value))):
                if alias != name and alias in self._names:
                    yield port, alias

    def applied(self, node: Node, result: Result) -> Result:
        if node.kind is Kind.INPUT and self._sizes:
            result = result.with_type(0, substituted(result.type(0), self._sizes))
        for port, name in self.matches(node):
            old = result.type(port)
            shape = self._shape(node, name, old)
            if shape != old.shape:
                result = result.with_type(port, old.replace(shape=shape, values=None))
        return result

    def _shape(self, node: Node, name: str, type_: TensorType) -> Shape | None:
        shape = self._overrides.inputs.get(name, type_.shape)
        if name not in self._overrides.resolutions:
            return shape
        axes = self._spatial_axes(node, type_.replace(shape=shape))
        if axes is None:
            return shape
        sizes = dict(zip(axes, self._overrides.resolutions[name], strict=True))
        return tuple(sizes.get(axis, dim) for axis, dim in enumerate((None,) * 4 if shape is None else shape))

    def _spatial_axes(self, node: Node, type_: TensorType) -> tuple[int, int] | None:
        roles = type_.roles or ()
        if "height" in roles and "width" in roles:
            return roles.index("height"), roles.index("width")
        readers = [user for name in node.outputs for user in self._scope.users.get(name, ())]
        return self._scope.conventions.spatial_axes(type_, sorted(readers, key=START))
