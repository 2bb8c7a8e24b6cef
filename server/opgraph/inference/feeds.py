"""The user's shapes, applied to the values of the top-level graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opgraph.graph.dimensions import Dim, Expr, substitute, symbol
from opgraph.graph.model import START, Kind, Node, Splice, Value
from opgraph.graph.scope import Scope
from opgraph.graph.types import Shape, TensorType
from opgraph.inference.overrides import Overrides
from opgraph.inference.results import Result
from opgraph.shapes.symbols import substituted


class Feeds:
    def __init__(self, overrides: Overrides, scope: Scope) -> None:
        self._overrides = overrides
        self._scope = scope
        self._names = {*overrides.inputs, *overrides.resolutions}
        self.targets: dict[Node, list[tuple[int, str]]] = {}
        """For each statement that is given a shape, the ports concerned and the user's names for them."""
        self.axes: dict[Expr, Dim] = {
            symbol(name, origin): size for name, size in overrides.axes.items() for origin in ("named", "unnamed")
        }
        """The sizes that were given for axes by their names."""
        self.sizes: dict[Expr, Dim] = {}
        """What the given shapes and sizes make of the inputs' axes. The analysis sets it, as `fitting` finds it."""
        self.contradicts_model = False
        """Whether a given shape is one that the model does not allow, so that its declared shapes do not hold."""
        self._add_targets(scope.graph.statements)

    def splice(self, splice: Splice) -> None:
        if splice.graph is self._scope.graph:
            for node in splice.removed:
                self.targets.pop(node, None)
            self._add_targets(splice.added)

    def _add_targets(self, statements: Iterable[Node]) -> None:
        for node in statements:
            if matches := list(self._matches(node)):
                self.targets[node] = sorted(matches, key=lambda match: self._overrides.precedence(match[1]))

    def _matches(self, node: Node) -> Iterator[tuple[int, str]]:
        """Yields each of a statement's results that an override names, with that name."""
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

    def named_values(self) -> Iterator[tuple[str, Value]]:
        """Yields each given name with the value that it means, in the order of the text."""
        for node in sorted(self.targets, key=START):
            for port, name in self.targets[node]:
                yield name, Value(node, port)

    def applied(self, node: Node, result: Result) -> Result:
        if self.sizes and (node.kind is Kind.INPUT or node.value_role == "input"):
            result = result.with_type(0, substituted(result.type(0), self.sizes))
        for port in {port for port, _ in self.targets.get(node, ())}:
            old = result.type(port)
            shape = self.given_shape(Value(node, port), old)
            if shape != old.shape:
                result = result.with_type(port, old.replace(shape=shape, values=None))
        for port, name in self.targets.get(node, ()):
            if name in self._overrides.elements:
                result = result.with_type(port, result.type(port).replace(values=self._overrides.elements[name]))
        return result

    def given_shape(self, value: Value, type_: TensorType) -> Shape | None:
        """Gives the shape of a value of that type once the user's shapes and resolutions are laid over it."""
        shape = type_.shape
        for port, name in self.targets[value.node]:
            if port != value.port:
                continue
            shape = self._overrides.inputs.get(name, shape)
            resolution = self._overrides.resolutions.get(name)
            if resolution and (axes := image_axes(self._scope, value.node, type_.replace(shape=shape))):
                sizes = dict(zip(axes, resolution, strict=True))
                shape = tuple(sizes.get(axis, dim) for axis, dim in enumerate((None,) * 4 if shape is None else shape))
        return shape and tuple(substitute(dim, self.axes) for dim in shape)


def image_axes(scope: Scope, node: Node, type_: TensorType) -> tuple[int, int] | None:
    """Gives the axes that a resolution sets in a statement's result of that type, or None if it has no such axes."""
    roles = type_.roles or ()
    if "height" in roles and "width" in roles:
        return roles.index("height"), roles.index("width")
    readers = [user for name in node.outputs for user in scope.users.get(name, ())]
    return scope.conventions.spatial_axes(type_, sorted(readers, key=START))
