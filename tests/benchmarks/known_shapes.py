"""Measure how many shapes opgraph knows, against onnxruntime.

    python -m tests.benchmarks.known_shapes MODEL... --sizes batch=2,seq=7 --sizes batch=3,seq=11

Each model runs on inputs of ones, once for each --sizes. Of the tensors whose shape differs between the runs, one is
known if its inferred shape gives the real one in every run. Exits 1 if any type is wrong or any error is reported.
"""

import argparse
import sys
from pathlib import Path
from statistics import mean

import onnx

from tests.formats.onnx.operators.oracle import errors_of, feeds_for, inferred_types, runner, verdict
from tests.support import analyse_file


def parse_sizes(text):
    return {name: int(size) for name, _, size in (pair.rpartition("=") for pair in text.split(","))}


def measure(path, settings):
    """The names of the tensors that count, those of them that are unknown, and what is wrong."""
    model, analysis = onnx.load(path), analyse_file(path)
    types, run = inferred_types(analysis), runner(model)
    runs = [run(feeds_for(model, sizes)) for sizes in settings]
    verdicts = {
        name: {verdict(types[name], values[name], sizes) for values, sizes in zip(runs, settings, strict=True)}
        for name in runs[0]
    }
    moving = [name for name in verdicts if len({getattr(values[name], "shape", None) for values in runs}) > 1]
    counted = moving or list(verdicts)
    wrong = [f"{name} is {text}" for name, found in verdicts.items() for text in found - {"known", "unknown"}]
    return counted, [name for name in counted if verdicts[name] != {"known"}], wrong + errors_of(analysis)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--sizes", type=parse_sizes, action="append", default=[], help="NAME=SIZE,... for one run")
    arguments = parser.parse_args()
    shares, faults = [], 0
    for path in arguments.models:
        try:
            counted, unknown, wrong = measure(path, arguments.sizes or [{}])
        except Exception as error:  # onnxruntime's exceptions share no base class.
            print(f"{path.name}: not measured: {error!r:.200}")
            continue
        shares.append(100 * (1 - len(unknown) / len(counted)))
        faults += len(wrong)
        first = f", from {unknown[0]}" if unknown else ""
        print(f"{path.name}: {len(unknown)} of {len(counted)} unknown{first}", *wrong[:3], sep="\n  WRONG: ")
    print(
        f"{mean(shares or [0]):.1f}% known (mean of {len(shares)} models), {shares.count(100)} in full, {faults} wrong"
    )
    return 1 if faults or not shares else 0


if __name__ == "__main__":
    sys.exit(main())
