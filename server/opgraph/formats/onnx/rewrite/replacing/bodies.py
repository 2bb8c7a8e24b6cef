"""Replacing an operator by the function that ONNX defines it with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from onnx import AttributeProto, FunctionProto, NodeProto, TypeProto, helper
from onnx.defs import OpSchema

from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter, NoEquivalentError
from opgraph.formats.onnx.rewrite.wiring import bodies_of, names_defined, rename_values, with_bodies
from opgraph.formats.onnx.schemas import native_schema, schema_at


def write_function_body(rewriter: NodeRewriter) -> None:
    schema = schema_at("", rewriter.operator, rewriter.opset)
    if schema is None or rewriter.statement.operation.domain:
        raise NoEquivalentError
    native = native_schema(schema)
    attributes = {name: each.default_value for name, each in native.attributes.items() if each.default_value.type}
    attributes |= {each.name: each for each in rewriter.original.attribute}
    function = _function(rewriter, native)
    for node in (node for block in with_bodies(function) for node in block.node):
        _bind_attributes(node, attributes)

    names = {name: rewriter.input(index) for index, name in enumerate(function.input)}
    names |= {name: rewriter.output(index) for index, name in enumerate(function.output) if rewriter.output(index)}
    names |= {name: rewriter.fresh_name(name) for name in sorted(names_defined(function) - {"", *names})}
    for block in with_bodies(function)[1:]:
        rename_values(block, {name: rewriter.fresh_name(name) for name in sorted(names_defined(block) - {""})})
    rename_values(function, names)
    for node in function.node:
        node.name = rewriter.writer.draft.fresh_name(rewriter.writer.label + node.op_type)
    rewriter.writer.nodes += function.node
    rewriter.is_replaced = True


def _function(rewriter: NodeRewriter, native: OpSchema) -> FunctionProto:
    """Gives the newest of the operator's bodies that is not too new for the opset."""
    # onnx's type stubs lack these members.
    schema: Any = native
    versions = [*schema.function_opset_versions, *schema.context_dependent_function_opset_versions]
    version = max((each for each in versions if each <= rewriter.opset), default=None)
    if version is None:
        raise NoEquivalentError
    if version in schema.function_opset_versions:
        serialized = schema.get_function_with_opset_version(version)
    else:
        _check_self_contained(rewriter.original)
        types = [_type_proto(rewriter, index).SerializeToString() for index in range(len(rewriter.original.input))]
        call = rewriter.original.SerializeToString()
        try:
            serialized = schema.get_context_dependent_function_with_opset_version(version, call, types)
        except (RuntimeError, ValueError) as error:
            raise CannotRewriteError(f"onnx has no function for a node like this ({error})") from None
    function = FunctionProto.FromString(serialized)
    if not function.node:
        raise CannotRewriteError("onnx has no function for a node like this")
    for node in (node for block in with_bodies(function) for node in block.node):
        if not _is_written_alike(node, version, rewriter.opset):
            raise CannotRewriteError(f"ONNX defines it only with the {node.op_type} of opset {version}")
    return function


def _check_self_contained(node: NodeProto) -> None:
    if any(each.ref_attr_name for each in node.attribute):
        raise CannotRewriteError("an attribute of it is given by each call")
    # A value that a body captures could have a name that the function uses for one of its own.
    for body in bodies_of(node):
        read = {name for block in with_bodies(body) for inner in block.node for name in inner.input}
        if read.difference({""}, *map(names_defined, with_bodies(body))):
            raise CannotRewriteError("its body reads values from outside")


def _is_written_alike(node: NodeProto, first: int, second: int) -> bool:
    """Tells whether a node of a body that was written for one opset also fits a later one."""
    old, new = schema_at("", node.op_type, first), schema_at("", node.op_type, second)
    return old is not None and new is not None and all(each.name in new.attributes for each in node.attribute)


def _type_proto(rewriter: NodeRewriter, index: int) -> TypeProto:
    if not rewriter.input(index):
        return TypeProto()
    type_ = rewriter.type(index)
    shape = None if type_.shape is None else [size if isinstance(size, int) else None for size in type_.shape]
    tensor = helper.make_tensor_type_proto(BY_DTYPE[rewriter.dtype(index)].number, shape)
    return helper.make_sequence_type_proto(tensor) if type_.container == ("seq",) else tensor


def _bind_attributes(node: NodeProto, given: Mapping[str, AttributeProto]) -> None:
    for index in reversed(range(len(node.attribute))):
        attribute = node.attribute[index]
        name, reference = attribute.name, attribute.ref_attr_name
        if reference in given:
            attribute.CopyFrom(given[reference])
            attribute.name = name
        elif reference:
            del node.attribute[index]
