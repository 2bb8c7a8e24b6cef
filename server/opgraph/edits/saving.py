"""Open a model's file for editing, and write the outcome: in place, or to another file in the form that it asks for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from opgraph.analysis.analysis import Analysis
from opgraph.edits.ordering import can_reorder
from opgraph.edits.writers import require_writer
from opgraph.files import is_same_file, keeps_form
from opgraph.formats.base.text_file import TextFile
from opgraph.formats.registry import format_named
from opgraph.graph.model import Node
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
        self._file = None if self.is_binary else TextFile(path)
        text = self._file.text if self._file else self._format.editable_text(path).text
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
        wanted = own if keeps_form(self.path, output) else self._writer.syntaxes.get(output.suffix.lower(), own)
        if wanted == "binary":
            return self._format.build(text, syntax, folder, output, in_place=in_place, allow_absent=True)
        if (
            self._file is None
            or wanted != own
            or (not output.parent.samefile(folder) and self._writer.depends_on_folder(folder))
        ):
            return self._writer.convert(text, wanted, folder, output)
        self._file.write(text, output)
        return ()

    def is_at(self, path: Path) -> bool:
        return is_same_file(path, self.path)


def reorders_directly(analysis: Analysis, output: Path) -> bool:
    """Tells whether `save_reordered` can write the model, which saves making and parsing its editable text.

    In a model with bodies, an order may change what a name means. The edit of the text looks for that.
    """
    model = analysis.model
    if not (model.is_binary and format_named(analysis.format_name).has_editable_binaries):
        return False
    if model.path is None or not keeps_form(model.path, output):
        return False
    return can_reorder(analysis, model.main) and not any(node.bodies for node in model.main.statements)


def save_reordered(analysis: Analysis, nodes: Sequence[Node], output: Path) -> tuple[str, ...]:
    """Writes a binary with its top-level nodes in this order, and gives notes for the user."""
    model = analysis.model
    if model.path is not None and not is_same_file(output, model.path):
        refuse_needed_file(analysis, output)
    return format_named(analysis.format_name).reorder_binary(model, nodes, output)
