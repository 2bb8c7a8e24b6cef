"""Reads textproto or JSON into a message tree. It always gives a tree: faults are noted in it, and reading goes on.

    root = parse(text, "textproto", load_schemas("onnx.binpb")["onnx.ModelProto"]).root
    root.child("graph").all("node")[0].value.get("op_type"), root.all_faults()

Without a schema, JSON gives what `json.loads` would, with objects and arrays as Messages.
This module reads sound text; `recovery.py` takes over wherever a token is out of place.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.interruption import checkpoint
from opgraph.syntax.dialects import CLOSERS, SHORT_STRING, dialect_of
from opgraph.syntax.nesting import OpenBracket, nesting_state
from opgraph.syntax.printed import PrintedMessages, PrintedObjects
from opgraph.syntax.recovery import Recovery
from opgraph.syntax.schema import FieldType, MessageType
from opgraph.syntax.tree import Fault, Field, Message, Skipped
from opgraph.text.document import with_line_feeds
from opgraph.text.names import quoted
from opgraph.text.spans import Span

# Numbers of one field beyond this many are skipped.
_LONG_RUN = 2 * limits.TRACKED_ELEMENTS
_LONGEST_DECODED = {"bytes": SHORT_STRING, "string": 2**20}
_NUMBER = r"[-+\w.]++"
_LIST_RUN = re.compile(rf'(?>(?:{_NUMBER}|"{_NUMBER}")\s*+,\s*+(?=[-\w"]))++')
_RUN_ELEMENT = re.compile(rf'({_NUMBER}|"{_NUMBER}")(?![ \t]*+:)')


class Parsed(NamedTuple):
    root: Message
    looks: list[Span]
    """Each time that reading at `start` depended on text beyond the next token, up to `end`."""
    skipped: Sequence[Field] = ()
    """The message fields whose contents were passed over."""


class Skip(NamedTuple):
    """A message field that need not be read if the parser comes to it in this `nesting_state`."""

    length: int
    state: Hashable


def parse(text: str, syntax: str, schema: MessageType | None = None, skips: Mapping[int, Skip] | None = None) -> Parsed:
    """`syntax` is `textproto` or `json`. `skips` are given by where their fields start."""
    parser = Parser(with_line_feeds(text), syntax, skips)
    return Parsed(parser.read_document(schema), parser.looks, parser.skipped)


def parse_part(
    text: str, syntax: str, around: Sequence[OpenBracket], start: int, stop: int, skips: Mapping[int, Skip]
) -> Parsed | None:
    """Reads the fields from `start` to `stop`, as `parse` does when it stands in the frames `around` at `start`.

    None if it would not be in those frames at `stop`, before a token that is in its place.
    """
    parser = Parser(text, syntax, skips)
    parser.stack = [_detached(frame, text) for frame in around]
    frame = parser.stack[-1]
    if parser.read(start, stop) != stop or parser.stack[-1] is not frame or not parser.is_in_place(stop):
        return None
    if text[stop : stop + 1] == frame.closer != "" and parser.doubts_closer(stop):
        return None
    return Parsed(frame.message, parser.looks, parser.skipped)


def parse_value(text: str, syntax: str, schema: MessageType, start: int) -> Field:
    """Gives the sound message field, or list element, that begins at `start`."""
    parser = Parser(text, syntax)
    parser.is_sound = True
    parser.open_root(None)
    token = parser.dialect.token.match(text, start)
    if token is None or not token[4]:
        return Field("", Message([], schema), start, start, start)
    field = Field("", None, start, token.start(4), token.end(4), len(token[1] or ""))
    parser.open(field, token[4], FieldType("", 0, "message", message=schema))
    parser.read(token.end(), len(text))
    return field


def begins_field(text: str, syntax: str, around: Sequence[OpenBracket], position: int) -> bool:
    """Tells whether a token stands exactly there, and belongs in the innermost frame."""
    parser = Parser(text, syntax)
    parser.stack = list(around)
    return parser.is_in_place(position)


def frames_of(
    text: str, syntax: str, root: Message, path: Sequence[Field], around: Sequence[OpenBracket]
) -> list[OpenBracket]:
    """Gives the frames around what the last of `path` holds. If `root` is a part, `around` has the frames around it."""
    parser = Parser(text, syntax)
    if around:
        parser.stack = [_detached(frame, text) for frame in around]
    else:
        parser.open_root(root.schema)
    for field in path:
        outer = parser.stack[-1]
        spec = outer.specs.get(field.name) if outer.specs else outer.element
        parser.open(replace(field), text[field.value_start], spec)
    return [_detached(frame, text) for frame in parser.stack]


def _detached(frame: OpenBracket, text: str) -> OpenBracket:
    """Gives a copy that refers to no tree and no offset, and so outlives edits."""
    message = Message([], frame.message.schema, frame.message.is_list)
    field = Field(frame.field.name, message, 0, 0, 0)
    return OpenBracket(field, message, frame.closer, frame.specs, frame.element, indent=frame.indentation(text))


def _parse_sound(syntax: str, text: str, schema: MessageType) -> Message | None:
    if text.count("{") + text.count("[") > limits.NESTING // 2:
        return None
    root, looks, _ = parse(text, syntax, schema)
    return None if root.faulty or looks else root


@lru_cache(maxsize=64)
def _field_run(key: str) -> re.Pattern[str]:
    head = rf"{re.escape(key)}:"
    return re.compile(rf"(?>{head}[ \t]*+{_NUMBER}\s++(?={head}))++")


class Parser(Recovery):
    def __init__(self, text: str, syntax: str, skips: Mapping[int, Skip] | None = None) -> None:
        super().__init__(text, dialect_of(syntax))
        self.skips = skips or {}
        self.skipped: list[Field] = []
        self.syntax = syntax
        self.is_sound = False
        """The text has been read before without a fault, so brackets alone decide."""
        self.printed = PrintedMessages(text, partial(_parse_sound, syntax))
        self.objects = PrintedObjects(text, partial(_parse_sound, syntax))

    def read_document(self, schema: MessageType | None) -> Message:
        root = self.open_root(schema)
        start = root.field.start
        if self.dialect.is_json and not self.text.startswith("[" if root.message.is_list else "{", start):
            self.report(codes.SYNTAX, "Expected '{' to begin the document.", self.rest_of_line(start))
        elif self.dialect.is_json:
            start = self.skip_blank(start + 1)
        position = self.read(start, len(self.text))
        root.message.is_open = self.dialect.is_json and (bool(self.stack) or position < len(self.text))
        if root.message.faulty or not self.dialect.is_json:
            return root.message
        if self.stack:
            message = f"This bracket is never closed: add '{root.closer}'."
            root.message.add_fault(Fault(codes.SYNTAX, message, self.rest_of_line(root.field.start)))
        elif position < len(self.text):
            message = "The document has ended before this: a closing bracket above is one too many."
            root.message.add_fault(Fault(codes.SYNTAX, message, self.rest_of_line(position)))
        return root.message

    def open_root(self, schema: MessageType | None) -> OpenBracket:
        start = self.skip_blank(1 if self.text.startswith("\ufeff") else 0)
        is_list = self.dialect.is_json and schema is None and self.text.startswith("[", start)
        message = Message([], schema, is_list)
        closer = "}" if self.dialect.is_json else ""
        if is_list:
            closer = "]"
        frame = OpenBracket(Field("", message, start, start, start), message, closer, self.specs_of(schema))
        frame.indent = 0 if closer else -1
        self.stack = [frame]
        return frame

    def read(self, position: int, stop: int) -> int:
        """Read until `stop` is reached in the frame now open, or that frame closes."""
        text, stack, match_token, is_json = self.text, self.stack, self.dialect.token.match, self.dialect.is_json
        base, depth = stack[-1], len(stack)
        while len(stack) >= depth and stack[depth - 1] is base:
            frame = stack[-1]
            if position >= stop and frame is base:
                break
            token = match_token(text, position)
            if token is None:
                position = self.unreadable(position)
                continue
            key, plain, word, opener, closer, _, _, separator = token.groups()
            message = frame.message
            if closer:
                if key or closer != frame.closer or not self.is_aligned(frame, position):
                    resumed = self.doubtful_closer(position, token)
                    if resumed is not None:
                        position = resumed
                        continue
                self.close(position + 1)
                if len(stack) >= depth and (is_json or stack[-1].message.is_list):
                    self.check_separator(position + 1, separator, token.end(), frame)
                position = token.end()
                continue

            name = self.key_name(key) if is_json and key else key
            spec = frame.specs.get(name) if frame.specs is not None else None
            if spec is None or (spec.kind == "message") is not (opener is not None) or opener == "[":
                spec, resumed = self.place(position, token, name)
                if resumed is not None:
                    position = resumed
                    continue
            if spec is not None:
                if is_json and spec.repeated and key and _lacks_list(spec, opener, word):
                    position = self.supply_list(position, key, spec)
                    continue
                if frame.seen & spec.bit and self.repair_repeat(position, name, opener):
                    continue
                name = spec.name
                if frame.seen & spec.bit:
                    self.repeated(spec, Span(position, position + len(key)))
                frame.seen |= spec.bit
            if key is None:
                key, name = "", frame.field.name

            if opener:
                start = token.start(4)
                field = Field(name, None, position, start, start + 1, len(key))
                if spec is not None and spec.without_spans and opener == "{" and bool(key) is not is_json:
                    resumed = (self.read_objects if is_json else self.read_printed)(field, spec, stop)
                    if resumed is not None:
                        position = resumed
                        continue
                position = token.start(8) if separator else token.end()
                if len(stack) > limits.NESTING:
                    position = self.too_deep(field)
                else:
                    self.open(field, opener, spec)
                    if field.start in self.skips and self.skips[field.start].state == nesting_state(text, stack):
                        self.skipped.append(field)
                        # Its closer is read as any other, since what follows it may have changed.
                        position = field.start + self.skips[field.start].length - 1
                continue
            if plain is not None and (spec is None or spec.kind == "string"):
                end = token.end(2) + 1
                message.fields.append(Field(name, plain, position, end - len(plain) - 2, end, len(key)))
            else:
                start, end = token.span(3) if word else _string_span(token)
                self.add_scalar(Field(name, None, position, start, end, len(key)), word, spec)
            position = token.end()
            if is_json or message.is_list:
                self.check_separator(end, separator, position, frame)
            if len(message.fields) > _LONG_RUN and (word or (spec is not None and plain)):
                position = self.skip_run(position, key, name, spec)
        return position

    def read_printed(self, field: Field, spec: FieldType, stop: int) -> int | None:
        """Read this field by the fast path, and as many of its kind after it as that can read."""
        if spec.message is None or len(self.stack) > limits.NESTING // 2:
            return None
        text, fields, read, position = self.text, self.stack[-1].message.fields, self.printed.read, None
        name, head, start, opener = field.name, field.name + " {", field.start, field.value_start
        while found := read(start, opener, spec.message):
            fields.append(Field(name, found[0], start, opener, found[1], len(name)))
            start = position = self.after_closer(found[1] - 1)
            if start >= stop or not spec.repeated or not text.startswith(head, start):
                break
            opener = start + len(head) - 1
            checkpoint()
        return position

    def read_objects(self, field: Field, spec: FieldType, stop: int) -> int | None:
        """Does the same for the elements of a JSON list."""
        if spec.message is None or len(self.stack) > limits.NESTING // 2:
            return None
        fields, start = self.stack[-1].message.fields, field.start
        while start < stop and (found := self.objects.read(start, spec.message)):
            fields.append(Field(field.name, found[0], start, start, found[1]))
            start = found[2]
            checkpoint()
        return None if start == field.start else start

    def with_places(self, field: Field) -> Message:
        message: Message = field.value
        if message.schema is None or not message.fields or message.fields[0].start > field.start or message.faulty:
            return message
        placed: Message = parse_value(self.text, self.syntax, message.schema, field.start).value
        return placed

    def is_aligned(self, frame: OpenBracket, closer: int) -> bool:
        """Tests quickly that a closer is on its opener's line, or directly below its start."""
        if self.is_sound or frame.indent is not None:
            return self.is_sound
        start = frame.field.start
        newline = self.text.rfind("\n", start, closer)
        return newline < 0 or self.text.endswith(self.text[newline:closer], 0, start)

    def open(self, field: Field, opener: str, spec: FieldType | None) -> None:
        schema = None if spec is None else spec.message
        outer = self.stack[-1]
        outer.message.fields.append(field)
        if opener == "[" or (self.dialect.is_json and schema is not None and schema.is_map_entry):
            field.value = Message([], None, opener == "[")
            self.stack.append(OpenBracket(field, field.value, CLOSERS[opener], None, spec))
        else:
            field.value = Message([], schema)
            self.stack.append(OpenBracket(field, field.value, CLOSERS[opener], self.specs_of(schema)))

    def close(self, end: int) -> None:
        frame = self.stack.pop()
        frame.field.end = end
        if frame.element is not None and not frame.message.is_list:
            self.normalise_map(frame.message, frame.element)
        if frame.message.faulty and self.stack:
            self.stack[-1].message.faulty = True

    def normalise_map(self, message: Message, spec: FieldType) -> None:
        """Give a JSON map the form that it has elsewhere: a list of entries with a key and a value."""
        assert spec.message is not None
        entries = []
        for field in message.fields:
            key: Any = self.key_name(self.text[slice(*field.key_span)])
            if spec.message.by_name["key"].kind != "string" and re.fullmatch(r"-?[0-9]{1,20}", key):
                key = int(key)
            entry = Message([Field("key", key, field.start, *field.key_span), field], spec.message)
            entry.faulty = isinstance(field.value, Message) and field.value.faulty
            entries.append(replace(field, name=spec.name, value=entry))
        message.fields, message.is_list = entries, True

    def add_scalar(self, field: Field, word: str | None, spec: FieldType | None) -> None:
        message, length = self.stack[-1].message, field.end - field.value_start
        try:
            if word:
                field.value = self.dialect.word(word, spec)
            elif length > _LONGEST_DECODED.get("string" if spec is None else spec.kind, length):
                field.value = Skipped(None, partial(self.load_string, field.value_span, spec))
            else:
                field.value = self.dialect.string(self.text[field.value_start : field.end], spec)
        except ValueError as error:
            subject = quoted(field.name) if field.name else "This"
            code = codes.SYNTAX if spec is None else codes.INVALID_FIELD
            self.report(code, f"{subject} takes {error}.", field.value_span)
            return
        if field.value is not None or spec is None:
            message.fields.append(field)

    def load_string(self, span: Span, spec: FieldType | None) -> Any:
        try:
            return self.dialect.string(self.text[span.start : span.end], spec)
        except ValueError:
            return self.dialect.string('""', spec)

    def skip_run(self, position: int, key: str, name: str, spec: FieldType | None) -> int:
        """Pass over more numbers of the same field, up to the last, which is read as usual."""
        if spec is not None and (not spec.repeated or spec.kind in ("string", "bytes")):
            return position
        run = (_field_run(key) if key else _LIST_RUN).match(self.text, position)
        if run is None:
            return position
        size = self.text.count(":" if key else ",", *run.span())
        skipped = Skipped(size, partial(self.load_run, Span(*run.span()), spec), is_run=True)
        self.stack[-1].message.fields.append(Field(name, skipped, position, position, run.end()))
        return run.end()

    def load_run(self, span: Span, spec: FieldType | None) -> list[Any]:
        values = []
        for source in _RUN_ELEMENT.findall(self.text, *span):
            convert: Callable[[str, FieldType | None], Any] = (
                self.dialect.string if source[0] == '"' else self.dialect.word
            )
            try:
                values.append(convert(source, spec))
            except ValueError:
                values.append(0)
        return values


def _lacks_list(spec: FieldType, opener: str | None, word: str | None) -> bool:
    return opener != "[" and word != "null" and not (spec.message is not None and spec.message.is_map_entry)


def _string_span(token: re.Match[str]) -> tuple[int, int]:
    return (token.start(6), token.start(7)) if token[2] is None else (token.start(2) - 1, token.end(2) + 1)
