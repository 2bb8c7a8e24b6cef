"""Holding a model's conditions against onnxruntime, size by size."""

import random
from typing import NamedTuple

from opgraph.analysis.conditions.collecting import conditions_of
from tests.formats.onnx.operators.oracle import analyse_model, feeds_for, runner
from tests.formats.onnx.operators.random_graphs import random_graph


class Trial(NamedTuple):
    sizes: dict
    refusal: str
    """It is empty if the model runs."""
    broken: list
    """These are the conditions that are false."""


def trials(model, all_sizes):
    conditions = [condition.text for condition in conditions_of(analyse_model(model)).stated]
    compute = runner(model)
    for sizes in all_sizes:
        try:
            compute(feeds_for(model, sizes))
            refusal = ""
        except Exception as error:  # onnxruntime's exceptions share no base class.
            refusal = str(error)
        yield Trial(sizes, refusal, [text for text in conditions if not eval(text, {}, sizes)])


def random_trials(seed, count=30):
    """Makes a graph that runs at one size, and tries it at sizes near that one and at others."""
    graph, chance = random_graph(seed, attempts=8, least_sizes=(2,)), random.Random(seed)
    if not graph.nodes:
        return []
    (known,) = graph.sizes
    others = [
        {name: chance.choice([size, chance.randint(1, 14)]) for name, size in known.items()} for _ in range(count)
    ]
    return list(trials(graph.model(), [known, *others]))
