"""The nodes that probes are made from: ONNX's own test cases, and those in `seeds.txt`."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from opgraph.graph.operations import qualified_name

_MOST_ELEMENTS = 5000
_LINE = re.compile(r"(?:(\d) )?(.*) \((.*)\)")


@dataclass(frozen=True)
class Form:
    """One node with the arrays that it reads."""

    seed: str
    domain: str
    name: str
    attributes: dict
    arrays: tuple
    """An omitted input is None."""
    outputs: tuple
    """For each output, whether it is there."""
    opset: int = 0

    @property
    def operator(self):
        return qualified_name(self.domain, self.name)


def seeds():
    """Gives the forms of each operator."""
    by_operator = defaultdict(list)
    for form in (*_test_cases(), *_listed()):
        by_operator[form.operator].append(form)
    return dict(by_operator)


def _form(seed, node, arrays, outputs):
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return Form(seed, node.domain, node.op_type, attributes, tuple(arrays), tuple(outputs))


def _test_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        graph = case.model.graph
        if len(graph.node) != 1 or "_expanded" in case.name or not case.data_sets:
            continue
        node = graph.node[0]
        given = {entry.name: _array(value) for entry, value in zip(graph.input, case.data_sets[0][0], strict=False)}
        arrays = [given.get(name) for name in node.input if name]
        # Empty tensors are left out: what fails on them would be blamed on something else that the case has.
        is_plain = all(array is not None and 0 < array.size <= _MOST_ELEMENTS for array in arrays)
        # Negative pads damage OpenVINO's memory, so that it hangs or crashes on later models.
        crops = node.op_type == "Pad" and is_plain and (arrays[1] < 0).any()
        if is_plain and not crops and not any(each.HasField("g") for each in node.attribute):
            yield _form(case.name, node, map(given.get, node.input), map(bool, node.output))


def _array(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def _listed():
    random = np.random.default_rng(0)
    for line in Path(__file__).with_name("seeds.txt").read_text().splitlines():
        if not line.startswith("#"):
            count, head, inputs = _LINE.fullmatch(line).groups()
            arrays = [_parsed(text.strip(), random) for text in inputs.split(";")] if inputs else []
            yield _form(line, onnx.parser.parse_node(f"y = {head} ()"), arrays, [True] * int(count or 1))


def _parsed(text, random):
    if not text:
        return None
    if "{" in text:
        return numpy_helper.to_array(onnx.parser.parse_node(f"y = Constant <value = {text}> ()").attribute[0].t)
    type_ = onnx.parser.parse_graph(f"g ({text} x) => () {{}}").input[0].type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(type_.elem_type)
    shape = [dim.dim_value for dim in type_.shape.dim]
    return np.asarray(random.normal(size=shape) if dtype.kind == "f" else random.integers(0, 3, shape)).astype(dtype)
