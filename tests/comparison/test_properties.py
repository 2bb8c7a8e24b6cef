"""New names and another order are no change, and k edits are about k changes."""

import random

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.comparison.support import compared_protos, disguised, edit, messages
from tests.formats.onnx.operators.random_graphs import random_graph


def operator_graph(seed):
    """Real operators with their attributes and constants. Most of its nodes lead to no output."""
    builder = random_graph(seed, least_sizes=(4,))
    model = builder.model()
    model.graph.output.append(helper.make_empty_tensor_value_info(builder.tensors[-1]))
    return model


def model_of(nodes, outputs, weights=()):
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", 4])]
    graph = helper.make_graph(nodes, "g", inputs, [*map(helper.make_empty_tensor_value_info, outputs)], weights)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])


def tangle(seed):
    """So few operators that many nodes have twins, and some lead to no output."""
    rng, nodes, values = random.Random(seed), [], ["x"]
    for index in range(40):
        operator, count = rng.choice([("Relu", 1), ("Relu", 1), ("Add", 2)])
        pool = values[: rng.choice([1, 3, 40])]
        nodes.append(helper.make_node(operator, rng.choices(pool, k=count), [f"v{index}"]))
        values.append(f"v{index}")
    return model_of(nodes, rng.sample(values[1:], 2))


def layers(seed):
    """Equal layers of three symmetric branches. They share one weight, have equal ones, or each have their own."""
    rng, nodes, weights, state = np.random.default_rng(seed), [], {}, "x"
    for layer in range(8):
        branches = [f"branch{layer}_{index}" for index in range(3)]
        for branch in branches:
            weight = "w" if seed % 3 == 0 else f"w_{branch}"
            weights[weight] = rng.random((4, 4), np.float32) if seed % 3 == 2 else np.ones((4, 4), np.float32)
            nodes.append(helper.make_node("MatMul", [state, weight], [f"{branch}_product"]))
            nodes.append(helper.make_node("Relu", [f"{branch}_product"], [branch]))
        nodes.append(helper.make_node("Sum", branches, [f"sum{layer}"]))
        nodes.append(helper.make_node("Add", [state, f"sum{layer}"], [f"out{layer}"]))
        state = f"out{layer}"
    return model_of(nodes, [state], [numpy_helper.from_array(array, name) for name, array in weights.items()])


def chain(seed):
    """Nothing but its position tells one node from another."""
    operators = ["Relu", "Tanh", "Neg"][: 1 + seed % 3]
    names = ["x", *(f"v{index}" for index in range(60))]
    nodes = [helper.make_node(operators[i % len(operators)], [names[i]], [names[i + 1]]) for i in range(60)]
    return model_of(nodes, names[-1:])


MAKERS = [operator_graph, tangle, layers, chain]


@pytest.mark.parametrize("make", MAKERS)
def test_new_names_and_another_order_are_no_change(tmp_path, make):
    for seed in range(12):
        model = make(seed)
        comparison = compared_protos(tmp_path, model, disguised(model, random.Random(seed)))
        assert (messages(comparison), comparison.uncompared) == ([], []), seed


@pytest.mark.parametrize("make", [operator_graph, layers, chain])
def test_a_few_edits_are_a_few_changes(tmp_path, make):
    edits = found = 0
    for seed in range(12):
        model, rng, count = make(seed), random.Random(seed), 1 + seed % 4
        comparison = compared_protos(tmp_path, model, edit(disguised(model, rng), count, rng))
        nodes = sum(max(len(change.old), len(change.new)) for change in comparison.changes if change.subject == "node")
        assert 1 <= nodes <= 2 * count + 1, (seed, messages(comparison))
        edits, found = edits + count, found + nodes
    assert 0.9 * edits <= found <= 1.2 * edits


def test_edits_among_many_twins_are_mostly_told_apart(tmp_path):
    """The shortest list of changes is too costly to find, and here a wrong choice of twin may make it longer."""
    counts = []
    for seed in range(20):
        rng = random.Random(seed)
        comparison = compared_protos(tmp_path, tangle(seed), edit(disguised(tangle(seed), rng), 2, rng))
        counts.append(len(comparison.changes))
    assert min(counts) >= 1
    assert sorted(counts)[len(counts) * 2 // 3] == 2


@pytest.mark.parametrize("make", [layers, chain])
def test_no_rewiring_goes_unseen(tmp_path, make):
    """Each new operand comes from an earlier layer, so the graph cannot be the same with other names."""
    for seed in range(12):
        model, rng = make(seed), random.Random(seed)
        changed = make(seed)
        rng.choice(changed.graph.node[10:]).input[0] = "x"
        comparison = compared_protos(tmp_path, model, disguised(changed, rng))
        assert 1 <= len(comparison.changes) <= 2, (seed, messages(comparison))
