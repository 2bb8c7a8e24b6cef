"""What is known of a value. Whatever is None is unknown."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar, TypeAlias

from opgraph.graph.dimensions import Dim, Expr, show_dim
from opgraph.graph.interning import InternTable

Shape: TypeAlias = tuple[Dim, ...]
Element: TypeAlias = int | float | Expr | None


class TensorType:
    """Immutable and interned: equal types are one object, so inference compares and hashes them by identity."""

    __slots__ = (
        "__weakref__",
        "container",
        "dtype",
        "dynamic_axes",
        "extremes",
        "items",
        "length",
        "progression",
        "roles",
        "shape",
        "values",
    )
    _interned: ClassVar[InternTable[tuple[object, ...], TensorType]] = InternTable()

    dtype: str | None
    """NumPy's name, or ml_dtypes's: float32, bfloat16, int4, bool; and `string`."""
    shape: Shape | None
    values: tuple[Element, ...] | None
    """A small tensor's elements in row-major order. Booleans are 0 and 1."""
    progression: tuple[int | Expr, int | Expr] | None
    """In place of `values`, for a range or a filled tensor of any size: the first element and the step."""
    extremes: tuple[tuple[int | Expr, ...], ...] | None
    """In place of both, for indices made from ranges: elements that occur in it, among them those at its corners.

    There is one tuple for the whole tensor or, if it holds coordinates, one for each position on its last axis.
    """
    roles: tuple[str | None, ...] | None
    """Each axis's meaning: batch, channel, depth, height, width or sequence."""
    dynamic_axes: tuple[str, ...] | None
    """Named axes that a framework keeps outside the shape."""
    container: tuple[str, ...]
    """What wraps the tensor, outermost first: `seq`, `optional`, `sparse_tensor`, `map:KEYTYPE`, `ref`..."""
    items: tuple[TensorType, ...] | None
    """A short sequence's members. The other fields then hold what they have in common."""
    length: Dim
    """How many members a sequence has."""

    def __new__(
        cls,
        dtype: str | None = None,
        shape: Shape | None = None,
        values: tuple[Element, ...] | None = None,
        *,
        roles: tuple[str | None, ...] | None = None,
        dynamic_axes: tuple[str, ...] | None = None,
        container: tuple[str, ...] = (),
        items: tuple[TensorType, ...] | None = None,
        length: Dim = None,
        progression: tuple[int | Expr, int | Expr] | None = None,
        extremes: tuple[tuple[int | Expr, ...], ...] | None = None,
    ) -> TensorType:
        if roles is not None and (shape is None or len(roles) != len(shape) or not any(roles)):
            roles = None
        if not container or container[0] != "seq":
            length = None
        elif items is not None:
            length = len(items)
        key = (dtype, shape, values, roles, dynamic_axes, container, items, length, progression, extremes)
        self = cls._interned.get(key)
        if self is None:
            self = super().__new__(cls)
            self.dtype, self.shape, self.values, self.roles, self.dynamic_axes = key[:5]
            self.container, self.items, self.length, self.progression, self.extremes = key[5:]
            self = cls._interned.intern(key, self)
        return self

    def replace(self, **changes: Any) -> TensorType:
        """A progression and extremes are dropped, since few changes would leave them true."""
        return TensorType(**self._lasting_fields() | changes)

    def _lasting_fields(self) -> dict[str, Any]:
        return {
            "dtype": self.dtype,
            "shape": self.shape,
            "values": self.values,
            "roles": self.roles,
            "dynamic_axes": self.dynamic_axes,
            "container": self.container,
            "items": self.items,
            "length": self.length,
        }

    def __reduce__(self) -> tuple[object, ...]:
        return partial(TensorType, progression=self.progression, extremes=self.extremes, **self._lasting_fields()), ()

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def __str__(self) -> str:
        text = (self.dtype or "?") + show_shape(self.shape)
        for wrapper in reversed(self.container):
            name, _, key = wrapper.partition(":")
            text = f"{name}({key}, {text})" if key else f"{name}({text})"
        return text

    def __repr__(self) -> str:
        return f"<{self}>" if self.values is None else f"<{self} = {self.values}>"


UNKNOWN = TensorType()


def show_shape(shape: Shape | None) -> str:
    return "[...]" if shape is None else f"[{', '.join(map(show_dim, shape))}]"
