"""No node makes a rule fail, whatever its inputs and attributes."""

import random
from contextlib import suppress

import pytest

from opgraph.formats.onnx.operators import OPERATORS
from opgraph.formats.onnx.runtime_schemas import runtime_schemas
from opgraph.formats.onnx.schemas import schema_at
from opgraph.graph.dimensions import floor_divide, subtract, symbol
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.schema import allowed_counts, as_written
from opgraph.shapes.errors import ShapeError, UndecidedError

N = symbol("n")
SIZES = [0, 1, 1, 2, 2, 3, 4, 10**12, None, N, floor_divide(subtract(N, 3), 2)]
NUMBERS = [0, 1, 1, 2, 3, -1, -2, 7, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 0.5, 2.0, -1.0, 1e30, 1e-30, float("inf"), float("nan")]
KINDS = {
    "INT": lambda rng: rng.choice(NUMBERS),
    "INTS": lambda rng: tuple(rng.choices(NUMBERS[: rng.choice([5, 10])], k=rng.randrange(5))),
    "FLOAT": lambda rng: rng.choice(FLOATS),
    "FLOATS": lambda rng: tuple(rng.choices(FLOATS, k=rng.randrange(5))),
    "STRING": lambda rng: rng.choice(["", "NOTSET", "SAME_LOWER", "none", "not_larger", "...ij,jk->...ik", "ii", "->"]),
    "STRINGS": lambda rng: ("a",),
}
RUNTIME_ATTRIBUTES = [
    *("axis", "axes", "K", "N", "bits", "num_heads", "kv_num_heads", "qkv_hidden_sizes", "transA", "transBatchA"),
    *("group", "pads", "strides", "kernel_shape", "auto_pad", "channels_last", "hidden_size", "gather_axis", "value"),
]


class Anywhere:
    def fresh(self, hint):
        return symbol(hint, "data")


def random_type(rng):
    dtype = rng.choice(["int64", "int64", "float32", "bool", "uint8", None])
    if rng.random() < 0.4:
        count = rng.randrange(5)
        values = rng.choices([*(FLOATS if dtype == "float32" else NUMBERS), None, N], k=count)
        return TensorType(dtype, rng.choice([(count,), (count,), () if count == 1 else (1, count)]), tuple(values))
    shape = tuple(rng.choices(SIZES, k=rng.choice([0, 1, 2, 2, 3, 3, 4, 4, 5])))
    tensor = TensorType(dtype, shape, roles=rng.choice([None, ("batch", "channel", "height", "width")[: len(shape)]]))
    listed = tensor.replace(container=("seq",), items=rng.choice([None, (), (tensor, tensor)]))
    return rng.choices([tensor, UNKNOWN, listed], [8, 1, 1])[0]


def random_application(rng, domain, name):
    version = rng.choice([1, 3, 5] if domain == "ai.onnx.ml" else [1, 7, 11, 13, 18, 23, 29])
    schema = schema_at(domain, name, version) or next(iter(runtime_schemas(domain, name, {})), None)
    if schema is None:
        kinds = {each: rng.choice(["INT", "INT", "INTS", *KINDS]) for each in RUNTIME_ATTRIBUTES if rng.random() < 0.3}
        count = rng.randrange(10)
    else:
        kinds = {
            key: each.kind.upper() for key, each in schema.attributes.items() if each.required or rng.random() < 0.4
        }
        count = rng.choice(allowed_counts(schema.inputs)[:10])
    attributes = tuple(Attribute(key, kind.lower(), KINDS.get(kind, random_type)(rng)) for key, kind in kinds.items())
    inputs = tuple(None if rng.random() < 0.05 else random_type(rng) for _ in range(count))
    operation = Operation(name, attributes, domain)
    outputs, signature = (True,) * rng.randint(1, 3), as_written(schema, operation)
    return RuleContext(operation, inputs, outputs, {"": version}, Anywhere(), signature=signature, version=version)


@pytest.mark.parametrize(
    ("domain", "least_answers"), [("", 10), ("ai.onnx.ml", 3), ("com.microsoft", 3), ("com.microsoft.nchwc", 10)]
)
def test_rules_answer_or_refuse(domain, least_answers, tries=60):
    names = [name for each, name in OPERATORS if each == domain and OPERATORS.find(name, domain).rule]
    # These need bodies, and have tests of their own.
    names = sorted(set(names) - {"If", "Loop", "Scan", "SequenceMap"})
    rng, answers = random.Random(0), 0
    for name in names:
        for _ in range(tries):
            ctx = random_application(rng, domain, name)
            # The driver runs no rule for a classical operator that only a later opset has.
            if domain and ctx.signature.schema is None:
                continue
            with suppress(ShapeError, UndecidedError):
                results = OPERATORS.find(name, domain, ctx.version).rule(ctx)
                for result in [results] if isinstance(results, TensorType) else results:
                    assert not any(isinstance(size, int) and size < 0 for size in result.shape or ()), ctx
                    answers += 1
    assert answers > least_answers * len(names)
