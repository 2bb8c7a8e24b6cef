"""Open a model's file for editing, and write the outcome: in place, or to another file in the form that it asks for."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from pathlib import Path

from opgraph.edits.groundwork import require_writer
from opgraph.errors import RefusalError
from opgraph.files import atomic_write, is_same_file
from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Edit, apply_edits
from opgraph.workspace import loading
from opgraph.workspace.outputs import refuse_needed_file


class EditableFile:
    """A binary is edited through its editable text. Raises OSError, UnreadableError or RefusalError."""

    def __init__(self, path: Path, overrides: Overrides | None = None) -> None:
        self.path = path
        source = loading.read_file(path)
        self._format, self.is_binary = source.format, source.model.is_binary
        self._content = b"" if self.is_binary else path.read_bytes()
        text = self._format.editable_text(path).text if self.is_binary else _decoded(self._content)
        if text != source.model.text:
            source = loading.read_text(text, path)
        self.analysis = loading.analyse(source, overrides)
        self._writer = require_writer(self.analysis)
        self.text = text

    def save(self, edits: Sequence[Edit], output: Path) -> tuple[str, ...]:
        """Gives notes for the user."""
        text, syntax, folder = apply_edits(self.text, edits), self.analysis.model.syntax, self.path.parent
        in_place = self.is_at(output)
        if not in_place:
            refuse_needed_file(self.analysis, output)
        own = "binary" if self.is_binary else syntax
        # A file's suffix need not fit its content, and then the user's own naming goes first.
        keeps_form = in_place or output.suffix.lower() == self.path.suffix.lower()
        wanted = own if keeps_form else self._writer.syntaxes.get(output.suffix.lower(), own)
        if wanted == "binary":
            return self._format.build(text, syntax, folder, output, in_place=in_place, allow_absent=True)
        if wanted != own or (not output.parent.samefile(folder) and self._writer.depends_on_folder(folder)):
            return self._writer.convert(text, wanted, folder, output)
        with atomic_write(output) as file:
            file.write(codecs.BOM_UTF8 * self._content.startswith(codecs.BOM_UTF8) + text.encode())
            if in_place and self.path.read_bytes() != self._content:
                raise RefusalError("The file changed while it was being edited, so it is left as it is.")
        return ()

    def is_at(self, path: Path) -> bool:
        return is_same_file(path, self.path)


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        message = f"The text is not UTF-8 at byte {error.start:,}, and editing would alter it. Save it as UTF-8."
        raise RefusalError(message) from None
