"""Seeded random graphs, held against onnxruntime at three sizes."""

import pytest

from tests.formats.onnx.operators.oracle import analyse_model, errors_of, inferred_types, verdict
from tests.formats.onnx.operators.random_graphs import random_graph, with_sizes


def verdicts_of(model, runs):
    analysis = analyse_model(model)
    assert errors_of(analysis) == []
    types = inferred_types(analysis)
    return [verdict(types[name], truth, sizes) for sizes, run in runs for name, truth in run.items()]


@pytest.mark.parametrize("seed", range(40))
def test_nothing_is_wrong_and_most_is_known(seed):
    graph = random_graph(seed)
    runs = list(zip(graph.sizes, graph.runs, strict=True))
    for verdicts in (verdicts_of(graph.model(), runs), verdicts_of(with_sizes(graph.model(), runs[0][0]), runs[:1])):
        assert set(verdicts) <= {"known", "unknown"}
        assert verdicts.count("known") > 0.75 * len(verdicts)
