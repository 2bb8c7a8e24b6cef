"""Loads a model without its weights, applies the rewrites, checks the result and writes it."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from onnx import ModelProto

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.files import keeps_form
from opgraph.formats.base.format import Format
from opgraph.formats.base.rewriting import RewriteRequest, Rewritten
from opgraph.formats.base.text_file import TextFile
from opgraph.formats.onnx.edit import writer_for
from opgraph.formats.onnx.edit.common import OnnxWriter
from opgraph.formats.onnx.edit.conversion import write_as_text
from opgraph.formats.onnx.rewrite.checking import check_result
from opgraph.formats.onnx.rewrite.defaults import report_fixed_defaults
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.dynamic import free_axes
from opgraph.formats.onnx.rewrite.fixing import fix_axes
from opgraph.formats.onnx.rewrite.interface import add_outputs, check_renames, rename, report_added
from opgraph.formats.onnx.rewrite.opsets.conversion import convert_opset
from opgraph.formats.onnx.rewrite.patching import edits_between
from opgraph.formats.onnx.rewrite.small_constants import read_small_constants
from opgraph.formats.onnx.rewrite.sorting import sort_nodes
from opgraph.formats.onnx.rewrite.targeting.mending import mend_for_target
from opgraph.formats.onnx.rewrite.verifying import require_runtime, verify
from opgraph.formats.onnx.roundtrip.binary import load_binary, without_unknown_fields, write_binary
from opgraph.formats.onnx.roundtrip.build import load_text
from opgraph.formats.onnx.roundtrip.payloads import data_locations
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.graph.model import Model
from opgraph.graph.tensors.sources import Progress, Sources
from opgraph.text.spans import Edit, apply_edits


def apply(draft: Draft, request: RewriteRequest) -> None:
    """Makes the changes, and raises RefusalError unless the result is what was asked for."""
    sort_nodes(draft)
    if request.dynamic or request.axes or request.opset is not None or request.target is not None:
        read_small_constants(draft)
    before, may_have_defaults = draft.analyse(), draft.has_free_initializers
    check_renames(draft, request.renames)
    added = add_outputs(draft, before, request.added_outputs)
    if request.dynamic:
        free_axes(draft, request.dynamic)
    if request.axes:
        fix_axes(draft, request.axes)
    if request.opset is not None:
        convert_opset(draft, request.opset)
    if request.target is not None:
        mend_for_target(draft, request.target, may_change_opset=request.opset is None)
    if may_have_defaults:
        report_fixed_defaults(draft, before)
    report_added(draft, added)
    rename(draft, request.renames)
    check_result(draft, before, request)


def rewrite(
    format_: Format, source: Model, request: RewriteRequest, output: Path, progress: Progress | None
) -> Rewritten:
    assert source.path is not None
    if request.verify:
        require_runtime()
    file = None if source.is_binary else TextFile(source.path)
    if file and file.text != source.text:
        raise RefusalError("The file changed while it was being read. Try again.")
    wanted = source.syntax
    if not keeps_form(source.path, output):
        wanted = OnnxWriter.syntaxes.get(output.suffix.lower(), wanted)
    with Sources(source.path.parent, progress) as sources:
        original, draft = _load(format_, source, sources)
        apply(draft, request)
        # The weights inside a binary are references to it too, and go inside the new one.
        external = set(data_locations(original, besides=source.made_from or source.path.name))
        if request.verify:
            unchanged = Draft(format_, copy_of(original), sources, source.path)
            # The reference implementation runs the nodes as they are listed.
            sort_nodes(unchanged)
            verify(unchanged, draft, request, output.parent, external)
        if wanted == "binary":
            _write_binary(draft, source, output, external)
        elif file and wanted == source.syntax:
            _write_text(draft, _named(format_, source), original, file, output, external)
        else:
            _print_anew(draft, wanted, output, external)
    return Rewritten(draft.changes, draft.notes)


def rewrite_text(format_: Format, source: Model, request: RewriteRequest) -> tuple[list[Edit], Rewritten]:
    if request.verify:
        raise RefusalError("Only a rewrite that writes a file can be verified.")
    with Sources(source.path.parent if source.path else Path()) as sources:
        original, draft = _load(format_, source, sources)
        apply(draft, request)
        edits = edits_between(_named(format_, source), original, draft.model, sources)
    if edits is None:
        raise RefusalError("The text would have to be printed anew, without its comments. `opgraph rewrite` does that.")
    return edits, Rewritten(draft.changes, draft.notes)


def _load(format_: Format, source: Model, sources: Sources) -> tuple[ModelProto, Draft]:
    """Gives the model, and a draft that starts as a copy of it."""
    if source.is_binary:
        model = load_binary(source, sources)
        notes = without_unknown_fields(model)
    else:
        model, notes = load_text(source.text, source.syntax, sources)
    if not model.HasField("graph"):
        raise RefusalError("The model has no graph. It may be half written.")
    draft = Draft(format_, copy_of(model), sources, source.path or Path("untitled"))
    draft.notes += notes
    return model, draft


def _named(format_: Format, source: Model) -> Analysis:
    """Gives an analysis whose names are resolved. Editing a text needs no types."""
    return Analysis(format_.name, source, format_.semantics(source))


def _write_binary(draft: Draft, source: Model, output: Path, external: set[str]) -> None:
    own_file = draft.sources.find(draft.path.name) if source.is_binary else None
    draft.notes += write_binary(
        draft.model, draft.sources, output, may_replace=own_file, allow_absent=True, external=external
    )


def _write_text(
    draft: Draft, text: Analysis, original: ModelProto, file: TextFile, output: Path, external: set[str]
) -> None:
    """Writes a text in its own syntax, by editing it if that can be done."""
    folder = draft.path.parent
    if not output.parent.samefile(folder) and writer_for(text).depends_on_folder(folder):
        reason = "it needs files from the old folder"
    elif (edits := edits_between(text, original, draft.model, draft.sources)) is None:
        reason = "edits of single statements could not give the new model"
    else:
        file.write(apply_edits(file.text, edits), output)
        return
    _print_anew(draft, text.model.syntax, output, external)
    draft.notes.append(f"The text was printed anew, without its comments and layout, since {reason}.")


def _print_anew(draft: Draft, syntax: str, output: Path, external: set[str]) -> None:
    write = partial(write_binary, draft.model, draft.sources, may_replace=None, allow_absent=True, external=external)
    draft.notes += write_as_text(write, syntax, output, allows_data_file=True)
