"""Finds a tensor's data in a protobuf message, whether that is binary, textproto or JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from opgraph.graph.tensors.references import CHUNK_NUMBERS, Chunk, InFile, InText, PackedIntegers, raw_chunks
from opgraph.syntax import wire
from opgraph.syntax.parser import parse_value
from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Message
from opgraph.text.document import with_line_feeds


class TensorPath(NamedTuple):
    """The way from a statement to a tensor's message.

    A text is parsed without the offsets inside its nodes, so the statement is parsed again when the data is wanted.
    """

    syntax: str
    statement: MessageType | None
    find: Callable[[Message], Message] | None = None
    """Gives the tensor in the statement. It is None if the statement is the tensor."""

    def place(self, tensor: Message, name: str) -> InFile | InText:
        """Gives the place of the data that the tensor has in the field `name`."""
        if self.syntax != "binary":
            return InText(partial(self._text_chunks, name))
        fields = tensor.all(name)
        if not fields or tensor.schema is None:
            return InFile(0, 0)
        if not tensor.schema.by_name[name].repeated:
            return InFile(*fields[-1].value_span)
        return InFile(fields[0].start, fields[-1].end, chunks=partial(listed_chunks, tensor.schema, name))

    def _text_chunks(self, name: str, text: str, start: int, end: int) -> Iterator[Chunk]:
        assert self.statement is not None
        statement = parse_value(with_line_feeds(text[start:end]), self.syntax, self.statement, 0).value
        values = (self.find(statement) if self.find else statement).values(name)
        if values and isinstance(values[-1], bytes):
            return raw_chunks(values[-1], 0, len(values[-1]))
        return (values[index : index + CHUNK_NUMBERS] for index in range(0, len(values), CHUNK_NUMBERS))


def listed_chunks(schema: MessageType, name: str, data: wire.Data, start: int, end: int) -> Iterator[Chunk]:
    """Gives the numbers of one repeated field, packed or not, from a byte range that holds a message's fields."""
    field = schema.by_name[name]

    def numbers(fields: bytes) -> list[Any]:
        return wire.decode(fields, schema).values(name)

    def unpacked(varints: bytes) -> list[int]:
        return numbers(wire.delimited_header(field.number, len(varints)) + varints)

    # The numbers that are not packed, from `start` on, wait until there are enough for a chunk.
    for record in wire.walk(data, start, end):
        is_packed = record.number == field.number and record.wire_type == wire.DELIMITED
        if is_packed or record.start - start > CHUNK_NUMBERS:
            yield numbers(data[start : record.start])
            start = record.end if is_packed else record.start
        if is_packed and field.kind in ("float", "double"):
            yield from raw_chunks(data, record.value_start, record.end)
        elif is_packed:
            for varints in _whole_varints(data, record.value_start, record.end):
                yield PackedIntegers(varints, unpacked)
    yield numbers(data[start:end])


def _whole_varints(data: wire.Data, start: int, end: int) -> Iterator[bytes]:
    """Cuts packed integers into parts, each of which ends where a number does."""
    while start < end:
        _, stop = wire.read_varint(data, min(start + CHUNK_NUMBERS, end - 1), end)
        yield data[start:stop]
        start = stop
