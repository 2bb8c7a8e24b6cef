"""Sound one-node models to start from: onnx's own test cases, and ours for the operators that those leave out."""

import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

_LARGEST_CASE = 20_000


class Sample(NamedTuple):
    model: onnx.ModelProto
    values: dict
    """An array for each input that is a tensor."""


@cache
def own_samples():
    """Gives the samples in samples.txt by operator. A weight there stands for an input with those values."""
    samples = defaultdict(list)
    for line in Path(__file__).with_name("samples.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            opset, text = line.split(maxsplit=1)
            model = onnx.parser.parse_model(f"<ir_version: 10> g {text}")
            graph, node = model.graph, model.graph.node[0]
            imports = {"": 18} | {node.domain: int(opset)}
            model.opset_import.extend(helper.make_opsetid(*each) for each in imports.items())
            values = {each.name: ones(each.type) for each in graph.input if each.type.HasField("tensor_type")}
            for weight in graph.initializer:
                values[weight.name] = numpy_helper.to_array(weight)
                graph.input.append(helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims))
            del graph.initializer[:]
            samples[node.domain, node.op_type].append(Sample(model, values))
    return dict(samples)


@cache
def all_samples():
    """Gives the samples by operator. It takes some seconds, since onnx computes the result of each of its cases."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    samples = defaultdict(list)
    for case in cases:
        graph = case.model.graph
        if len(graph.node) == 1 and "expanded" not in case.name:
            values = {}
            for entry, value in zip(graph.input, case.data_sets[0][0], strict=False):
                if entry.type.HasField("tensor_type"):
                    is_proto = isinstance(value, onnx.TensorProto)
                    values[entry.name] = numpy_helper.to_array(value) if is_proto else np.asarray(value)
            if sum(value.size for value in values.values()) <= _LARGEST_CASE:
                samples[graph.node[0].domain, graph.node[0].op_type].append(Sample(case.model, values))
    for operator, own in own_samples().items():
        samples[operator] = own + samples[operator]
    return dict(samples)


def ones(type_):
    tensor = type_.tensor_type
    shape = [dim.dim_value or 2 for dim in tensor.shape.dim]
    if tensor.elem_type == onnx.TensorProto.STRING:
        return np.full(shape, "a", object)
    return np.ones(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
