"""onnx's own inference, one node at a time, for what no rule of ours decides and as a second opinion."""

from __future__ import annotations

import re
from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity, operand
from opgraph.formats.onnx.fallback.hazards import are_safe
from opgraph.formats.onnx.schemas import history, native_schema
from opgraph.formats.onnx.signatures.constraints import bound_variables
from opgraph.graph.types import UNKNOWN, TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.operators.schema import Schema, parameter_at
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.text.names import printable

_TAG = re.compile(r"\[\w+Error\] ?|\(op_type:[^()]*\): ?|Inference error\(s\): ?")
_NEGATIVE_SIZE = "The result has a negative size."
_LONGEST_REASON = 300
_MOST_OPERANDS_SHOWN = 4


class _RefusedError(Exception):
    """onnx's inference rejects the node."""


def infer(ctx: RuleContext, schema: Schema) -> Sequence[TensorType]:
    """Infers a node's results with onnx. The node must fit the schema's signature."""
    inputs = _with_guessed_dtypes(schema, ctx.inputs)
    guessed = inputs != list(ctx.inputs)
    try:
        results = _ask_onnx(ctx, schema, inputs)
    except _RefusedError as refusal:
        # onnx also refuses much that it merely cannot tell.
        if not guessed and all(each.shape is not None for each in inputs if each):
            _report(ctx, schema, str(refusal))
        return ()
    except UndecidedError:
        return ()
    return [each.replace(dtype=None) for each in results] if guessed else results


def is_refused(ctx: RuleContext, schema: Schema) -> bool:
    """Tells whether onnx's inference raises an error on a node."""
    try:
        _ask_onnx(ctx, schema, ctx.inputs)
    except _RefusedError as refusal:
        return str(refusal) != _NEGATIVE_SIZE and all(
            each.dtype and each.shape is not None for each in ctx.inputs if each
        )
    except UndecidedError:
        pass
    return False


def can_infer(schema: Schema) -> bool:
    """Tells whether onnx has any inference for the operator."""
    return bool(native_schema(_inferring_version(schema)).has_type_and_shape_inference_function)


def _with_guessed_dtypes(schema: Schema, inputs: Sequence[TensorType | None]) -> list[TensorType | None]:
    """Replaces each unknown element type by one that is allowed, because onnx infers no shape without them."""
    bound = bound_variables(schema, inputs)

    def typed(index: int, type_: TensorType) -> TensorType:
        parameter = parameter_at(schema.inputs, index)
        container, dtype = bound.get(parameter.type_variable) or parameter.allowed[0]
        shape = type_.shape if container == type_.container else None
        return TensorType(dtype, shape, container=container)

    return [each if each is None or each.dtype else typed(index, each) for index, each in enumerate(inputs)]


def _report(ctx: RuleContext, schema: Schema, reason: str) -> None:
    """Reports onnx's refusal. If it holds for any shapes, the attributes are at fault and the model cannot load.

    Any other is only a warning: runtimes know fewer shapes when they load than we do, and their kernels are laxer.
    """
    try:
        shapeless = [TensorType(each.dtype, container=each.container) if each else None for each in ctx.inputs]
        _ask_onnx(ctx, schema, shapeless)
    except _RefusedError as refusal:
        if str(refusal) == reason:
            raise ShapeError(
                f"{schema.name} is not valid as written. onnx says: {reason}", codes.BAD_ATTRIBUTE
            ) from None
    except UndecidedError:
        pass
    shapes = [f"{operand(i)} {show_shape(each.shape)}" for i, each in enumerate(ctx.inputs) if each]
    message = f"{schema.name} does not fit {', '.join(shapes[:_MOST_OPERANDS_SHOWN])}. onnx says: {reason}"
    ctx.report(codes.SHAPE_MISMATCH, message, severity=Severity.WARNING)
    ctx.trusts_declared = False


def _inferring_version(schema: Schema) -> Schema:
    """Gives the version to ask onnx about.

    Many first versions have no inference. A later one is used instead, if it takes the same operands.
    """
    names = [parameter.name.lower() for parameter in schema.inputs]
    for other in history(schema.domain, schema.name):
        if other.since >= schema.since and native_schema(other).has_type_and_shape_inference_function:
            return other if [parameter.name.lower() for parameter in other.inputs] == names else schema
    return schema


def _ask_onnx(ctx: RuleContext, schema: Schema, inputs: Sequence[TensorType | None]) -> list[TensorType]:
    from onnx import NodeProto, checker, helper, shape_inference

    from opgraph.formats.onnx.fallback.protos import Translator, tensor_data

    asked = _inferring_version(schema)
    attributes = [each for each in ctx.operation.attributes if each.name in asked.attributes]
    if not are_safe(attributes):
        raise UndecidedError
    translator = Translator()
    named = {f"input{index}": each for index, each in enumerate(inputs) if each}
    node = NodeProto(op_type=asked.name, domain=asked.domain)
    node.input.extend(f"input{index}" if each else "" for index, each in enumerate(inputs))
    node.output.extend(f"output{index}" if present else "" for index, present in enumerate(ctx.outputs))
    try:
        node.attribute.extend(translator.attribute(each, asked.attributes[each.name].kind) for each in attributes)
        types = {name: translator.to_proto(each) for name, each in named.items()}
        data = {name: tensor for name, each in named.items() if (tensor := tensor_data(each)) is not None}
        imports = [helper.make_opsetid(asked.domain, asked.since)]
        found = shape_inference.infer_node_outputs(native_schema(asked), node, types, data, opset_imports=imports)
    except shape_inference.InferenceError as error:
        if asked is not schema:
            raise UndecidedError from None
        raise _RefusedError(_readable(str(error))) from None
    except (checker.ValidationError, ValueError, TypeError, IndexError, RuntimeError, OverflowError):
        # A value that no message can hold, or an exception of the C++ library that names no fault.
        raise UndecidedError from None
    results = [translator.from_proto(found[name]) if name in found else UNKNOWN for name in node.output]
    if translator.saw_negative_size:
        raise _RefusedError(_NEGATIVE_SIZE)
    return results


def _readable(text: str) -> str:
    reason = printable(" ".join(_TAG.sub("", text).split())[:_LONGEST_REASON]).removesuffix(" in .").rstrip(". ")
    return f"{reason}."
