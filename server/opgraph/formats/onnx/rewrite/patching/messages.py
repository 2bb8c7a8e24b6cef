"""Edits textproto or JSON wherever two messages differ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from google.protobuf import json_format
from google.protobuf import message as protobuf
from google.protobuf.descriptor import FieldDescriptor
from onnx import ModelProto

from opgraph.formats.base.text_lists import Piece, TextList, indentation, merged
from opgraph.formats.onnx.rewrite.patching.matching import content_of, patch_list
from opgraph.formats.protobuf.writing import Member, MessageWriter
from opgraph.syntax.descriptors import load_schemas
from opgraph.syntax.parser import parse
from opgraph.syntax.tree import Field, Message, Skipped
from opgraph.text.spans import Edit


class MessagePatcher:
    def __init__(self, writer: MessageWriter) -> None:
        self._writer = writer

    def patch_model(self, old: ModelProto, new: ModelProto) -> list[Edit]:
        schema = load_schemas("onnx.binpb")["onnx.ModelProto"]
        return self._patch(parse(self._writer.text, self._writer.model.syntax, schema).root, old, new)

    def _patch(self, written: Message, old: protobuf.Message, new: protobuf.Message) -> list[Edit]:
        """`written` is the text of `old`, and is not empty."""
        before, after = dict(old.ListFields()), dict(new.ListFields())
        edits: list[Edit] = []
        removed, added = {each.name for each in before if each not in after}, []
        for descriptor, value in after.items():
            own = self._patch_field(written, descriptor, before[descriptor], value) if descriptor in before else None
            if own is None:
                removed.add(descriptor.name)
                added += self._new_fields(written, descriptor, value)
            else:
                edits += own
        fields = written.fields
        kept = [index for index, field in enumerate(fields) if field.name not in removed]
        if len(fields) - len(kept) == len(added) == 1:
            edits += [Edit(*field.span, added[0].text) for field in fields if field.name in removed]
        elif added or len(kept) < len(fields):
            members = TextList(self._writer.text, [field.span for field in fields], self._writer.is_json)
            edits += members.rewrite([*kept, *added])
        return merged(edits)

    def _patch_field(self, written: Message, descriptor: FieldDescriptor, old: Any, new: Any) -> list[Edit] | None:
        """Gives None if the field must be written anew."""
        entries = written.all(descriptor.name)
        old, new = (list(old), list(new)) if descriptor.is_repeated else ([old], [new])
        if list(map(content_of, old)) == list(map(content_of, new)):
            return []
        keys = [field for field in written.fields if field.name == descriptor.name]
        in_brackets = any(isinstance(field.value, Message) and field.value.is_list for field in keys)
        has_runs = any(isinstance(entry.value, Skipped) and entry.value.is_run for entry in entries)
        if len(entries) != len(old) or has_runs or (in_brackets and len(keys) > 1):
            return None

        def change(position: int, value: Any) -> list[Edit]:
            return self._patch_value(entries[position], descriptor, old[position], value)

        def spell(value: Any) -> Piece:
            return self._writer.piece_like(entries[-1].span, descriptor.name, self._plain(descriptor, value))

        if not descriptor.is_repeated:
            return change(0, new[0])
        members = TextList(self._writer.text, [entry.span for entry in entries], in_brackets)
        return patch_list(members, old, new, change, spell)

    def _patch_value(self, field: Field, descriptor: FieldDescriptor, old: Any, new: Any) -> list[Edit]:
        if isinstance(field.value, Message) and field.value.schema and field.value.fields and new.ListFields():
            # The parser's fast paths leave out the spans inside a message, unless it is parsed by itself.
            return self._patch(self._writer.parsed(field.start, field.value.schema).value, old, new)
        if isinstance(new, int) and descriptor.enum_type is None and self._writer.text[field.value_start] == '"':
            return [self._writer.set_value(field, str(new))]
        return [self._writer.set_value(field, self._plain(descriptor, new))]

    def _new_fields(self, written: Message, descriptor: FieldDescriptor, value: Any) -> list[Piece]:
        values: Sequence[Any] = [
            self._plain(descriptor, each) for each in (value if descriptor.is_repeated else [value])
        ]
        if descriptor.is_repeated and self._writer.is_json:
            values = [values]
        indent = indentation(self._writer.text, written.fields[-1].start)
        return [Piece(self._writer.field_text(descriptor.name, each, indent)) for each in values]

    def _plain(self, descriptor: FieldDescriptor, value: Any) -> Any:
        """Gives one value of a field as the writer takes it."""
        if descriptor.enum_type is not None:
            return Member(descriptor.enum_type.values_by_number[value].name)
        if not isinstance(value, protobuf.Message):
            return value
        if self._writer.is_json:
            return json_format.MessageToDict(value, preserving_proto_field_name=True)
        return {
            inner.name: [self._plain(inner, item) for item in each] if inner.is_repeated else self._plain(inner, each)
            for inner, each in value.ListFields()
        }
