"""The comment that ties an editable text to its binary. Users keep such texts, so it has a version."""

from __future__ import annotations

import hashlib
import re
from io import BufferedReader
from typing import NamedTuple
from urllib.parse import quote, unquote

from opgraph.formats.format import RefusalError

_VERSION = "1"
_STAMP = re.compile(r"^\ufeff?[ \t]*+# opgraph-editable ([^\s]*+)(.*+)", re.MULTILINE)
_FIELDS = re.compile(r" source=(\S++) sha256=([0-9a-f]{64})\s*+")


class Stamp(NamedTuple):
    source: str
    digest: str

    def __str__(self) -> str:
        return f"# opgraph-editable {_VERSION} source={quote(self.source)} sha256={self.digest}"


def digest_of(file: BufferedReader) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def find_stamp(text: str) -> Stamp | None:
    found = _STAMP.search(text)
    if found is None:
        return None
    if found[1].isdigit() and found[1] != _VERSION:
        raise RefusalError("This text was made by a newer opgraph. Upgrade, or make it again from the binary.")
    fields = _FIELDS.fullmatch(found[2])
    if fields is None or found[1] != _VERSION:
        raise RefusalError("The '# opgraph-editable' line is damaged. Restore it, or make the text again.")
    return Stamp(unquote(fields[1]), fields[2])
