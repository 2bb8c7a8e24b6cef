"""What the parser does with a token that is out of place, or with text that is no token."""

from __future__ import annotations

import re

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.syntax.brackets import BracketRepairs
from opgraph.syntax.dialects import LEADING_PIECES
from opgraph.syntax.nesting import OpenBracket, begins_line, indentation, takes
from opgraph.syntax.scalars import expected
from opgraph.syntax.schema import FieldType
from opgraph.syntax.tree import Fault, Field
from opgraph.text.names import quoted
from opgraph.text.spans import Span
from opgraph.text.wording import did_you_mean, nearest_name

_BRACKET = re.compile(r'"[^"\\\n]*+(?>\\.[^"\\\n]*+)*+"|([{<\[])|([}>\]])')


class Recovery(BracketRepairs):
    def is_in_place(self, position: int) -> bool:
        token = self.dialect.token.match(self.text, position)
        if token is None:
            return position == len(self.text) and len(self.stack) == 1 and not self.dialect.is_json
        if token[5]:
            return not token[1] and token[5] == self.stack[-1].closer
        return self.stack[-1].accepts(token[1] and self.key_name(token[1]), token[4])

    def repeated(self, spec: FieldType, key: Span) -> None:
        frame = self.stack[-1]
        duplicates = {other.name for other in (frame.specs or {}).values() if other.bit == spec.bit}
        first = next((field.name for field in frame.message.fields if field.name in duplicates), None)
        if first == spec.name:
            self.report(codes.INVALID_FIELD, f"{quoted(spec.name)} may be given only once.", key)
        elif first is not None:
            self.report(codes.INVALID_FIELD, f"{quoted(spec.name)} cannot be given together with {quoted(first)}.", key)

    def check_separator(self, end: int, separator: str | None, following: int, last: OpenBracket) -> None:
        """Commas, in JSON and in lists. `last` is the frame that the value closed, or else the one it is in."""
        at_end = self.text[following : following + 1] in "}]>"
        if separator == (None if at_end else ",") or (last.broken and not last.message.is_list):
            return
        # Where the next token is itself at fault, that is the one slip.
        if not self.is_in_place(following) or (at_end and self.doubts_closer(following)):
            return
        if self.text.startswith(("{", "["), following) and self.opener_is_spare(following):
            return
        faults = self.stack[-1].message.faults
        if faults and faults[-1].span.end == end:
            return
        message = "Remove the comma after this last element." if at_end else "Expected a comma after this."
        self.stack[-1].message.add_fault(Fault(codes.SYNTAX, message, Span(end - 1, end)))

    def closer_agrees(self, position: int) -> bool:
        frame = self.stack[-1]
        return not begins_line(self.text, position) or indentation(self.text, position) == frame.indentation(self.text)

    def doubts_closer(self, position: int) -> bool:
        return not self.closer_agrees(position) and not self.brackets_hold(position, self.stack)

    def too_deep(self, field: Field) -> int:
        message = f"Brackets are nested more than {limits.NESTING} deep here; what lies deeper is not read."
        self.report(codes.TOO_LARGE, message, field.span)
        depth = 0
        for match in _BRACKET.finditer(self.text, field.value_start):
            depth += bool(match[1]) - bool(match[2])
            if depth == 0:
                return self.after_closer(match.start())
        for frame in self.stack:
            frame.broken = True
        return len(self.text)

    def place(self, position: int, token: re.Match[str], name: str | None) -> tuple[FieldType | None, int | None]:
        """The spec to read a token by, where its key alone does not give one; or else where to go on."""
        frame, opener = self.stack[-1], token[4]
        if frame.accepts(name, opener):
            if frame.specs is not None:
                return frame.specs[name or ""], None
            spec = frame.element
            if spec is not None and spec.message is not None and not frame.message.is_list:
                spec = spec.message.by_name["value"]
                return FieldType(spec.name, spec.number, spec.kind, False, spec.message, spec.members), None
            if spec is None or (opener != "[" and takes(spec, opener)):
                return spec, None
        spec = frame.element if name is None else (frame.specs or {}).get(name)
        if self.dialect.is_json and spec is not None and name is not None:
            if token[3] == "null":
                return spec, None
            if spec.kind == "message" and spec.message is None:
                return None, None
        if name is not None and frame.specs is not None and name.startswith("[") and opener:
            self.report(codes.INVALID_FIELD, f"There is no extension {quoted(name)}.", Span(position, token.end(1)))
            return None, self.pass_over(position, token)

        resumed = self.repair_brackets(position, name, opener)
        if resumed is not None:
            return None, resumed
        if frame.message.is_list != (name is None) or (spec is None and frame.specs is None):
            return None, self.unreadable(position)
        if spec is not None:
            wanted = "one value, not a list" if opener == "[" else expected(spec)
            self.report(codes.INVALID_FIELD, f"{quoted(spec.name)} takes {wanted}.", self.rest_of_line(position))
            return None, self.pass_over(position, token)
        assert name is not None and frame.specs is not None and frame.message.schema is not None
        fitting = (key for key, spec in frame.specs.items() if takes(spec, opener))
        nearest = nearest_name(name[:64], fitting, ignore_case=False)
        message = f"{frame.message.schema.name} has no field {quoted(name)}."
        key = Span(position, token.end(1))
        if not nearest or frame.seen & frame.specs[nearest].bit:
            self.report(codes.INVALID_FIELD, message, key)
            return None, self.pass_over(position, token)
        self.report(codes.INVALID_FIELD, message + did_you_mean(nearest), key)
        return frame.specs[nearest], None

    def pass_over(self, position: int, token: re.Match[str]) -> int:
        """Read past a field that has no place in the schema. If it has brackets, it stays in the tree with no name."""
        if token[4] and len(self.stack) <= limits.NESTING:
            self.open(Field("", None, position, token.start(4), token.end(4)), token[4], None)
            self.stack[-1].broken = True
        return token.end()

    def unreadable(self, position: int) -> int:
        """Mark text that is no token, keep what can be kept of it, and follow the brackets in it."""
        text, frame = self.text, self.stack[-1]
        if position >= len(text):
            return self.close_missing(position)
        key = None if frame.message.is_list else self.dialect.key.match(text, position)
        name = self.key_name(key[1]) if key else None
        value = key.end() if key else position
        # Adjacent strings are one token, which must not be scanned again from each of its lines.
        pieces = None if key or self.dialect.is_json else LEADING_PIECES.match(text, position)
        foothold = self.dialect.foothold.search(text, pieces.end() if pieces else max(value, position + 1))
        end = foothold.start() if foothold else len(text)
        spec = frame.element if name is None else (frame.specs or {}).get(name)
        mark = Span(position, min(self.rest_of_line(position).end, position + len(text[position:end].rstrip())))
        message = self.complaint(key, value, end)
        resume = self.skip_blank(end)
        self.looks.append(Span(position, self.rest_of_line(resume).end))

        brackets = re.findall(r"[{}\[\]]", text[position:end])
        opened = sum(1 if bracket in "{[" else -1 for bracket in brackets)
        has_block = begins_line(text, resume) and indentation(text, resume) > indentation(text, position)
        has_block = has_block and begins_line(text, position) and resume < len(text)
        if (opened > 0 or (has_block and opened == 0)) and len(self.stack) <= limits.NESTING:
            listed = self.dialect.is_json and name is not None and (text[resume : resume + 1] == "{" or "[" in brackets)
            listed = listed or (self.dialect.is_json and name is not None and spec is not None and spec.repeated)
            opener = "[" if listed else "{"
            spec = spec if spec is not None and takes(spec, opener) else None
            self.open(Field(spec.name if spec else "", None, position, position, mark.end), opener, spec)
            self.report(codes.SYNTAX, message, mark)
            return resume
        self.report(codes.SYNTAX, message, mark)
        if text.startswith(('"', "'"), value) and (frame.specs is None or (spec is not None and spec.kind == "string")):
            typed = text[value + 1 : end].rstrip(" \t\r,;{}[]").strip("\"'")
            stop = value + 1 + len(typed)
            name = spec.name if spec is not None and frame.specs is not None else name or frame.field.name
            if spec is None or spec.kind == "string":
                frame.message.fields.append(Field(name, typed, position, value, stop, len(key[1]) if key else 0))
        for _ in range(min(-opened, len(self.stack) - 1)):
            self.close(position + len(text[position:end].rstrip(" \t\r,")))
        return resume

    def complaint(self, key: re.Match[str] | None, value: int, end: int) -> str:
        text = self.text
        if key and self.dialect.is_json and not key[1].startswith('"'):
            return "Expected a key in double quotes."
        if key and not key[2]:
            return f"Expected ':'{'' if self.dialect.is_json else ' or a brace'} after {quoted(self.key_name(key[1]))}."
        if text.startswith('"' if self.dialect.is_json else ('"', "'"), value):
            return "This string is never closed: add the quote at its end."
        if key:
            return f"Expected a value for {quoted(self.key_name(key[1]))}."
        wanted = "a value" if self.stack[-1].message.is_list else "a field's name"
        return f"Expected {wanted}, not {quoted(text[value : min(end, value + 20)].strip())}."
