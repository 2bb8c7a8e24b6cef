"""Measures how often opgraph agrees with real releases of onnxruntime, on generated models.

python -m scripts.onnxruntime_targets.agreement onnxruntime@1.17 onnxruntime-web@1.31
"""

import argparse
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import onnx

import opgraph
from scripts.onnxruntime_targets.generate import feeds_of, generate
from scripts.onnxruntime_targets.runtimes import SCRATCH, installed, installed_web
from scripts.onnxruntime_targets.samples import all_samples


@dataclass
class Tally:
    sound: int = 0
    refused: int = 0
    false_refusals: list = field(default_factory=list)
    """Each is a model and opgraph's message."""
    missed: list = field(default_factory=list)
    """Each is a model and the runtime's message."""


def errors_of(model, target):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        return [each.message for each in opgraph.check(path, targets=[target]) if each.severity == "error"]


def compare(samples, runtime, target):
    """Counts the models that are refused at loading, and those that load and run.

    A failure at the first run may be the fault of the data, so such a model counts neither way. Nor does a crash, or
    StringNormalizer's need for a locale that the machine lacks.
    """
    tally = Tally()
    for sample in samples:
        feeds = feeds_of(sample)
        stage, message = runtime.attempt(sample.model, feeds)
        errors = errors_of(sample.model, target)
        if stage == "load" and "locale" not in message:
            tally.refused += 1
            if not errors:
                tally.missed.append((sample.model, message))
        elif not stage:
            tally.sound += 1
            # Without feeds there was no first run to speak of.
            if errors := [each for each in errors if feeds is not None or "first run" not in each]:
                tally.false_refusals.append((sample.model, errors[0]))
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="+", metavar="NAME@VERSION")
    parser.add_argument("--models", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print each model on which the two disagree")
    parser.add_argument("--scratch", type=Path, default=SCRATCH, help="the folder for the runtimes' environments")
    arguments = parser.parse_args()
    samples = list(islice(generate(all_samples(), arguments.seed), arguments.models))
    for target in arguments.targets:
        name, version = target.split("@")
        install = installed_web if name == "onnxruntime-web" else installed
        with closing(install(version, arguments.scratch)) as runtime:
            tally = compare(samples, runtime, target)
        if arguments.show:
            for model, message in (*tally.false_refusals, *tally.missed):
                print(message, onnx.printer.to_text(model), sep="\n")
        print(
            f"{target}: {len(tally.false_refusals)} of {tally.sound} sound models refused, "
            f"{len(tally.missed)} of {tally.refused} refusals missed",
            flush=True,
        )


if __name__ == "__main__":
    main()
