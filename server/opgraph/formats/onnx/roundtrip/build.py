"""Writes a text as a binary, streaming the weights that it refers to."""

from __future__ import annotations

import os
import re
from itertools import count
from pathlib import Path
from typing import BinaryIO

from onnx import ModelProto, TensorProto

from opgraph.errors import RefusalError
from opgraph.files import atomic_write
from opgraph.formats.onnx.read.tensor_data import ENCODING, PROTOBUF
from opgraph.formats.onnx.roundtrip.annotations import (
    discard_unknown_fields,
    list_counts,
    restore_annotations,
    strip_annotations,
)
from opgraph.formats.onnx.roundtrip.literals import raw_size, tensor_type_text
from opgraph.formats.onnx.roundtrip.parsing import parse
from opgraph.formats.onnx.roundtrip.payloads import (
    Piece,
    data_locations,
    encoded_tensors,
    load_without_weights,
    reference_of,
    set_reference,
    size_of,
    with_weights,
)
from opgraph.formats.onnx.roundtrip.stamp import Stamp, digest_of, digest_of_all, find_stamp
from opgraph.formats.onnx.roundtrip.stand_ins import STAND_IN, copy_of, disguise, undisguise
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.graph.tensors.sources import ByteRange, Sources
from opgraph.text.names import counted, quoted

LARGEST_MESSAGE = 2**31 - 1
# Runtimes map external data, which works best from the start of a page.
_ALIGNMENT = 4096


def build(
    text: str, syntax: str, folder: Path, output: Path, *, in_place: bool = False, allow_absent: bool = False
) -> tuple[str, ...]:
    stamp = find_stamp(text)
    model = parse(text, syntax)
    if not model.HasField("graph"):
        raise RefusalError("The text has no graph.")
    with Sources(folder) as sources:
        notes: list[str] = []
        replaced = None
        if stamp is not None:
            notes += _restore(model, stamp, sources)
            original = sources.find(stamp.source)
            # A file that is only linked into the folder may be a cache's, and shared.
            if in_place and output.exists() and output.samefile(original) and original.is_relative_to(sources.folder):
                replaced = original
        elif stand_in := STAND_IN.search(text):
            message = f"{quoted(stand_in[0])} stands for part of a binary, but the '# opgraph-editable' line is gone."
            raise RefusalError(message)
        elif f'"{PROTOBUF}"' in text and any(encoded_tensors(model)):
            raise RefusalError("The text refers to encoded tensors, but the '# opgraph-editable' line is gone.")

        def find(tensor: TensorProto) -> ByteRange | None:
            location = reference_of(tensor).get("location", "")
            if replaced is not None and sources.resolve(location) != replaced:
                return None
            if allow_absent and not sources.resolve(location).exists():
                absent.add(location)
                return None
            return _byte_range_of(tensor, sources)

        absent: set[str] = set()
        pieces = with_weights(model.SerializeToString(), find)
        if absent:
            files = quoted(min(absent)) + f" and {counted(len(absent) - 1, 'more file')}" * (len(absent) > 1)
            notes.append(f"The weights in {files} were not found. The new model refers to them as the old one does.")
        if replaced is None and sources.includes(output):
            raise RefusalError(
                f"The text reads from {quoted(output.name)}, so it cannot be replaced. Use another name."
            )
        if size_of(pieces) <= LARGEST_MESSAGE:
            _write(pieces, output, sources)
            return tuple(notes)

        # A new name: the model that is being replaced must keep its data until the very end.
        names = (f"{output.name}{f'.{number}' if number else ''}.data" for number in count())
        data_path = next(path for name in names if not os.path.lexists(path := output.with_name(name)))
        try:
            with atomic_write(data_path) as data:
                for tensor in messages_in(model):
                    if _is_raw_reference(tensor) and (byte_range := find(tensor)):
                        set_reference(tensor, data_path.name, _append(byte_range, data, sources), byte_range.length)
            pieces = with_weights(model.SerializeToString(), lambda t: None if _is_raw_reference(t) else find(t))
            if size_of(pieces) > LARGEST_MESSAGE:
                raise RefusalError("The model is over 2 GB even without the weights that can be stored beside it.")
            _write(pieces, output, sources)
        except BaseException:
            data_path.unlink(missing_ok=True)
            raise
    return (*notes, f"The model is over 2 GB, so its weights are in {quoted(data_path.name)}. Keep the two together.")


def _restore(model: ModelProto, stamp: Stamp, sources: Sources) -> list[str]:
    """Give the model back what its text could not carry, and say what found no place."""
    original = _load_original(model, stamp, sources)
    notes = []
    if lost := discard_unknown_fields(original):
        notes.append(f"Left out: {counted(lost, 'byte')} of fields that the installed onnx does not know.")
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


def _is_raw_reference(message: object) -> bool:
    if not isinstance(message, TensorProto):
        return False
    return message.data_location == TensorProto.EXTERNAL and ENCODING not in reference_of(message)


def _byte_range_of(tensor: TensorProto, sources: Sources) -> ByteRange:
    subject = f"The tensor {quoted(tensor.name)}" if tensor.name else "A constant"
    reference, needed = reference_of(tensor), raw_size(tensor)
    path = sources.find(reference.get("location", ""))
    if reference.get(ENCODING, PROTOBUF) != PROTOBUF:
        raise RefusalError(f"{subject} has the unknown encoding {quoted(reference[ENCODING])}.")
    numbers = reference.get("offset", "0"), reference.get("length", str(needed))
    if not all(re.fullmatch("[0-9]{1,20}", number) for number in numbers):
        raise RefusalError(f"{subject} needs an offset and a length that are counts of bytes.")
    offset, length = map(int, numbers)
    if ENCODING not in reference and needed is not None and length != needed:
        raise RefusalError(
            f"{subject} refers to {counted(length, 'byte')}, but {tensor_type_text(tensor)} takes {needed:,}."
        )
    if offset + length > (size := path.stat().st_size):
        raise RefusalError(
            f"{subject} ends at byte {offset + length:,} of {quoted(path.name)}, which has only {size:,}."
        )
    return ByteRange(path, offset, length)


def _append(byte_range: ByteRange, data: BinaryIO, sources: Sources) -> int:
    data.write(bytes(-data.tell() % _ALIGNMENT))
    offset = data.tell()
    sources.copy(byte_range, data)
    return offset


def _write(pieces: list[Piece], output: Path, sources: Sources) -> None:
    with atomic_write(output) as file:
        for piece in pieces:
            if isinstance(piece, bytes):
                file.write(piece)
            else:
                sources.copy(piece, file)
        sources.confirm_unchanged()
