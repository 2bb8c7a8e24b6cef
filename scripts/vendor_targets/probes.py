"""Makes sound one-node models at random: seeds with other opsets, attributes, ranks, types and kinds of operand."""

import warnings
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from opgraph.checks.report import report
from opgraph.diagnostics.problems import Severity
from opgraph.formats.onnx import FORMAT
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.schemas import newest_version, schema_at
from opgraph.formats.onnx.signatures.choices import choices_of
from opgraph.formats.onnx.targets.vendors.traits import CONSTANT, EVERY_INPUT, LIVE, Application
from opgraph.operators.schema import parameter_at
from opgraph.workspace import loading
from scripts.vendor_targets.runtimes import STEPS

_OLDEST_OPSET = 6
_COMMON_TYPES = {
    *("float32", "float16", "bfloat16", "float64", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
}
# A runtime that could not cast to a type would seem to refuse the node that reads the cast.
_CAST_TYPES = _COMMON_TYPES - {"float32", "uint32", "uint64"}


class Probe(NamedTuple):
    seed: str
    traits: dict
    job: dict
    expected: list | None
    """What onnxruntime computes, if it can be held against another runtime."""


class ProbeMaker(Random):
    def __init__(self, forms, oracle, seed):
        """The forms are those of one operator, and the oracle is onnxruntime."""
        super().__init__(f"{forms[0].operator} {seed}")
        self.forms, self.oracle = forms, oracle
        self._turn = self.randrange(len(_COMMON_TYPES))

    def plain_probes(self):
        """Gives each seed as exporters write it, with stored weights, so that no rule can refuse that unseen."""
        found = []
        for seed in self.forms:
            opsets = [self._opset(seed)] if seed.domain else [self.randint(11, 17), 21, newest_version("")]
            for form in islice(filter(None, (_at_opset(seed, opset) for opset in opsets)), 2):
                weights = [index > 0 for index in range(len(form.arrays))]
                found.append(self._probe(form, form, weights, Style(dynamic=self.random() < 0.5)))
        return list(filter(None, found))

    def probes(self, count):
        """Gives about `count` probes. They come in families that differ only in their types and kinds of operand."""
        found = []
        for _ in range(10 * count):
            if len(found) >= count:
                break
            if form := self._varied(self.choice(self.forms)):
                found += filter(None, (self._random_probe(form, self._retyped(form)) for _ in range(2)))
        return found

    def _varied(self, seed):
        """A form with other attributes or ranks is kept only if onnxruntime runs it, since checkers miss much."""
        form = _at_opset(seed, self._opset(seed))
        if form is None or self.random() < 0.4:
            return form
        change = self.choice([self._with_other_attribute, self._with_other_attribute, self._with_other_rank])
        changed = self._with_fewer_parts(change(form))
        constants = [False] * len(changed.arrays)
        model, feeds = one_node_model(changed, constants, Style())
        return form if self.oracle.attempt(job_for(model, feeds)).step else changed

    def _opset(self, form):
        if form.domain:
            return newest_version(form.domain) if form.domain.startswith("ai.onnx") else 1
        # Most models are of these opsets, so they are drawn more often.
        return self.choice([self.randint(11, 21), self.randint(_OLDEST_OPSET, newest_version(""))])

    def _with_other_attribute(self, form):
        schema = schema_at(form.domain, form.name, form.opset)
        if schema is None or not schema.attributes:
            return self._with_other_rank(form)
        name = self.choice(list(schema.attributes))
        values = [each.attributes[name] for each in self.forms if name in each.attributes]
        if choices := choices_of(schema, name):
            values = list(choices.at(schema.since))
        elif schema.attributes[name].kind == "int":
            values += [-1, 0, 1] if name == "axis" else [0, 1]
        attributes = {key: value for key, value in form.attributes.items() if key != name}
        if values and self.random() < 0.8:
            attributes[name] = self.choice(values)
        return replace(form, attributes=attributes)

    def _with_other_rank(self, form):
        """Adds axes to the first input, or drops some, and does the same to the others of its rank."""
        if not form.arrays or form.arrays[0] is None:
            return form
        old, new = form.arrays[0].ndim, self.randint(0, 5)

        def changed(array):
            if array is None or array.ndim != old or not array.size:
                return array
            return array.reshape((1,) * (new - old) + array.shape) if new > old else np.array(array[(0,) * (old - new)])

        return replace(form, arrays=tuple(map(changed, form.arrays)))

    def _with_fewer_parts(self, form):
        if self.random() < 0.15 and len(form.arrays) > 1:
            form = replace(form, arrays=form.arrays[:-1])
        if self.random() < 0.3 and len(form.outputs) > 1 and form.outputs[0]:
            form = replace(form, outputs=(True,))
        return form

    def _retyped(self, form):
        """Gives the first input each of its types in turn, so that none is missed. The others change now and then."""
        schema = schema_at(form.domain, form.name, form.opset)
        if schema is None or not schema.inputs or self.random() < 0.3:
            return form
        chosen, arrays = {}, []
        for index, array in enumerate(form.arrays):
            parameter = parameter_at(schema.inputs, index)
            variable = parameter.type_variable or index
            if variable not in chosen:
                allowed = [dtype for container, dtype in parameter.allowed if not container and dtype in _COMMON_TYPES]
                chosen[variable] = None
                if allowed and index == 0:
                    self._turn += 1
                    chosen[variable] = allowed[self._turn % len(allowed)]
                elif allowed and self.random() < 0.4:
                    chosen[variable] = self.choice(allowed)
            arrays.append(array if array is None or chosen[variable] is None else _cast(array, chosen[variable]))
        return replace(form, arrays=tuple(arrays))

    def _random_probe(self, original, form):
        count = len(form.arrays)
        weights = [index > 0 for index in range(count)]
        mixed = [self.random() < 0.5 for _ in range(count)]
        constants = self.choices([weights, [False] * count, mixed, [True] * count], [8, 4, 5, 3])[0]
        style = Style(dynamic=self.random() < 0.25, casts=self.random() < 0.2, constant_nodes=self.random() < 0.25)
        return self._probe(original, form, constants, style)

    def _probe(self, original, form, constants, style):
        model, feeds = one_node_model(form, constants, style)
        try:
            model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        except onnx.shape_inference.InferenceError:
            return None
        traits = _traits(model, constants)
        if traits is None:
            return None
        job = job_for(model, feeds)
        is_comparable = job["steps"] == STEPS and all(map(_keeps_meaning, original.arrays, form.arrays))
        is_comparable = is_comparable and not _is_random(form)
        return Probe(form.seed, traits, job, self.oracle.attempt(job).results if is_comparable else None)


def _is_random(form):
    return form.name.startswith("Random") or form.name in ("Bernoulli", "Multinomial", "Dropout")


def _keeps_meaning(original, array):
    """Numbers that were rounded to a narrow type tie and overflow, where runtimes may rightly differ."""
    return array is None or array.dtype == original.dtype


def _cast(array, dtype):
    target = helper.tensor_dtype_to_np_dtype(BY_DTYPE[dtype].number)
    if array.dtype.kind in "OUS" or array.dtype == target:
        return array
    numbers = array.astype(np.float64)
    # A zero that came from rounding would be divided by.
    if array.dtype.kind not in "iub" and target.kind in "iu":
        numbers = np.nan_to_num(np.abs(numbers)).clip(0, 100) + 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return np.asarray(np.abs(numbers) if target.kind == "u" else numbers).astype(target)


def _at_opset(form, opset):
    """Writes a form for an opset. An input that was an attribute then, such as `axes`, becomes that attribute."""
    schema = schema_at(form.domain, form.name, opset)
    if schema is None:
        return replace(form, opset=opset) if form.domain == "com.microsoft" else None
    attributes, arrays = dict(form.attributes), list(form.arrays)
    later = schema_at(form.domain, form.name, newest_version(form.domain)).inputs
    if not any(parameter.variadic for parameter in schema.inputs):
        for parameter, array in zip(later[len(schema.inputs) :], arrays[len(schema.inputs) :], strict=False):
            name = parameter.name.lower().removeprefix("constant_")
            if array is None:
                continue
            if name not in schema.attributes:
                return None
            kind = schema.attributes[name].kind
            numbers = array.astype(float if kind.startswith("float") else int).ravel().tolist()
            attributes[name] = numbers if kind.endswith("s") else numbers[0]
        del arrays[len(schema.inputs) :]
    if schema.is_deprecated or not attributes.keys() <= schema.attributes.keys():
        return None
    return replace(form, attributes=attributes, arrays=tuple(arrays), opset=opset)


class Style(NamedTuple):
    """How the operands reach the node. Only `dynamic` shows in the traits, so a rule must hold whatever the rest."""

    dynamic: bool = False
    casts: bool = False
    constant_nodes: bool = False


def one_node_model(form, constants, style):
    """Gives a model whose last node is the form's, and its feeds. `constants` tells which inputs are stored."""
    graph, feeds = onnx.GraphProto(name="probe"), {}

    def add_input(name, array, is_dynamic=False):
        shape = ["batch", *array.shape[1:]] if is_dynamic and array.ndim > 1 else array.shape
        graph.input.append(helper.make_tensor_value_info(name, numpy_helper.from_array(array).data_type, shape))
        feeds[name] = array

    names = ["" if array is None else f"x{index}" for index, array in enumerate(form.arrays)]
    for name, array, is_constant in zip(names, form.arrays, constants, strict=True):
        if array is None:
            continue
        tensor = numpy_helper.from_array(array, name)
        if is_constant and style.constant_nodes:
            graph.node.append(helper.make_node("Constant", [], [name], value=tensor))
        elif is_constant:
            graph.initializer.append(tensor)
        elif style.casts and array.dtype.name in _CAST_TYPES:
            add_input(f"{name}_float", array.astype(np.float32), style.dynamic and name == "x0")
            graph.node.append(helper.make_node("Cast", [f"{name}_float"], [name], to=tensor.data_type))
        else:
            add_input(name, array, style.dynamic and name == "x0")
    outputs = [f"y{index}" if is_there else "" for index, is_there in enumerate(form.outputs)]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs if name)
    if not feeds:
        # No real model lacks inputs, and OpenCV prepares its layers only when it is given one.
        add_input("other", np.ones(2, np.float32))
        graph.node.append(helper.make_node("Relu", ["other"], ["other_result"]))
        graph.output.add(name="other_result")
    graph.node.append(helper.make_node(form.name, names, outputs, domain=form.domain, **form.attributes))
    imports = [helper.make_opsetid(*each) for each in ({"": 17} | {form.domain: form.opset}).items()]
    ir_version = max(helper.find_min_ir_version_for(imports, ignore_unknown=True), 4)
    return helper.make_model(graph, opset_imports=imports, ir_version=ir_version), feeds


