"""Rewriting a model, and running it and its original in onnxruntime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from opgraph.formats.base.rewriting import RewriteRequest
from opgraph.workspace import loading

onnxruntime.set_default_logger_severity(4)


def parsed(graph, opset=20, ir_version=10):
    imports = f'["" : {opset}, "com.microsoft" : 1, "local" : 1]'
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: {imports}>\n{graph}")


def rewritten(model, **request):
    """Gives the new model, and what the command says of it."""
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old.onnx"), Path(folder, "new.onnx")
        onnx.save(model, old)
        source = loading.read_file(old)
        outcome = source.format.rewrite(source.model, RewriteRequest(**request), new)
        return onnx.load(new), " ".join([*outcome.changes, *outcome.notes])


def results(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def random_feeds(model, sizes=None, seed=0):
    """Integers are 0 or 1, so that they can be indices."""
    chance, stored, feeds = np.random.default_rng(seed), {tensor.name for tensor in model.graph.initializer}, {}
    for entry in model.graph.input:
        if entry.name not in stored:
            shape = [sizes[size] if isinstance(size, str) else size for size in shape_of(entry)]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type)
            values = chance.normal(size=shape) if dtype.kind == "f" else chance.integers(0, 2, shape)
            feeds[entry.name] = np.asarray(values).astype(dtype)
    return feeds


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5, strict=True)


def shape_of(declaration):
    axes = declaration.type.tensor_type.shape.dim
    return [getattr(axis, field) if (field := axis.WhichOneof("value")) else None for axis in axes]


def operators_of(model):
    return [node.op_type for node in model.graph.node]


def with_outputs(graph):
    """Gives the model of a random graph, with each value that nothing reads as an output."""
    model = graph.model()
    read = {name for node in model.graph.node for name in node.input}
    for name in (name for node in model.graph.node for name in node.output if name not in read):
        array = graph.runs[0][name]
        dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.output.append(onnx.helper.make_tensor_value_info(name, dtype, [None] * array.ndim))
    return model
