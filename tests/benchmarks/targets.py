"""What a target adds to the processor time of opening a model and of an edit, each with its report.

python -m tests.benchmarks.targets --nodes 10000 --target onnxruntime@1.20
python -m tests.benchmarks.targets --model exported.onnx

Runs with and without the target take turns, and the quickest of each counts.
"""

import argparse
import gc
import time
from itertools import product
from pathlib import Path

import onnx

from opgraph import limits
from opgraph.checks.report import report
from opgraph.diagnostics.problems import Part
from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Edit
from opgraph.workspace import loading
from tests.benchmarks.models import LAYOUTS

ROUNDS = 7
MOST_ADDED = 0.2


def timed(action, *arguments):
    gc.collect()
    with loading.collector_paused():
        began = time.process_time()
        result = action(*arguments)
        return time.process_time() - began, result


def opened(text, overrides):
    analysis = loading.analyse(loading.read_text(text), overrides)
    report(analysis, limit=limits.EDITOR_DIAGNOSTICS)
    return analysis


def type_and_undo(analysis, offset, typed):
    for edit in (Edit(offset, offset, typed), Edit(offset, offset + len(typed), "")):
        if not analysis.edit(edit):
            raise SystemExit("The edit could not be applied in place.")
        analysis.advance()
        report(analysis, limit=limits.EDITOR_DIAGNOSTICS)


def measure(text, overrides):
    """Times the opening, a space that changes no type, and a mistyped name that makes all after it unknown."""
    opening, analysis = timed(opened, text, overrides)
    nodes = [node for graph in analysis.model.graphs() for node in graph.nodes if any(node.inputs[:1])]
    span = analysis.model.span_of(nodes[len(nodes) // 2], Part("input", 0))
    local = min(timed(type_and_undo, analysis, span.start, " ")[0] for _ in range(3))
    spreading, _ = timed(type_and_undo, analysis, span.start + 1, "z")
    return opening, local / 2, spreading / 2


def compare(title, text, target):
    sides = (Overrides(), Overrides(targets=(target,)))
    rounds = [[measure(text, side) for side in sides] for _ in range(ROUNDS)]
    without, within = ([min(column) for column in zip(*side, strict=True)] for side in zip(*rounds, strict=True))
    added = [after / before - 1 for before, after in zip(without, within, strict=True)]
    figures = zip(("open", "local edit", "spreading edit"), without, added, strict=True)
    print(
        title, *(f"{name} {spent * 1e3:,.1f} ms {share:+.0%}" for name, spent, share in figures), sep="; ", flush=True
    )
    return max(added)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000])
    parser.add_argument("--layout", choices=LAYOUTS, nargs="+", default=list(LAYOUTS))
    parser.add_argument("--target", default="onnxruntime@1.20")
    parser.add_argument("--model", type=Path, nargs="+", help="binaries to print as text and type in, instead")
    arguments = parser.parse_args()
    texts = {
        path.name: onnx.printer.to_text(onnx.load(path, load_external_data=False)) for path in arguments.model or ()
    }
    if not texts:
        # In bfloat16, onnxruntime refuses nearly every node.
        for layout, nodes, dtype in product(arguments.layout, arguments.nodes, ("float", "bfloat16")):
            texts[f"{nodes:,} nodes, {layout}, {dtype}"] = LAYOUTS[layout](nodes).replace("float[", f"{dtype}[")
    return int(max(compare(title, text, arguments.target) for title, text in texts.items()) > MOST_ADDED)


if __name__ == "__main__":
    raise SystemExit(main())
