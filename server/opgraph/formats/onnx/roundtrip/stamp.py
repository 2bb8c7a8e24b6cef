"""The comment that ties an editable text to its binary. Users keep such texts, so it has a version."""

from __future__ import annotations

import re
from collections.abc import Sequence
from io import BufferedReader
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from opgraph.errors import RefusalError
from opgraph.graph.tensors.sources import Sources

_VERSION = "1"
_STAMP = re.compile(r"(?<![^\r\n])\ufeff?[ \t]*+# opgraph-editable ([^\s]*+)([^\r\n]*+)")
_FIELDS = re.compile(r" source=(\S++) sha256=([0-9a-f]{64})(?: data=([0-9a-f]{64}))?\s*+")


class Stamp(NamedTuple):
    source: str
    digest: str
    data_digest: str | None = None
    """Of the binary's external data, if it has any and all of it was there."""

    def __str__(self) -> str:
        data = f" data={self.data_digest}" if self.data_digest else ""
        return f"# opgraph-editable {_VERSION} source={quote(self.source)} sha256={self.digest}{data}"


def digest_of(file: BufferedReader) -> str:
    import hashlib

    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of_all(paths: Sequence[Path] | None, sources: Sources) -> str | None:
    import hashlib

    if not paths:
        return None
    return hashlib.sha256("".join(digest_of(sources.open(path)) for path in paths).encode()).hexdigest()


def find_stamp(text: str) -> Stamp | None:
    found = _STAMP.search(text) if "# opgraph-editable " in text else None
    if found is None:
        return None
    if found[1].isdigit() and found[1] != _VERSION:
        raise RefusalError("This text was made by a newer opgraph. Upgrade, or make it again from the binary.")
    fields = _FIELDS.fullmatch(found[2])
    if fields is None or found[1] != _VERSION:
        raise RefusalError("The '# opgraph-editable' line is damaged. Restore it, or make the text again.")
    return Stamp(unquote(fields[1]), fields[2], fields[3])


def source_of(text: str) -> tuple[str, str]:
    """Gives the name and digest of the binary beside the text that it was made from, or else empty strings."""
    try:
        stamp = find_stamp(text)
    except RefusalError:
        return "", ""
    is_bare_name = stamp is not None and "\0" not in stamp.source and PureWindowsPath(stamp.source).name == stamp.source
    return (stamp.source, stamp.digest) if stamp and is_bare_name else ("", "")
