"""ONNX's own test case for each operator, with its inputs made constant, left as declared, or made symbolic."""

import warnings
from functools import cache

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from tests.formats.onnx.operators.oracle import analyse_model, errors_of, inferred_types, verdict


@cache
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_arrays(values):
    return [numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value for value in values]


def prepared(case, mode):
    """The model, without declared results, and the sizes of its symbols."""
    model, sizes = onnx.ModelProto(), {}
    model.CopyFrom(case.model)
    for output in model.graph.output:
        output.ClearField("type")
    del model.graph.value_info[:]
    for entry, value in zip(list(model.graph.input), as_arrays(case.data_sets[0][0]), strict=False):
        if mode == "declared" or not isinstance(value, np.ndarray | np.generic):
            continue
        if mode == "constant" or (value.ndim < 2 and entry is not model.graph.input[0]):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), entry.name))
            model.graph.input.remove(entry)
            continue
        for dim, size in zip(entry.type.tensor_type.shape.dim, value.shape, strict=False):
            if size:
                dim.dim_param = f"n{len(sizes)}"
                sizes[dim.dim_param] = size
    return model, sizes


@pytest.mark.parametrize(
    ("mode", "every", "least_known"), [("constant", 1, 0.95), ("declared", 5, 0.8), ("symbolic", 2, 0.85)]
)
def test_node_cases(mode, every, least_known):
    wrong, verdicts = [], []
    for case in cases()[::every]:
        model, sizes = prepared(case, mode)
        analysis = analyse_model(model)
        types = inferred_types(analysis)
        wrong += [(case.name, error) for error in errors_of(analysis)]
        for output, truth in zip(model.graph.output, as_arrays(case.data_sets[0][1]), strict=False):
            verdicts.append(verdict(types[output.name], truth, sizes))
            if verdicts[-1] not in ("known", "unknown"):
                wrong.append((case.name, verdicts[-1]))
    assert wrong == []
    assert verdicts.count("known") >= least_known * len(verdicts)
