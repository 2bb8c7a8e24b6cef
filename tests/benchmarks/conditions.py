"""Measure the conditions on sizes against onnxruntime, with its optimisations off.

    python -m tests.benchmarks.conditions --graphs 500
    python -m tests.benchmarks.conditions MODEL... --sizes batch=2,seq=7

A model must run at --sizes, on inputs of ones. It is then tried with one axis changed at a time, and with all of them.
Exits 1 if a condition is false at a size that runs.
"""

import argparse
import random
import sys
from pathlib import Path
from statistics import mean

import onnx

from tests.analysis.conditions.trials import random_trials, trials
from tests.benchmarks.known_shapes import parse_sizes


def model_trials(path, given):
    model, chance = onnx.load(path), random.Random(0)
    names = {dim.dim_param for entry in model.graph.input for dim in entry.type.tensor_type.shape.dim}
    known = {name: size for name, size in given.items() if name in names}
    changed = [known | {name: size} for name in known for size in range(1, 4 * known[name] + 8)]
    mixed = [{name: chance.randint(1, 3 * size) for name, size in known.items()} for _ in range(40)]
    return list(trials(model, [known, *chance.sample(changed, min(len(changed), 120)), *mixed]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--sizes", type=parse_sizes, default={}, help="NAME=SIZE,... at which the models run")
    parser.add_argument("--graphs", type=int, default=0, help="how many random graphs to try")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first random graph")
    arguments = parser.parse_args()
    tried = {path.name: model_trials(path, arguments.sizes) for path in arguments.models}
    tried |= {f"seed {seed}": random_trials(seed) for seed in range(arguments.seed, arguments.seed + arguments.graphs)}
    shares, with_false = [], 0
    for name, each in tried.items():
        failing = [trial for trial in each if trial.refusal]
        if failing:
            shares.append(100 * mean(bool(trial.broken) for trial in failing))
        if missed := [trial for trial in failing if not trial.broken]:
            print(f"{name}: {len(missed)} of {len(failing)} unforeseen, as {missed[0].sizes}: {missed[0].refusal:.200}")
        if false := [trial for trial in each if trial.broken and not trial.refusal]:
            print(f"{name}: FALSE at {false[0].sizes}: {false[0].broken}")
            with_false += 1
    print(f"{mean(shares or [0]):.1f}% of failing sizes foreseen, as a mean of the {len(shares)} models that have any")
    print(f"{with_false} of {len(tried)} models have a false condition")
    return 1 if with_false else 0


if __name__ == "__main__":
    sys.exit(main())
