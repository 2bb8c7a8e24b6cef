"""Encodes long answers as JSON in pieces, since one call of the encoder keeps every other thread waiting."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from opgraph.interruption import interruptible

# A list up to this length may have long lists inside. A longer one has small items, which are encoded in batches.
_SHORT_LIST = 20
_BATCH = 500


class Encoded:
    """The result or the parameters of a message, as the JSON that is sent."""

    def __init__(self, text: str) -> None:
        self.text = text


def encode_in_pieces(value: object, encoder: json.JSONEncoder) -> Encoded:
    return Encoded("".join(_pieces(value, encoder)))


def encode_message(message: Mapping[str, object], encoder: json.JSONEncoder) -> bytes:
    """Encodes a whole message, whose members may have been encoded already."""
    texts = {key: value.text if isinstance(value, Encoded) else encoder.encode(value) for key, value in message.items()}
    return b"{%b}" % b",".join(f'"{key}":{text}'.encode() for key, text in texts.items())


def _pieces(value: object, encoder: json.JSONEncoder) -> Iterator[str]:
    if isinstance(value, dict) and any(isinstance(member, dict | list) for member in value.values()):
        for index, (key, member) in enumerate(value.items()):
            yield f"{',' if index else '{'}{encoder.encode(key)}:"
            yield from _pieces(member, encoder)
        yield "}"
    elif isinstance(value, list) and len(value) > _SHORT_LIST:
        for start in interruptible(range(0, len(value), _BATCH)):
            yield "," if start else "["
            yield encoder.encode(value[start : start + _BATCH])[1:-1]
        yield "]"
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield "," if index else "["
            yield from _pieces(item, encoder)
        yield "]"
    else:
        yield encoder.encode(value)