def job_for(model, feeds):
    """A model is not run if NumPy lacks the type of a feed. Floats stand in for those, and serve well for bfloat16."""
    is_runnable = all(array.dtype.name in _COMMON_TYPES for array in feeds.values())
    return {
        "model": model.SerializeToString(),
        "feeds": {name: _native(array) for name, array in feeds.items()},
        "outputs": [output.name for output in model.graph.output],
        "steps": STEPS if is_runnable else STEPS[:-1],
    }


def _native(array):
    if array.dtype.name == "bfloat16":
        return array.astype(np.float32)
    return np.array(array, order="C") if array.dtype.name in _COMMON_TYPES else np.zeros(array.shape, np.float32)


def analysed(data, overrides=None):
    model = FORMAT.read_binary(data, Path("probe.onnx"))
    return loading.analyse(loading.LoadedModel(FORMAT, model), overrides)


def _traits(model, constants):
    """Gives the traits of the last node as opgraph sees them, or None if the model is unfit as a probe."""
    analysis = analysed(model.SerializeToString())
    if any(finding.severity is Severity.ERROR for finding in report(analysis).findings):
        return None
    node, frame = analysis.model.main.nodes[-1], analysis.main_frame
    # A runtime may take a sequence between nodes, and only refuse it as the model's output.
    if any(type_.container for type_ in frame.result(node).types):
        return None
    inputs = [frame.input_type(node, index) if name else None for index, name in enumerate(node.inputs)]
    schema = schema_at(node.operation.domain, node.operation.name, analysis.model.main.imports[node.operation.domain])
    application = Application(node.operation, schema, inputs, frame.result(node).types, list(map(bool, node.outputs)))
    sources = {
        ("source", index): CONSTANT if is_constant else LIVE
        for index, is_constant in enumerate(constants)
        if inputs[index] is not None
    }
    sources["source", EVERY_INPUT] = LIVE if LIVE in sources.values() else CONSTANT
    return application.traits() | sources
