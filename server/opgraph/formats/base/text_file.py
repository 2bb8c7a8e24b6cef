"""Reading a model's text for an edit, and writing the edited text."""

from __future__ import annotations

import codecs
from pathlib import Path

from opgraph.errors import RefusalError
from opgraph.files import atomic_write, is_same_file


class TextFile:
    """A text as its file held it, to be written again in the same encoding. Raises OSError or RefusalError."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._content = path.read_bytes()
        try:
            self.text = self._content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            message = f"The text is not UTF-8 at byte {error.start:,}, and editing would alter it. Save it as UTF-8."
            raise RefusalError(message) from None

    def write(self, text: str, output: Path) -> None:
        with atomic_write(output) as file:
            file.write(text.encode("utf-8-sig" if self._content.startswith(codecs.BOM_UTF8) else "utf-8"))
            if is_same_file(output, self._path) and self._path.read_bytes() != self._content:
                raise RefusalError("The file changed while it was being edited, so it is left as it is.")
