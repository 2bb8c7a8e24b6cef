"""Time `opgraph diff` on two large models against `opgraph check` on both, in processor time.

The ratio should stay below 3.

python -m tests.benchmarks.diff [--nodes 100000] [CASE...]
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from tests.benchmarks import models
from tests.comparison.support import disguised, edit

EDITS = 100


def with_own_weights(model, seed):
    """Gives each normalisation a weight of its own, which is too long to be read with the graph."""
    rng = np.random.default_rng(seed)
    del model.graph.initializer[:]
    for index, node in enumerate(model.graph.node):
        if node.op_type == "LayerNormalization":
            node.input[1] = f"gain{index}"
            model.graph.initializer.append(onnx.numpy_helper.from_array(rng.random(256, np.float32), node.input[1]))
    return model


def weighted(nodes, seed):
    return with_own_weights(onnx.parser.parse_model(re.sub(r"\b32\b", "256", models.flat(nodes))), seed)


def pair(case, nodes):
    rng = random.Random(0)
    if case == "retrained":
        return weighted(nodes, 0), disguised(weighted(nodes, 1), rng)
    old = onnx.parser.parse_model(models.LAYOUTS.get(case, models.flat)(nodes))
    new = disguised(old, rng)
    if case == "edited":
        edit(new, EDITS, rng)
    elif case == "replaced":
        for node in new.graph.node:
            node.op_type = node.op_type.replace("Gelu", "Relu")
    return old, new


def processor_seconds():
    times = os.times()
    return times.children_user + times.children_system


def run(*arguments):
    start = processor_seconds()
    done = subprocess.run([sys.executable, "-m", "opgraph", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return processor_seconds() - start, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("cases", nargs="*", default=[*models.LAYOUTS, "edited", "replaced", "retrained"])
    arguments = parser.parse_args()
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, name) for name in ("old.onnx", "new.onnx")]
            for model, path in zip(pair(case, arguments.nodes), paths, strict=True):
                onnx.save(model, path)
            checks = sum(run("check", path)[0] for path in paths)
            seconds, output = run("diff", *paths, "--format=json")
        changes = len(json.loads(output)["changes"])
        print(
            f"{case}: {changes:,} changes in {seconds:.1f} s, {seconds / checks:.2f} times the {checks:.1f} s of checks"
        )


if __name__ == "__main__":
    main()
