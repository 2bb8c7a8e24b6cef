"""The IR version that a model needs, and changing it."""

from __future__ import annotations

from collections.abc import Iterator

from onnx import GraphProto, ModelProto, TensorProto, TypeProto, helper

from opgraph.formats.onnx.checks.boundaries import FIRST_IR_VERSIONS
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.wiring import with_bodies
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.text.names import counted

_FREE_INITIALIZERS, _SPARSE, _FUNCTIONS, _DEFAULTS, _OVERLOADS, _DEVICES = 4, 6, 8, 9, 10, 11


def released_with(opset: int) -> int:
    """Gives the IR version of the first release of onnx that had this opset."""
    return int(next(row[1] for row in helper.VERSION_TABLE if row[2] >= opset))


def least_ir_version(model: ModelProto, with_functions: bool = True) -> int:
    """Goes by what the model holds. Metadata does not count, since an older reader skips it."""
    return max(_needs(model, with_functions))


def _needs(model: ModelProto, with_functions: bool) -> Iterator[int]:
    yield _FREE_INITIALIZERS
    if model.configuration:
        yield _DEVICES
    for function in model.functions if with_functions else ():
        yield _DEFAULTS if function.attribute_proto else _FUNCTIONS
        if function.overload:
            yield _OVERLOADS
    for message in messages_in(model):
        if isinstance(message, TensorProto):
            yield FIRST_IR_VERSIONS.get(message.data_type, 0)
        elif isinstance(message, TypeProto.Tensor):
            yield FIRST_IR_VERSIONS.get(message.elem_type, 0)
        elif isinstance(message, TypeProto.Optional | TypeProto.SparseTensor):
            yield _FUNCTIONS
        elif isinstance(message, GraphProto) and message.sparse_initializer:
            yield _SPARSE


def free_initializers(draft: Draft) -> None:
    """Takes a model to IR 4. There, a weight that is listed as an input would no longer be a constant."""
    if draft.has_free_initializers:
        return
    count = 0
    for block in with_bodies(draft.model.graph):
        assert isinstance(block, GraphProto)
        weights = {each.name for each in block.initializer}
        for index in reversed(range(len(block.input))):
            if block.input[index].name in weights:
                del block.input[index]
                count += 1
    draft.model.ir_version = _FREE_INITIALIZERS
    if count:
        draft.changes.append(f"Took {counted(count, 'weight')} off the inputs, where only IR 3 needs to list them.")
