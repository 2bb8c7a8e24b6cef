"""A binary as valid ONNX text whose large weights are references into that binary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from onnx import ModelProto

from opgraph.errors import RefusalError
from opgraph.formats.base.format import EditableText
from opgraph.formats.onnx.roundtrip.annotations import discard_unknown_fields, list_counts, strip_annotations
from opgraph.formats.onnx.roundtrip.payloads import data_locations, encoded_tensors, load_without_weights
from opgraph.formats.onnx.roundtrip.printer import model_text
from opgraph.formats.onnx.roundtrip.stamp import Stamp, digest_of, digest_of_all
from opgraph.formats.onnx.roundtrip.stand_ins import Originals, disguise
from opgraph.graph.tensors.sources import Sources
from opgraph.text.names import counted, printable, quoted

_ADVICE = "Keep this text in the folder of {name}, and leave that file as it is: `opgraph build` reads from it."


def editable_text(path: Path) -> EditableText:
    if printable(path.name) != path.name:
        raise RefusalError(f"The text cannot refer to a file named {quoted(path.name)}. Rename it.")
    with Sources(path.parent) as sources:
        original = sources.find_model(path.name)
        file = sources.open(original)
        digest, model = digest_of(file), load_without_weights(file, path.name)
        data_files = sources.find_data(original, data_locations(model, besides=path.name))
        stamp = Stamp(path.name, digest, digest_of_all(data_files, sources))
        sources.confirm_unchanged()
    if not model.HasField("graph"):
        raise RefusalError("The model has no graph. It may be half written.")
    lost = discard_unknown_fields(model)
    annotations = strip_annotations(model)
    originals = disguise(model, path.name)
    notes = tuple(_notes(model, annotations, originals, lost))
    comments = [str(stamp), *(f"# {note}" for note in (_ADVICE.format(name=quoted(path.name)), *notes))]
    return EditableText("\n".join([*comments, model_text(model)]), ".onnxtxt", notes)


def _notes(model: ModelProto, annotations: Counter[str], originals: Originals, lost: int) -> Iterator[str]:
    if fields := list_counts(annotations):
        yield f"These fields have no syntax, so building copies them back from the original by name: {fields}."
    stand_ins = Counter(strings=len(originals.strings), tensors=len(originals.tensors))
    stand_ins["attributes"] = len(originals.attributes)
    if kinds := list_counts(stand_ins):
        yield f"What the text cannot spell has a stand-in, marked __opgraph_, which building exchanges again: {kinds}."
    if encoded := sum(1 for _ in encoded_tensors(model)):
        yield f"Only `opgraph build` can follow the references to {counted(encoded, 'tensor')} not stored as raw data."
    if lost:
        yield f"Building will lose {counted(lost, 'byte')} of fields that the installed onnx does not know."
