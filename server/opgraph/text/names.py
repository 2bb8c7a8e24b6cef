"""Makes names from a model safe to show. They may hold anything, terminal escapes included."""

import re

_LONGEST_SHOWN = 200
# Controls, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(_escaped, text)


def _escaped(match: re.Match[str]) -> str:
    """A byte that is not UTF-8 is shown as `\\x80`, so the character with that number is shown as `\\u0080`."""
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    return f"\\u{code:04x}" if code >= 0x80 else match[0].encode("unicode_escape").decode()


def quoted(name: str | bytes) -> str:
    """Writes a name as messages show it. protobuf's classes give bytes for a name that is not UTF-8."""
    if isinstance(name, bytes):
        name = name.decode(errors="surrogateescape")
    shown = name if len(name) <= _LONGEST_SHOWN else name[:_LONGEST_SHOWN] + "..."
    return f"'{printable(shown)}'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
