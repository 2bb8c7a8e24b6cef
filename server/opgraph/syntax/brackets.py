"""Mends missing and extra brackets, so that one slip costs one mark.

Indentation never overrules brackets by itself: only where following the brackets leads to an error nearby.
Each decision that looks beyond the next token is noted in `looks`, so that edits there can be followed.
"""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.syntax.dialects import CLOSERS, Dialect
from opgraph.syntax.nesting import OpenBracket, begins_line, indentation, takes
from opgraph.syntax.schema import FieldType, MessageType
from opgraph.syntax.tree import Fault, Field, Message
from opgraph.text.names import quoted
from opgraph.text.spans import Span

_TOKENS_AHEAD = 24
_LINES_AHEAD = 64
_CHARACTERS_AHEAD = 4000
_LONGEST_MARK = 120
_LINE_HEAD = re.compile(r'\n[ \t]*+(?=[^\s#/])"?(\w*+)')


class BracketRepairs(ABC):
    """A method that returns an offset has dealt with the text up to there."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self.dialect = dialect
        self.stack: list[OpenBracket] = []
        self.looks: list[Span] = []
        # Repairs that consume no text are made once in each place, or two could undo each other for ever.
        self._opened_at: set[int] = set()
        self._rewound_from: set[int] = set()
        self._blocks: dict[str, Span] = {}

    @abstractmethod
    def open(self, field: Field, opener: str, spec: FieldType | None) -> None: ...

    @abstractmethod
    def close(self, end: int) -> None: ...

    @abstractmethod
    def with_places(self, field: Field) -> Message:
        """A field's message, read again if its own fields' offsets were left out."""

    @abstractmethod
    def unreadable(self, position: int) -> int: ...

    def specs_of(self, schema: MessageType | None) -> dict[str, FieldType] | None:
        if schema is None:
            return None
        return schema.by_json_name if self.dialect.is_json else schema.by_name

    def keys_within(self, spec: FieldType | None) -> dict[str, FieldType]:
        return self.specs_of(spec.message if spec else None) or {}

    def key_name(self, key: str) -> str:
        if not key.startswith('"'):
            return key
        try:
            return str(json.loads(key, strict=False)) if "\\" in key else key[1:-1]
        except ValueError:
            return key[1:-1]

    def skip_blank(self, position: int) -> int:
        match = self.dialect.blank.match(self.text, position)
        return match.end() if match else position

    def rest_of_line(self, start: int) -> Span:
        return Span(start, start + len(self.text[start : start + _LONGEST_MARK].partition("\n")[0].rstrip()))

    def report(self, code: str, message: str, span: Span) -> None:
        frame = self.stack[-1]
        faults = frame.message.faults
        follows_fault = (
            bool(faults) and faults[-1].code == codes.SYNTAX and self.is_near(faults[-1].span.start, span.start)
        )
        if not follows_fault:
            frame.message.add_fault(Fault(code, message, span))
        frame.broken |= code == codes.SYNTAX

    def is_near(self, earlier: int, later: int) -> bool:
        """Tells whether no sound field, and in a broken frame no line end either, lies between two offsets."""
        fields = self.stack[-1].message.fields
        if not fields or fields[-1].start <= earlier:
            return True
        return later - earlier < _LONGEST_MARK and self.is_leaf() and "\n" not in self.text[earlier:later]

    def is_leaf(self) -> bool:
        return type(self.stack[-1].message.fields[-1].value) is not Message and len(self.stack) > 1

    def after_closer(self, position: int) -> int:
        match = self.dialect.gap.match(self.text, position + 1)
        return match.end() if match else position + 1

    def repair_brackets(self, position: int, name: str | None, opener: str | None) -> int | None:
        """Try a missing closer, a missing opener or an extra closer as the reason why a token is out of place."""
        text, frame = self.text, self.stack[-1]
        if name is None and opener and self.opener_is_spare(position):
            self.report_extra(position)
            return self.after_closer(position)
        first_on_line, indent = begins_line(text, position), indentation(text, position)
        is_dedented = first_on_line and indent <= frame.indentation(text)
        known_outside = any(
            outer.accepts(name, opener) and (outer.specs is not None or is_dedented or self.dialect.is_json)
            for outer in self.stack[:-1]
        )
        # A value with no key is more likely a half-typed key than an element of a list further out.
        is_telling = name is not None or opener or (is_dedented and frame.broken and not frame.message.fields)
        if known_outside and is_telling and (is_dedented or not first_on_line):
            return self.close_missing(position)
        if position in self._opened_at or (name is None and not self.dialect.is_json):
            return None
        self._opened_at.add(position)
        block = self.block_below(position, indent) if first_on_line else None
        if name is None:
            return position if block is not None and self.open_missing_list(position, opener, block[1]) else None
        previous = frame.message.fields[-1] if frame.message.fields else None
        if previous is not None and type(previous.value) is Message and self.reopen(previous, name, opener, block):
            return position
        return position if block is not None and self.open_missing(position, name, opener, block) else None

    def repair_repeat(self, position: int, name: str, opener: str | None) -> bool:
        """Try a missing opener as the reason why a field is given twice."""
        if position in self._opened_at or not begins_line(self.text, position):
            return False
        self._opened_at.add(position)
        block = self.block_below(position, indentation(self.text, position))
        return block is not None and self.open_missing(position, name, opener, block)

    def opener_is_spare(self, position: int) -> bool:
        """Tells whether a bracket with no key doubles the one before it, or ends its line above no deeper one."""
        text, frame, following = self.text, self.stack[-1], self.skip_blank(position + 1)
        self.looks.append(Span(position, self.rest_of_line(following).end))
        if not begins_line(text, following):
            return False
        doubles = not frame.message.fields and self.skip_blank(frame.field.value_start + 1) == position
        indent = indentation(text, position)
        has_block, first_on_line = indentation(text, following) > indent, begins_line(text, position)
        if has_block and (not doubles or (first_on_line and self.block_below(position, indent))):
            return False
        if not self.brackets_hold(position, self.stack, skip=True):
            return False
        if has_block and first_on_line:
            frame.indent = indent
        return True

    def block_below(self, position: int, indent: int) -> tuple[list[str], int] | None:
        """Gives the keys of the lines from here down to a closer that has no opener, and that closer's indentation."""
        text, outer = self.text, self.stack[-1].indentation(self.text)
        siblings = self.stack[-1].message.fields[:1]
        if indent <= outer + 1 or any(indentation(text, field.start) == indent for field in siblings):
            return None
        newline = text.rfind("\n", 0, position)
        end = self.block_end(text[newline + 1 : position], position)
        # Only a block's first line looks far: an edit in what was looked at has it all read again.
        if end > position + _CHARACTERS_AHEAD and indentation(text, newline) >= indent:
            self.looks.append(Span(position, position + _CHARACTERS_AHEAD))
            return None
        self.looks.append(Span(position, min(end + 1, len(text))))
        if not text.startswith(("}", ">", "]"), end) or not outer < (depth := indentation(text, end)) < indent:
            return None
        return self.keys_at(position, indent, end), depth

    def keys_at(self, position: int, indent: int, end: int) -> list[str]:
        """Gives the keys of the next few lines that have this indentation."""
        text = self.text
        heads = _LINE_HEAD.finditer(text, text.rfind("\n", 0, position), min(end, position + _CHARACTERS_AHEAD))
        lines = takewhile(lambda line: indentation(text, line.end()) >= indent, islice(heads, _LINES_AHEAD))
        return [line[1] for line in lines if line[1] and indentation(text, line.end()) == indent]

    def block_end(self, margin: str, position: int) -> int:
        """Gives the first token on a later line that does not begin with this margin. Each block is searched once."""
        known = self._blocks.get(margin)
        if known is None or not known.touches(position):
            found = re.compile(rf"\n(?!{margin})[ \t]*+(?=[^\s#/])").search(self.text, position)
            known = self._blocks[margin] = Span(position, found.end() if found else len(self.text))
        return known.end

    def reopen(self, previous: Field, name: str, opener: str | None, block: tuple[list[str], int] | None) -> bool:
        """Go back into the message just closed, if its closer was one too many."""
        text, message = self.text, previous.value
        specs = self.specs_of(message.schema)
        frame = OpenBracket(previous, message, text[previous.end - 1], specs)
        if specs is None or message.is_open or frame.closer not in "}>" or not frame.accepts(name, opener):
            return False
        for field in message.fields:
            frame.seen |= specs[field.name].bit if field.name in specs else 0
        keys = [name] if block is None else block[0]
        if any(key in specs and frame.seen & specs[key].bit for key in keys):
            return False
        if block is None and not self.closer_is_spare(frame, self.after_closer(previous.end - 1)):
            return False
        frame.message = previous.value = self.with_places(previous)
        self.stack.append(frame)
        self.report_extra(previous.end - 1)
        return True

    def closer_is_spare(self, frame: OpenBracket, position: int) -> bool:
        if begins_line(self.text, position) and indentation(self.text, position) > frame.indentation(self.text):
            return True
        spare = self.brackets_hold(position, [*self.stack, frame])
        return spare and not self.brackets_hold(position, self.stack, patient=True) and len(self.stack) == 1

    def report_extra(self, position: int) -> None:
        self.report(codes.SYNTAX, f"This '{self.text[position]}' is one too many.", Span(position, position + 1))

    def open_missing(self, position: int, name: str, opener: str | None, block: tuple[list[str], int]) -> bool:
        frame = self.stack[-1]

        def fits(spec: FieldType | None) -> bool:
            inner = self.keys_within(spec)
            return spec is None or (name in inner and takes(inner[name], opener) and not frame.seen & spec.bit)

        specs = [frame.element] if frame.message.is_list else list((frame.specs or {}).values())
        if len(self.stack) > limits.NESTING or not any(map(fits, specs)):
            return False
        spec = self.likeliest(filter(fits, specs), block[0])
        self.open(Field(frame.field.name if spec is None else spec.name, None, *[position] * 3), "{", spec)
        self.stack[-1].indent = block[1]
        key = "" if spec is None or frame.message.is_list else spec.name
        missing = key and (f'"{key}": ' if self.dialect.is_json else f"{key} ")
        self.report(codes.SYNTAX, f"Expected '{missing}{{' before this line.", self.rest_of_line(position))
        return True

    def likeliest(self, specs: Iterable[FieldType | None], keys: Sequence[str]) -> FieldType | None:
        """Gives the field whose message has the most of these keys and, of equals, the one that was given last."""
        fields = self.stack[-1].message.fields

        def merit(spec: FieldType | None) -> tuple[int, bool]:
            inner = self.keys_within(spec)
            return sum(key in inner for key in keys), spec is not None and bool(fields) and fields[-1].name == spec.name

        return max(specs, key=merit, default=None)

    def open_missing_list(self, position: int, opener: str | None, indent: int) -> bool:
        frame = self.stack[-1]
        if not self.dialect.is_json or frame.message.is_list or len(self.stack) > limits.NESTING:
            return False
        given = {field.name for field in frame.message.fields}
        fitting = (spec for spec in (frame.specs or {}).values() if spec.repeated and takes(spec, opener))
        first = self.skip_blank(position + 1)
        keys = self.keys_at(first, indentation(self.text, first), len(self.text)) if opener else []
        spec = self.likeliest((spec for spec in fitting if spec.name not in given), keys)
        self.open(Field(spec.name if spec else "", None, position, position, position), "[", spec)
        self.stack[-1].indent = indent
        self.report(codes.SYNTAX, "Expected a key and '[' before this line.", self.rest_of_line(position))
        return True

    def supply_list(self, position: int, key: str, spec: FieldType) -> int:
        """JSON gives a repeated field as a list, however few its values."""
        end = position + len(key)
        resume = self.skip_blank(self.skip_blank(end) + 1)
        if len(self.stack) <= limits.NESTING:
            self.open(Field(spec.name, None, position, position, end, len(key)), "[", spec)
        self.report(codes.SYNTAX, f"Expected '[' after {quoted(self.key_name(key))}.", Span(position, end))
        return resume

    def close_missing(self, position: int) -> int:
        """Close a frame that the text leaves open, giving back the lines at its end that are not indented under it."""
        text, frame = self.text, self.stack[-1]
        fields, indent, resume = frame.message.fields, frame.indentation(text), position
        is_indented = indent > max(0, self.stack[-2].indentation(text))
        is_indented = is_indented or (bool(fields) and indentation(text, fields[0].start) > indent)
        if is_indented and frame.field.start not in self._rewound_from:
            self._rewound_from.add(frame.field.start)
            for index, field in enumerate(fields):
                if begins_line(text, field.start) and indentation(text, field.start) <= indent:
                    resume = field.start
                    del fields[index:]
                    self.forget(frame, resume, position)
                    break
        if not frame.broken and not self.ends_in_fault(frame.message):
            opener = text[frame.field.value_start]
            subject = f"This '{opener}' of {quoted(frame.field.name)}" if frame.field.name else f"This '{opener}'"
            span = Span(frame.field.start, frame.field.value_start + 1)
            frame.message.add_fault(Fault(codes.SYNTAX, f"{subject} is never closed: add '{frame.closer}'.", span))
        ends = [frame.field.end, *(field.end for field in fields[-1:]), *(f.span.end for f in frame.message.faults)]
        frame.message.is_open = True
        self.close(min(max(ends), resume))
        return resume

    @staticmethod
    def ends_in_fault(message: Message) -> bool:
        last = message.fields[-1].value if message.fields else None
        return type(last) is Message and last.is_open and last.faulty

    def forget(self, frame: OpenBracket, start: int, reach: int) -> None:
        message = frame.message
        message.faults = [fault for fault in message.faults if fault.span.start < start]
        frame.broken &= bool(message.faults) or not frame.field.name
        message.faulty = bool(message.faults) or any(
            type(f.value) is Message and f.value.faulty for f in message.fields
        )
        while self.looks and self.looks[-1].start >= start:
            reach = max(reach, self.looks.pop().end)
        self.looks.append(Span(start - 1, self.rest_of_line(reach).end))

    def doubtful_closer(self, position: int, token: re.Match[str]) -> int | None:
        """Gives None if the closer does close the open frame."""
        text, frame, closer = self.text, self.stack[-1], token[5]
        if token[1]:
            return self.unreadable(position)
        offset = indentation(text, position) - frame.indentation(text)
        if closer == frame.closer and (offset == 0 or self.brackets_hold(position, self.stack)):
            return None
        is_outer = any(outer.closer == closer for outer in self.stack[:-1])
        if is_outer and (offset < 0 or (offset == 0 and not self.brackets_hold(position, self.stack, skip=True))):
            return self.close_missing(position)
        if closer == frame.closer and offset < 0:
            return None
        if frame.closer and offset == 0 and self.brackets_hold(position, self.stack[:-1], skip=True):
            self.report(codes.SYNTAX, f"Expected '{frame.closer}', not '{closer}'.", Span(position, position + 1))
            return None
        self.report_extra(position)
        return token.end()

    def brackets_hold(self, start: int, stack: list[OpenBracket], *, skip: bool = False, patient: bool = False) -> bool:
        """Tells whether the next few tokens are in their places if brackets alone decide.

        `skip` leaves out the closer at `start`. Unless `patient`, the next message that opens in its place is proof.
        """
        frames, known, position, budget, holds = list(stack), list(self.stack), start, _TOKENS_AHEAD, True
        depth = self.stack[-1].indentation(self.text)
        if skip:
            position = self.after_closer(start)
        while budget and holds and (token := self.dialect.token.match(self.text, position)):
            position, name, opener = token.end(), token[1] and self.key_name(token[1]), token[4]
            if token[5] or not frames:
                holds = bool(frames) and frames.pop().closer == token[5]
                continue
            frame, budget = frames[-1], budget - 1
            if not frame.accepts(name, opener):
                holds = (
                    frame.specs is not None
                    and name is not None
                    and not any(other.specs is not None and other.accepts(name, opener) for other in known)
                )
                break
            spec = frame.element if frame.specs is None else frame.specs[name or ""]
            if opener and frame.specs is not None and not patient and indentation(self.text, token.start()) <= depth:
                break
            if opener:
                specs = None if spec is None or opener == "[" else self.specs_of(spec.message)
                frames.append(OpenBracket(frame.field, Message([], None, opener == "["), CLOSERS[opener], specs, spec))
        else:
            if holds and position == len(self.text):
                holds = not frames or not frames[-1].closer
        self.looks.append(Span(start, self.rest_of_line(position).end))
        return holds
