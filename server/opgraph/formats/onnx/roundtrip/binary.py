"""Changes and writes a binary whose weights stay in their files until they are streamed into the new one."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import BinaryIO

from onnx import ModelProto, TensorProto

from opgraph.errors import RefusalError
from opgraph.files import atomic_write, free_path
from opgraph.formats.onnx.read.tensor_data import ENCODING, PROTOBUF
from opgraph.formats.onnx.roundtrip.annotations import discard_unknown_fields
from opgraph.formats.onnx.roundtrip.literals import raw_size, tensor_type_text
from opgraph.formats.onnx.roundtrip.payloads import (
    Piece,
    data_locations,
    load_without_weights,
    reference_of,
    set_reference,
    size_of,
    with_weights,
)
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.graph.model import Model, Node
from opgraph.graph.tensors.sources import ByteRange, Sources
from opgraph.stamps import stamp_of
from opgraph.text.names import counted, quoted

LARGEST_MESSAGE = 2**31 - 1
# Runtimes map external data, which works best from the start of a page.
_ALIGNMENT = 4096


def transform_binary(source: Model, transform: Callable[[ModelProto], None], output: Path) -> tuple[str, ...]:
    """Loads the file that a model was read from, has `transform` change it, and writes it. Gives notes for the user.

    `transform` sees each large tensor as a reference to external data. `output` may be the model's own file.
    """
    assert source.path is not None
    with Sources(source.path.parent) as sources:
        model = load_binary(source, sources)
        notes = without_unknown_fields(model)
        transform(model)
        original = sources.find(source.path.name)
        return (*notes, *write_binary(model, sources, output, may_replace=original, allow_absent=True))


def load_binary(source: Model, sources: Sources) -> ModelProto:
    """Loads the file that a model was read from, with references in place of its large tensors."""
    assert source.path is not None
    name = source.path.name
    original = sources.find_model(name)
    if stamp_of(original) != source.stamp:
        raise RefusalError(f"{quoted(name)} changed while it was being read. Try again.")
    model = load_without_weights(sources.open(original), name)
    sources.find_data(original, data_locations(model, besides=name))
    return model


def reorder_binary(source: Model, nodes: Sequence[Node], output: Path) -> tuple[str, ...]:
    positions = {node: position for position, node in enumerate(source.main.nodes)}

    def reorder(model: ModelProto) -> None:
        messages = list(model.graph.node)
        del model.graph.node[:]
        model.graph.node.extend(messages[positions[node]] for node in nodes)

    return transform_binary(source, reorder, output)


def without_unknown_fields(model: ModelProto) -> list[str]:
    """Removes the fields that no transformation could keep true, and gives a note if there were any."""
    lost = discard_unknown_fields(model)
    return [f"Left out: {counted(lost, 'byte')} of fields that the installed onnx does not know."] if lost else []


def write_binary(
    model: ModelProto,
    sources: Sources,
    output: Path,
    *,
    may_replace: Path | None,
    allow_absent: bool,
    external: Collection[str] = (),
) -> list[str]:
    """Writes a model atomically, with the weights that it refers to. Gives notes for the user.

    Of the `sources`, only `may_replace` may be the output. The model then keeps its references to the others.
    With `allow_absent`, it also keeps those to files that are not there.
    The weights from the `external` locations go to a data file beside the output, as all do in a model over 2 GB.
    """
    replaced = None
    # A file that is only linked into the folder may be a cache's, and shared.
    if may_replace and output.exists() and output.samefile(may_replace) and may_replace.is_relative_to(sources.folder):
        replaced = may_replace
    absent: set[str] = set()

    def find(tensor: TensorProto) -> ByteRange | None:
        location = reference_of(tensor).get("location", "")
        if replaced is not None and sources.resolve(location) != replaced:
            return None
        if allow_absent and not sources.resolve(location).exists():
            absent.add(location)
            return None
        return byte_range_of(tensor, sources)

    def is_external(tensor: TensorProto) -> bool:
        return reference_of(tensor).get("location", "") in external

    pieces = with_weights(model.SerializeToString(), find)
    if replaced is None and sources.includes(output):
        raise RefusalError(
            f"The weights are read from {quoted(output.name)}, so it cannot be replaced. Use another name."
        )
    notes = []
    if absent:
        files = quoted(min(absent))
        if len(absent) > 1:
            files += f" and {counted(len(absent) - 1, 'more file')}"
        notes.append(f"The weights in {files} were not found. The new model refers to them as the old one does.")
    sources.expect(sum(piece.length for piece in pieces if isinstance(piece, ByteRange)))
    moved = [tensor for tensor in _raw_references(model) if is_external(tensor) and find(tensor)] if external else []
    if size_of(pieces) - sum(byte_range_of(tensor, sources).length for tensor in moved) > LARGEST_MESSAGE:
        data_path = _write_with_data_file(model, _raw_references(model), find, output, sources)
        notes.append(f"The model is over 2 GB, so its weights are in {quoted(data_path.name)}. Keep the two together.")
    elif moved:
        data_path = _write_with_data_file(model, moved, find, output, sources)
        notes.append(f"The weights are in {quoted(data_path.name)}. Keep the two together.")
        if (older := output.with_name(f"{output.name}.data")) != data_path and older.exists():
            notes.append(
                f"{quoted(older.name)} was there already, and is left as it is. The new model does not use it."
            )
    else:
        _write(pieces, output, sources)
    return notes


def _write_with_data_file(
    model: ModelProto,
    moved: Sequence[TensorProto],
    find: Callable[[TensorProto], ByteRange | None],
    output: Path,
    sources: Sources,
) -> Path:
    # The name is a new one, since a model that is being replaced must keep its data until the very end.
    referred = data_locations(model, besides="")
    data_path = free_path(output.parent, output.name, ".data", separator=".", first_number=1, taken=referred)

    def find_others(tensor: TensorProto) -> ByteRange | None:
        return None if reference_of(tensor).get("location") == data_path.name else find(tensor)

    try:
        with atomic_write(data_path) as data:
            for tensor, byte_range in [(tensor, find(tensor)) for tensor in moved]:
                if byte_range:
                    set_reference(tensor, data_path.name, _append(byte_range, data, sources), byte_range.length)
        pieces = with_weights(model.SerializeToString(), find_others)
        if size_of(pieces) > LARGEST_MESSAGE:
            raise RefusalError("The model is over 2 GB even without the weights that can be stored beside it.")
        _write(pieces, output, sources)
    except BaseException:
        data_path.unlink(missing_ok=True)
        raise
    return data_path


def _raw_references(model: ModelProto) -> list[TensorProto]:
    tensors = (message for message in messages_in(model) if isinstance(message, TensorProto))
    return [
        each for each in tensors if each.data_location == TensorProto.EXTERNAL and ENCODING not in reference_of(each)
    ]


def byte_range_of(tensor: TensorProto, sources: Sources) -> ByteRange:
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
