"""A binary as valid ONNX text whose large weights are references into that binary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from onnx import ModelProto, TensorProto

from opgraph.formats.format import EditableText, RefusalError
from opgraph.formats.onnx.editing.annotations import strip_annotations
from opgraph.formats.onnx.editing.payloads import ENCODING, PROTOBUF, load_without_weights, reference_of
from opgraph.formats.onnx.editing.printer import model_text
from opgraph.formats.onnx.editing.sources import Sources
from opgraph.formats.onnx.editing.stamp import Stamp, digest_of
from opgraph.formats.onnx.editing.stand_ins import Originals, disguise
from opgraph.formats.onnx.editing.traversal import messages_in
from opgraph.text.names import counted, printable, quoted

_ADVICE = "Keep this text in the folder of {name}, and leave that file as it is: `opgraph build` reads from it."


def editable_text(path: Path) -> EditableText:
    if printable(path.name) != path.name:
        raise RefusalError(f"The text cannot refer to a file named {quoted(path.name)}. Rename it.")
    with Sources(path.parent) as sources:
        file = sources.open(sources.find(path.name))
        stamp = Stamp(path.name, digest_of(file))
        model = load_without_weights(file, path.name)
        sources.confirm_unchanged()
    if not model.HasField("graph"):
        raise RefusalError("The model has no graph. It may be half written.")
    size = model.ByteSize()
    model.DiscardUnknownFields()
    lost = size - model.ByteSize()
    annotations = strip_annotations(model)
    originals = disguise(model, path.name)
    notes = tuple(_notes(model, annotations, originals, lost))
    comments = [str(stamp), *(f"# {note}" for note in (_ADVICE.format(name=quoted(path.name)), *notes))]
    return EditableText("\n".join([*comments, model_text(model)]), ".onnxtxt", notes)


def _notes(model: ModelProto, annotations: Counter[str], originals: Originals, lost: int) -> Iterator[str]:
    if annotations:
        fields = ", ".join(f"{name} ({count:,})" for name, count in sorted(annotations.items()))
        yield f"The text has no syntax for these fields, which building copies back from the original by name: {fields}."
    tables = {"name or string": originals.strings, "tensor": originals.tensors, "attribute": originals.attributes}
    if kinds := ", ".join(f"{kind} ({len(table):,})" for kind, table in tables.items() if table):
        yield f"What the text cannot spell has a stand-in, marked __opgraph_, which building exchanges again: {kinds}."
    tensors = (message for message in messages_in(model) if isinstance(message, TensorProto))
    if encoded := sum(reference_of(tensor).get(ENCODING) == PROTOBUF for tensor in tensors):
        yield f"Only `opgraph build` can read the references to {counted(encoded, 'large tensor')} not stored as raw data."
    if lost:
        yield f"Building will lose {counted(lost, 'byte')} of fields that the installed onnx does not know."
