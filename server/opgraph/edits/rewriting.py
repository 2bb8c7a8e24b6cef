"""Writes a rewritten copy of a model, for the command line, the editors and the Python API."""

from __future__ import annotations

from pathlib import Path

from opgraph.errors import RefusalError
from opgraph.files import is_folder, is_same_file
from opgraph.formats.base.rewriting import RewriteRequest, Rewritten
from opgraph.graph.tensors.sources import Progress
from opgraph.text.names import quoted
from opgraph.workspace import loading
from opgraph.workspace.loading import LoadedModel
from opgraph.workspace.outputs import refuse_needed_file


def write_rewritten(
    source: LoadedModel, request: RewriteRequest, output: Path, progress: Progress | None = None
) -> Rewritten:
    """`output` may be the model's own file, but no other that it needs. Raises RefusalError or OSError."""
    assert source.model.path is not None
    if is_folder(output):
        raise RefusalError(f"{quoted(str(output))} is a folder. Name the file to write.")
    if not is_folder(output.parent):
        raise RefusalError(f"There is no folder {quoted(str(output.parent))} to write in.")
    if not is_same_file(output, source.model.path):
        refuse_needed_file(source.analysis(), output)
    with loading.collector_paused():
        return source.format.rewrite(source.model, request, output, progress)
