"""An operator with its attributes: all of a node that inference may depend on, besides its inputs' types."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import ClassVar, NamedTuple

from opgraph.graph.interning import InternTable


class Attribute(NamedTuple):
    """`kind` and `value` go together:

    int, float, string    an int, a float, a str
    tensor, sparse_tensor a TensorType, with its values if they are few
    type_proto            a TensorType
    graph                 None: the graph is the one in `Node.bodies` whose `slot` is this attribute's name
    the plural of these   a tuple of them

    A format may add kinds. The kind is empty where the file does not tell it.
    """

    name: str
    kind: str
    value: Hashable
    reference: str = ""
    """The enclosing function's attribute that supplies the value."""


class Operation:
    """Immutable and interned, like TensorType: nodes that do the same thing share one."""

    __slots__ = ("__weakref__", "attributes", "by_name", "domain", "has_references", "name", "overload")
    _interned: ClassVar[InternTable[tuple[object, ...], Operation]] = InternTable()

    name: str
    attributes: tuple[Attribute, ...]
    """As the file has them, repeats included."""
    domain: str
    overload: str
    by_name: Mapping[str, Attribute]
    has_references: bool

    def __new__(
        cls, name: str, attributes: tuple[Attribute, ...] = (), domain: str = "", overload: str = ""
    ) -> Operation:
        key = (name, attributes, domain, overload)
        self = cls._interned.get(key)
        if self is None:
            self = super().__new__(cls)
            self.name, self.attributes, self.domain, self.overload = key
            self.by_name = {attribute.name: attribute for attribute in attributes}
            self.has_references = any(attribute.reference for attribute in attributes)
            self = cls._interned.intern(key, self)
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Operation, (self.name, self.attributes, self.domain, self.overload)

    def bound(self, supplied: Mapping[str, Attribute]) -> Operation:
        """Replaces references by the attributes that a call supplies. One that is not supplied is left out."""
        attributes = tuple(
            supplied[attribute.reference]._replace(name=attribute.name) if attribute.reference else attribute
            for attribute in self.attributes
            if not attribute.reference or attribute.reference in supplied
        )
        return Operation(self.name, attributes, self.domain, self.overload)

    def __str__(self) -> str:
        return qualified_name(self.domain, self.name, self.overload)

    def __repr__(self) -> str:
        return f"<{self} {self.attributes}>"


NO_OPERATION = Operation("")


def qualified_name(domain: str, name: str, overload: str = "") -> str:
    return f"{domain}{'.' if domain else ''}{name}{':' if overload else ''}{overload}"
