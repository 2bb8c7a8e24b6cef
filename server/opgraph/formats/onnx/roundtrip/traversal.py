"""Walks over a ModelProto. Stand-ins are numbered in this order, so saved texts depend on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

from google.protobuf.message import Message
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto

Block: TypeAlias = GraphProto | FunctionProto


def blocks(model: ModelProto) -> list[Block]:
    """Gives the graph, the functions, and then the bodies that the text can show, outermost first."""
    found: list[Block] = [model.graph, *model.functions]
    for block in found:
        found += [attribute.g for attribute in attributes_of(block) if attribute.HasField("g")]
    return found


def attributes_of(block: Block) -> Iterator[AttributeProto]:
    if isinstance(block, FunctionProto):
        yield from block.attribute_proto
    for node in block.node:
        yield from node.attribute


def messages_in(root: Message) -> Iterator[Any]:
    """Gives the root and every message within it. A message may be changed before the walk goes on into it."""
    pending = [root]
    while pending:
        message = pending.pop()
        yield message
        for field, value in message.ListFields():
            if field.message_type is not None:
                pending += value if field.is_repeated else [value]
