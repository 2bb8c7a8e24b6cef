"""Edits that turn a model's text into that of its rewritten form, so that comments and layout stay."""

from __future__ import annotations

from onnx import AttributeProto, ModelProto, TensorProto

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import merged
from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.edit.messages import OnnxMessageWriter
from opgraph.formats.onnx.edit.textual import TextualWriter
from opgraph.formats.onnx.rewrite.patching.messages import MessagePatcher
from opgraph.formats.onnx.rewrite.patching.textual import TextualPatcher
from opgraph.formats.onnx.roundtrip.build import load_text
from opgraph.formats.onnx.roundtrip.literals import tensor_data_text
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.graph.tensors.sources import Sources
from opgraph.text.spans import Edit, apply_edits


def edits_between(text: Analysis, old: ModelProto, new: ModelProto, sources: Sources) -> list[Edit] | None:
    """Gives the edits of the text of `old`, or None unless the edited text parses as `new`."""
    syntax = text.model.syntax
    patcher = TextualPatcher(TextualWriter(text)) if syntax == "text" else MessagePatcher(OnnxMessageWriter(text))
    try:
        edits = merged(patcher.patch_model(old, new))
        parsed, _ = load_text(apply_edits(text.model.text, edits), syntax, sources)
    except RefusalError:
        return None
    is_exact = parsed.SerializeToString() == new.SerializeToString()
    return edits if is_exact or _meaning(parsed) == _meaning(new) else None


def _meaning(model: ModelProto) -> bytes:
    """Serialises a model without what a text cannot tell apart: how numbers are stored, and empty from absent."""
    model = copy_of(model)
    for message in messages_in(model):
        if isinstance(message, AttributeProto) and message.HasField("t"):
            message.t.ClearField("name")
        if isinstance(message, TensorProto) and message.data_type in BY_NUMBER and (data := tensor_data_text(message)):
            message.ClearField(BY_NUMBER[message.data_type].field)
            message.raw_data = data.encode()
        for field, value in message.ListFields():
            if isinstance(value, str | bytes | int) and not value and field.containing_oneof is None:
                message.ClearField(field.name)
    return model.SerializeToString()
