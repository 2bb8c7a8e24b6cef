"""Writes a text as a binary, streaming the weights that it refers to."""

from __future__ import annotations

from pathlib import Path

from onnx import ModelProto

from opgraph.errors import RefusalError
from opgraph.formats.onnx.read.tensor_data import PROTOBUF
from opgraph.formats.onnx.roundtrip.annotations import list_counts, restore_annotations, strip_annotations
from opgraph.formats.onnx.roundtrip.binary import without_unknown_fields, write_binary
from opgraph.formats.onnx.roundtrip.parsing import parse
from opgraph.formats.onnx.roundtrip.payloads import data_locations, encoded_tensors, load_without_weights
from opgraph.formats.onnx.roundtrip.stamp import Stamp, digest_of, digest_of_all, find_stamp
from opgraph.formats.onnx.roundtrip.stand_ins import STAND_IN, copy_of, disguise, undisguise
from opgraph.graph.tensors.sources import Sources
from opgraph.text.names import quoted


def build(
    text: str, syntax: str, folder: Path, output: Path, *, in_place: bool = False, allow_absent: bool = False
) -> tuple[str, ...]:
    with Sources(folder) as sources:
        model, notes = load_text(text, syntax, sources)
        stamp = find_stamp(text)
        original = sources.find(stamp.source) if stamp and in_place else None
        return (*notes, *write_binary(model, sources, output, may_replace=original, allow_absent=allow_absent))


def load_text(text: str, syntax: str, sources: Sources) -> tuple[ModelProto, list[str]]:
    """Gives the model that a text stands for, with its references to files, and notes for the user."""
    stamp = find_stamp(text)
    model = parse(text, syntax)
    if not model.HasField("graph"):
        raise RefusalError("The text has no graph.")
    if stamp is not None:
        return model, _restore(model, stamp, sources)
    if stand_in := STAND_IN.search(text):
        message = f"{quoted(stand_in[0])} stands for part of a binary, but the '# opgraph-editable' line is gone."
        raise RefusalError(message)
    if f'"{PROTOBUF}"' in text and any(encoded_tensors(model)):
        raise RefusalError("The text refers to encoded tensors, but the '# opgraph-editable' line is gone.")
    return model, []


def _restore(model: ModelProto, stamp: Stamp, sources: Sources) -> list[str]:
    """Gives the model back what its text could not carry, and says what found no place."""
    original = _load_original(model, stamp, sources)
    notes = without_unknown_fields(original)
    stripped = copy_of(original)
    annotations = strip_annotations(stripped)
    undisguise(model, disguise(stripped, stamp.source))
    restore_annotations(model, original)
    if annotations and (orphans := annotations - strip_annotations(copy_of(model))):
        notes.append(f"Left out, as what they described was removed, renamed or retyped: {list_counts(orphans)}.")
    _refuse_altered_references(model, original)
    return notes


def _load_original(model: ModelProto, stamp: Stamp, sources: Sources) -> ModelProto:
    path = sources.find_model(stamp.source)
    file = sources.open(path)
    if digest_of(file) != stamp.digest:
        raise _changed(quoted(stamp.source))
    original = load_without_weights(file, stamp.source)
    locations = data_locations(original, besides=stamp.source)
    data_files = sources.find_data(path, locations)
    if stamp.data_digest and not set(locations).isdisjoint(data_locations(model, besides=stamp.source)):
        data_files = data_files or [sources.find(location) for location in locations]
        if digest_of_all(data_files, sources) != stamp.data_digest:
            raise _changed(quoted(locations[0]) if len(locations) == 1 else f"A data file of {quoted(stamp.source)}")
    return original


def _changed(subject: str) -> RefusalError:
    return RefusalError(
        f"{subject} has changed since this text was made from it, so the text would read the wrong bytes. "
        "Put the old file back, or make the text again with `opgraph view --editable`."
    )


def _refuse_altered_references(model: ModelProto, original: ModelProto) -> None:
    """Encoded bytes go into the binary unread, so any others would corrupt it."""
    known = [(each.data_type, each.dims, each.external_data) for each in encoded_tensors(original)]
    for tensor in encoded_tensors(model):
        if (tensor.data_type, tensor.dims, tensor.external_data) not in known:
            raise RefusalError(f"The type and the reference of {quoted(tensor.name)} must stay as they were made.")
