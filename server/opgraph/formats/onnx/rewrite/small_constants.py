"""Reading the constants that shapes may depend on, where a model keeps even those in a data file."""

from __future__ import annotations

from math import prod

from onnx import TensorProto, numpy_helper

from opgraph import limits
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.roundtrip.payloads import reference_of
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.text.names import counted

# Floats decide a shape only as scales or bounds, of which there are one or two for each axis.
_MOST_ELEMENTS: dict[int, int] = {
    **dict.fromkeys((TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL), limits.TRACKED_ELEMENTS),
    TensorProto.FLOAT: 10,
}


def read_small_constants(draft: Draft) -> None:
    """Moves them into the model, where inference sees their values. A runtime's inference needs them there too."""
    tensors = (message for message in messages_in(draft.model) if isinstance(message, TensorProto))
    small = [
        tensor
        for tensor in tensors
        if tensor.data_location == TensorProto.EXTERNAL
        if len(tensor.dims) <= 1 and prod(tensor.dims) <= _MOST_ELEMENTS.get(tensor.data_type, -1)
        if draft.sources.resolve(reference_of(tensor).get("location", "")).exists()
    ]
    for tensor in small:
        tensor.raw_data = numpy_helper.from_array(draft.array(tensor)).raw_data
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    if small:
        count = counted(len(small), "small constant")
        draft.changes.append(f"Moved {count} from the data file into the model, since shapes may depend on them.")
