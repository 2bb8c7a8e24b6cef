"""Whatever operands and attributes a node has, its rule answers or marks it. A rule that fails is logged."""

import random

from opgraph.formats.tensorflow.dtypes import type_named
from opgraph.formats.tensorflow.operators import OPERATORS
from opgraph.formats.tensorflow.schemas import registry
from opgraph.formats.tensorflow.signatures import bind
from opgraph.graph.operations import Attribute, Operation
from tests.formats.tensorflow.graphs import INT, const, graph, node, placeholder, shape
from tests.support import analyse, findings

NUMBERS = [-2, -1, 0, 1, 1, 1, 2, 3, 4]
ROUNDS = 3
MEMBERS = {"float32": "DT_FLOAT", "float64": "DT_DOUBLE", "float16": "DT_HALF"}


def member(dtype):
    return MEMBERS.get(dtype, f"DT_{dtype.upper()}")


def sizes(chance):
    rank = chance.choice([None, 0, 1, 1, 2, 2, 3, 4, 4, 5])
    return None if rank is None else [chance.choice([None, 0, 1, 2, 4]) for _ in range(rank)]


def value(chance, kind, setting):
    if kind.endswith("s"):
        return [value(chance, kind[:-1], setting) for _ in range(chance.choice([1, 2, 4, 4, 5]))]
    if kind == "type":
        return "int32" if "int32" in setting.choices or not setting.choices else setting.choices[0]
    choices = {
        "int": [max(number, setting.minimum or number) for number in NUMBERS],
        "bool": [False, True],
        "float": [0.0, 1.5],
        "shape": [shape(sizes(chance))],
    }
    return chance.choice(choices.get(kind) or setting.choices or ["ab,b->a", "NHWC"])


def operand(chance, name, dtype):
    if type_named(dtype).container:
        return node(name, "VariableV2", dtype=member(type_named(dtype).dtype), shape=shape(sizes(chance)))
    if member(dtype) == INT and chance.random() < 0.6:
        row = chance.choices(NUMBERS, k=chance.randrange(5))
        return const(name, chance.choice([chance.choice(NUMBERS), row, row, [row[:2]] * chance.choice([1, 2, 4])]))
    return placeholder(name, sizes(chance), member(dtype))


def odd_node(chance, op):
    operator = registry().find(op)
    values = {name: value(chance, each.kind, each) for name, each in operator.attributes.items()}
    attributes = (
        Attribute(name, operator.attributes[name].kind, tuple(each) if isinstance(each, list) else each)
        for name, each in values.items()
    )
    dtypes = [tensor.dtype for tensor in bind(operator, Operation(op, tuple(attributes))).inputs or ()]
    for name, setting in operator.attributes.items():
        if setting.kind.startswith("type"):
            values[name] = member(values[name]) if setting.kind == "type" else [*map(member, values[name])]
    names = [f"in{index}" for index in range(len(dtypes))]
    operands = [operand(chance, name, dtype) for name, dtype in zip(names, dtypes, strict=True)]
    return graph(*operands, node("y", op, *names, **values))


def test_no_rule_fails(caplog):
    chance = random.Random(0)
    names = sorted(name for domain, name in OPERATORS if not domain)
    codes = {each.code for op in names * ROUNDS for each in findings(analyse(odd_node(chance, op)))}
    assert [record.getMessage() for record in caplog.records] == []
    assert "shape-mismatch" in codes
