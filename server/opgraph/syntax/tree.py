"""The tree that textproto, JSON and protobuf's wire format are all read into.

Offsets count code points from the start of a text, or bytes from the start of a binary.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from opgraph.syntax.schema import MessageType
from opgraph.text.spans import Span


class Fault(NamedTuple):
    code: str
    """`syntax`, `invalid-field` or `too-large`."""
    message: str
    span: Span


class Skipped(NamedTuple):
    """A large payload, or a long run of one repeated field's numbers, that was passed over."""

    size: int | None
    """Bytes of a payload, or elements of a run. None where only decoding would tell."""
    load: Callable[[], Any]
    """Gives the payload's str or bytes, or the run's list. It reads the source, which must still be open."""
    is_run: bool = False


@dataclass(slots=True, eq=False)
class Field:
    """A key with its value, or one element of a list, which has the list's name and no key.

    The value is a str, int, float, bool, Message or Skipped; None is JSON's null. Under a schema, the name and the
    value's type are the schema's whatever the syntax: `bytes` fields hold bytes, and enums their member's name
    (or a number that has none). A field whose value is at fault is left out.
    """

    name: str
    value: Any
    start: int
    value_start: int
    end: int
    key_length: int = 0

    @property
    def loaded(self) -> Any:
        """The value, read now if it was skipped."""
        return self.value.load() if type(self.value) is Skipped else self.value

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def key_span(self) -> Span:
        return Span(self.start, self.start + self.key_length)

    @property
    def value_span(self) -> Span:
        """The span includes quotes or brackets. In a binary, it is exactly the payload."""
        return Span(self.value_start, self.end)


class Message:
    """What stands between a pair of brackets: a message, a JSON object or a list."""

    __slots__ = ("faults", "faulty", "fields", "is_list", "is_open", "schema")

    def __init__(self, fields: list[Field], schema: MessageType | None = None, is_list: bool = False) -> None:
        self.fields = fields
        self.schema = schema
        self.is_list = is_list
        self.faults: tuple[Fault, ...] | list[Fault] = ()
        """Those that lie directly in it."""
        self.faulty = False
        """Whether there is a fault in it at any depth."""
        self.is_open = False
        """Its closing bracket is missing."""

    def add_fault(self, fault: Fault) -> None:
        if not isinstance(self.faults, list):
            self.faults = []
        self.faults.append(fault)
        self.faulty = True

    def all_faults(self) -> list[Fault]:
        """Gives the faults at every depth, in the order of the text."""
        found: list[Fault] = []
        waiting = [self] if self.faulty else []
        while waiting:
            message = waiting.pop()
            found += message.faults
            waiting += [f.value for f in message.fields if isinstance(f.value, Message) and f.value.faulty]
        return sorted(found, key=lambda fault: fault.span)

    def entries(self) -> Iterator[Field]:
        """Yields the fields, with each list replaced by its elements: `a: [1, 2]` reads as `a: 1 a: 2`."""
        for field in self.fields:
            if type(field.value) is Message and field.value.is_list:
                yield from field.value.fields
            else:
                yield field

    def all(self, name: str) -> list[Field]:
        """Gives the `entries` of one name."""
        return [field for field in self.entries() if field.name == name]

    def field(self, name: str) -> Field | None:
        """Gives the last field of that name, as it stands: a list is one field."""
        for field in reversed(self.fields):
            if field.name == name:
                return field
        return None

    def get(self, name: str, default: Any = None) -> Any:
        """Gives a singular field's value, loaded if it was skipped."""
        for field in reversed(self.fields):
            if field.name == name:
                return field.loaded
        return default

    def child(self, name: str) -> Message:
        """Gives a singular field's message, or an empty one if there is none."""
        value = self.get(name)
        return value if isinstance(value, Message) else Message([])

    def values(self, name: str) -> list[Any]:
        """Gives a repeated field's values, and loads the skipped ones. Ask `count` first if they may be many."""
        values: list[Any] = []
        for field in self.entries():
            if field.name != name:
                continue
            if type(field.value) is not Skipped:
                values.append(field.value)
            elif field.value.is_run:
                values += field.value.load()
            else:
                values.append(field.value.load())
        return values

    def count(self, name: str) -> int | None:
        """Counts the `values`, or gives None if only decoding a large payload would tell."""
        total = 0
        for field in self.all(name):
            size = field.value.size if type(field.value) is Skipped and field.value.is_run else 1
            if size is None:
                return None
            total += size
        return total

    def __repr__(self) -> str:
        if self.is_list:
            return repr([field.value for field in self.fields])
        return "{" + ", ".join(f"{field.name}: {field.value!r}" for field in self.fields) + "}"
