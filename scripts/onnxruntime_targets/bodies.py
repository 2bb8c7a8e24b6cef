"""Tries the operators that are defined by a function, in each type and opset that has no kernel."""

from collections import defaultdict
from functools import cache

from onnx import TensorProto, defs, helper

from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.targets.runtime.bodies import TYPED_BY_RESULT, variant
from opgraph.graph.operations import qualified_name
from scripts.onnxruntime_targets import variations
from scripts.onnxruntime_targets.samples import all_samples

_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.BFLOAT16)
_OLDEST_OPSET = 7


def body_rows(runtime, described, limits):
    """Yields pairs of an operator and a row of the table."""
    outcomes = defaultdict(dict)
    for (domain, name, form, opset, keyword), model in _trials().items():
        if opset <= limits["opsets"].get(domain, 0) and not _has_kernel(described, domain, name, opset, keyword):
            outcomes[qualified_name(domain, name), form, opset][keyword] = not runtime.attempt(model).stage
    for (operator, form, opset), by_type in outcomes.items():
        loading = sorted(keyword for keyword, loads in by_type.items() if loads)
        yield operator, ["body", form, opset, loading, sorted(by_type.keys() - set(loading))]


def _has_kernel(described, domain, name, opset, keyword):
    def own(kind):
        return [each for each in described[kind] if each["name"] == name and each["domain"] == domain]

    schema = max((each for each in own("schemas") if each["since"] <= opset), key=lambda s: s["since"], default=None)
    if schema is None:
        return False
    variable, wanted = schema["outputs" if name in TYPED_BY_RESULT else "inputs"][0][1], f"tensor({keyword})"
    return any(
        kernel["first"] <= schema["since"] <= (kernel["last"] or kernel["first"])
        and wanted in kernel["types"].get(variable, [wanted])
        for kernel in own("kernels")
    )


@cache
def _trials():
    """Gives a model for each operator, form, opset and type."""
    trials = {}
    for (domain, name), samples in all_samples().items():
        newest = defs.C.schema_version_map().get(domain, (1, 1))[1]
        for opset in range(1 if domain else _OLDEST_OPSET, newest + 1):
            tried = set()
            for original in sorted(samples, key=lambda sample: len(sample.model.graph.node[0].attribute)):
                sample = variations.copied(original)
                variations.set_opset(sample.model, opset)
                sample.model.ir_version = 9
                form = _form(sample.model.graph.node[0])
                if form not in tried and _may_have_body(sample.model, original.model):
                    tried.add(form)
                    trials |= {(domain, name, form, opset, keyword): model for keyword, model in _retyped(sample)}
    return trials


def _form(node):
    attributes = {each.name: each.s.decode() for each in node.attribute}
    return variant(node.op_type, attributes, [bool(name) for name in node.input])


def _may_have_body(model, original):
    """onnxruntime does not tell which of its own operators have one."""
    schema = variations.schema_of(model)
    if schema is None:
        return variations.schema_of(original) is None
    has_body = schema.has_function or schema.has_context_dependent_function
    # onnxruntime runs some deprecated versions that onnx's checker refuses.
    return has_body and (schema.deprecated or variations.is_valid(model))


def _retyped(sample):
    graph = sample.model.graph
    node = graph.node[0]
    deciding = node.input[0]
    if node.op_type in TYPED_BY_RESULT:
        deciding = node.output[0]
        node.attribute.append(helper.make_attribute("output_datatype", TensorProto.FLOAT))
    numbers, names = next(each for each in variations.type_variables(sample.model).values() if deciding in each[1])
    if variations.schema_of(sample.model) is None:
        numbers = _FLOATS
    for number in numbers if graph.input[0].type.HasField("tensor_type") else ():
        changed = variations.copied(sample)
        variations.retype(changed, names, number)
        # Other floats follow, as they would in a model that was converted as a whole.
        for other_numbers, others in variations.type_variables(sample.model).values():
            is_input = set(others) & set(node.input)
            if number in _FLOATS and number in other_numbers and is_input and node.op_type != "CastLike":
                variations.retype(changed, others, number)
        for output in changed.model.graph.output:
            output.ClearField("type")
        yield BY_NUMBER[number].keyword, changed.model
