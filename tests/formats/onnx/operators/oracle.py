"""Holding inferred types against the tensors that a runtime really computes."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from opgraph.diagnostics.problems import Severity
from opgraph.graph.dimensions import Expr, as_ratio, substitute, symbol
from tests.support import analyse_file, findings

onnxruntime.set_default_logger_severity(4)


def analyse_model(model):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        return analyse_file(path)


def inferred_types(analysis):
    values = analysis.values(analysis.model.main)
    return {analysis.conventions.value_id(value): analysis.type_of(value) for value in values}


def errors_of(analysis):
    return [finding.message for finding in findings(analysis) if finding.severity is Severity.ERROR]


def runner(model):
    """A function from feeds to every value that the top-level graph computes."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del exposed.graph.output[:], exposed.graph.value_info[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_mem_reuse = False
    session = onnxruntime.InferenceSession(exposed.SerializeToString(), options)
    return lambda feeds: dict(zip(names, session.run(names, feeds), strict=True))


def feeds_for(model, sizes):
    """Ones, with each named dimension at its size."""
    stored = {tensor.name for tensor in model.graph.initializer}
    return {
        entry.name: np.ones(
            [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in entry.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type),
        )
        for entry in model.graph.input
        if entry.name not in stored
    }


def evaluated(element, sizes):
    """A number, or None if it is unknown or depends on data."""
    if not isinstance(element, Expr):
        return element
    top, bottom = (substitute(part, {symbol(name): size for name, size in sizes.items()}) for part in as_ratio(element))
    if not isinstance(top, int) or not isinstance(bottom, int):
        return None
    return top if bottom == 1 else top / bottom


def verdict(type_, truth, sizes):
    """ "known", "unknown", or a description of what is wrong."""
    if isinstance(truth, list):
        if type_.items is None or "optional" in type_.container:
            members = {verdict(type_, member, sizes) for member in truth}
            return next(iter(members - {"known", "unknown"}), "unknown")
        if len(type_.items) != len(truth):
            return f"{len(type_.items)} members, not {len(truth)}"
        members = {verdict(item, member, sizes) for item, member in zip(type_.items, truth, strict=True)}
        return next(iter(members - {"known", "unknown"}), max(members, default="known"))
    if not isinstance(truth, np.ndarray | np.generic):
        return "unknown"
    if type_.dtype not in (None, "string" if truth.dtype.kind in "OUS" else truth.dtype.name):
        return f"{type_}, not {truth.dtype}"
    if type_.shape is None:
        return "unknown"
    shape = [evaluated(dim, sizes) for dim in type_.shape]
    if len(shape) != truth.ndim or any(ours not in (None, real) for ours, real in zip(shape, truth.shape, strict=True)):
        return f"{type_}, not {list(truth.shape)} at {sizes}"
    values = type_.values or ()
    if type_.progression:
        first, step = (evaluated(part, sizes) for part in type_.progression)
        values = () if None in (first, step) else itertools.count(first, step)
    for element, real in zip(values, truth.flat, strict=False):
        ours = evaluated(element, sizes)
        if ours is not None and ours != real and not np.isclose(float(ours), float(real), 1e-5, 0, equal_nan=True):
            return f"{type_!r}, not {truth.tolist()} at {sizes}"
    return "unknown" if None in shape else "known"
