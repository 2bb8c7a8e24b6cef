"""Changes to a one-node sample: other types, another opset, other attributes. Not every change leaves it valid."""

import warnings
from functools import cache

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, defs, helper, numpy_helper

from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.formats.onnx.operators import OPERATORS
from scripts.onnxruntime_targets.samples import Sample

_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype")
_SMALL_NUMBERS = (0, 1, 1, 2, -1, 3, 4)


def copied(sample):
    model = onnx.ModelProto()
    model.CopyFrom(sample.model)
    return Sample(model, dict(sample.values))


def opset_of(model, domain):
    return next((each.version for each in model.opset_import if each.domain == domain), 1)


def schema_of(model):
    """Gives onnx's schema for the model's node, or None."""
    node = model.graph.node[0]
    return _schema(node.op_type, opset_of(model, node.domain), node.domain)


@cache
def _schema(name, opset, domain):
    return defs.get_schema(name, opset, domain) if defs.has(name, opset, domain) else None


def set_opset(model, version):
    domain = model.graph.node[0].domain
    imports = {"": 13} | {domain: version}
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(*each) for each in imports.items())


def type_variables(model):
    """Gives the element types that each of the node's type variables may have, and the values that have it."""
    node, schema = model.graph.node[0], schema_of(model)
    if schema is None:
        floats = [each.name for each in (*model.graph.input, *model.graph.output) if _tensor(each.type).elem_type == 1]
        return {"T": ([TensorProto.FLOAT, TensorProto.FLOAT16], floats)}
    variables = {}
    for constraint in schema.type_constraints:
        keywords = {text.rpartition("(")[2].rstrip(")") for text in constraint.allowed_type_strs}
        names = [
            name
            for formals, given in ((schema.inputs, node.input), (schema.outputs, node.output))
            for index, name in enumerate(given)
            if name and formals and formals[min(index, len(formals) - 1)].type_str == constraint.type_param_str
        ]
        if numbers := sorted(BY_KEYWORD[word].number for word in keywords & BY_KEYWORD.keys()):
            variables[constraint.type_param_str] = (numbers, names)
    return variables


def retype(sample, names, number):
    """Gives these inputs and outputs another element type."""
    graph = sample.model.graph
    for entry in (*graph.input, *graph.output):
        if entry.name in names:
            _tensor(entry.type).elem_type = number
    for name in sample.values.keys() & set(names):
        sample.values[name] = _converted(sample.values[name], number)
    if graph.output[0].name in names:
        for attribute in graph.node[0].attribute:
            if attribute.name in _TYPE_ATTRIBUTES:
                attribute.i = number
            elif attribute.name == "value" and attribute.HasField("t"):
                attribute.t.CopyFrom(numpy_helper.from_array(_converted(numpy_helper.to_array(attribute.t), number)))


def _converted(array, number):
    if number == TensorProto.STRING:
        # NumPy's own conversion does not know the narrow floats.
        return np.array([str(each) for each in array.flat], object).reshape(array.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        numbers = array != "" if array.dtype.kind in "OU" else array
        return numbers.astype("float64").astype(helper.tensor_dtype_to_np_dtype(number))


def _tensor(type_):
    """Gives the type of the tensors inside a sequence, an optional or a map."""
    while (kind := type_.WhichOneof("value")) != "tensor_type":
        type_ = type_.map_type.value_type if kind == "map_type" else getattr(type_, kind).elem_type
    return type_.tensor_type


def vary_attribute(model, random):
    """Gives one attribute another value. The results' sizes may change, so they are no longer declared."""
    node, schema = model.graph.node[0], schema_of(model)
    names = sorted(set(schema.attributes) - set(_TYPE_ATTRIBUTES)) if schema else []
    if not names:
        return
    name = random.choice(names)
    kind, choices = schema.attributes[name].type, OPERATORS.find(node.op_type, node.domain).choices
    old = next((each for each in node.attribute if each.name == name), None)
    if name in choices:
        value = random.choice(choices[name].at(opset_of(model, node.domain)) or [None])
    elif kind == AttributeProto.INT:
        value = random.choice(_SMALL_NUMBERS[:2] if schema.attributes[name].default_value.i == 0 else _SMALL_NUMBERS)
    elif kind == AttributeProto.INTS and old and name in ("pads", "strides", "dilations", "kernel_shape"):
        value = [random.randint(1, 3)] * len(old.ints)
    else:
        return
    if old:
        node.attribute.remove(old)
    if value is not None:
        node.attribute.append(helper.make_attribute(name, value))
    for output in model.graph.output:
        for dim in _tensor(output.type).shape.dim:
            dim.Clear()


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, RuntimeError, ValueError):
        return False
    return True
