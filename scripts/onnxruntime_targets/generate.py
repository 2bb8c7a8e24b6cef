"""Valid models at random, on which to compare opgraph with a real runtime."""

from random import Random

from onnx import TensorProto, defs

from scripts.onnxruntime_targets import variations
from scripts.onnxruntime_targets.chains import chain
from scripts.onnxruntime_targets.surroundings import SURROUNDINGS, store

_COMMON_TYPES = {TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64, TensorProto.BFLOAT16}
_FEEDABLE = "biufO"


def generate(samples, seed):
    """Yields samples without end. Each passes onnx's full check, unless its operator is onnxruntime's own."""
    random, operators = Random(seed), sorted(samples)
    while True:
        if random.random() < 0.12:
            sample, is_standard = chain(random), True
        else:
            original = random.choice(samples[random.choice(operators)])
            sample, is_standard = variations.copied(original), variations.schema_of(original.model) is not None
            _vary(sample, random)
        if not is_standard or variations.is_valid(sample.model):
            yield sample


def _vary(sample, random):
    model = sample.model
    node = model.graph.node[0]
    newest = defs.C.schema_version_map().get(node.domain, (1, 1))[1]
    if node.domain:
        variations.set_opset(model, random.randint(1, newest))
    else:
        variations.set_opset(model, random.choice([random.randint(6, newest), random.randint(11, 23)]))
    # Most models should get past the header of the oldest release.
    model.ir_version = random.choice([8] * 8 + [9] * 8 + [7, 10, 11, 13])
    for numbers, names in variations.type_variables(model).values():
        if random.random() < 0.7:
            common = [number for number in numbers if number in _COMMON_TYPES] or numbers
            variations.retype(sample, names, random.choice(random.choice([numbers, common])))
    if random.random() < 0.4:
        variations.vary_attribute(model, random)
    if random.random() < 0.5:
        store(sample, node.input[1:])
    random.choice(SURROUNDINGS)(sample, random)


def feeds_of(sample):
    """Gives the arrays to run a sample on, or None if it has an input that NumPy cannot supply."""
    names = {each.name for each in sample.model.graph.input}
    arrays = sample.values.values()
    can_feed = names == sample.values.keys() and all(each.dtype.type.__module__ == "numpy" for each in arrays)
    return sample.values if can_feed and all(each.dtype.kind in _FEEDABLE for each in arrays) else None
