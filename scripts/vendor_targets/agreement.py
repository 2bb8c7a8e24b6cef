"""Measures how often opgraph agrees with OpenVINO or OpenCV, on generated models that its table was not made from.

    python -m scripts.vendor_targets.agreement openvino 2026.5 --show

The models are fresh probes. With --surrounded they come from the generator of onnxruntime's models, which also puts
nodes into bodies, functions and chains. Those are only loaded.
"""

import argparse
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from opgraph.checks.report import report
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity
from opgraph.inference.overrides import Overrides
from scripts.onnxruntime_targets.generate import generate
from scripts.onnxruntime_targets.samples import all_samples
from scripts.scratch import SCRATCH
from scripts.vendor_targets.probe import STAGES, stage_of
from scripts.vendor_targets.probes import Probe, ProbeMaker, analysed, job_for
from scripts.vendor_targets.runtimes import PACKAGES, STEPS, Runtime, installed
from scripts.vendor_targets.seeds import seeds

_STAGE_BY_SEVERITY = {Severity.ERROR: "load", Severity.INFORMATION: "run", Severity.WARNING: "wrong"}
_PROBES_OF_AN_OPERATOR = 8
_SURROUNDED_MODELS = 1500


def fresh_probes(seed):
    with closing(Runtime("onnxruntime")) as oracle:
        for forms in seeds().values():
            yield from ProbeMaker(forms, oracle, f"fresh {seed}").probes(_PROBES_OF_AN_OPERATOR)


def surrounded_probes(seed):
    for sample in islice(generate(all_samples(), seed), _SURROUNDED_MODELS):
        graph = sample.model.graph
        stored = {each.name for each in graph.initializer}
        names = [each.name for each in graph.input if each.name not in stored]
        if names and all(isinstance(sample.values.get(name), np.ndarray) for name in names):
            job = job_for(sample.model, {name: sample.values[name] for name in names})
            yield Probe(" ".join(node.op_type for node in graph.node), {}, job | {"steps": STEPS[:-1]}, None)


def foreseen(model, target):
    """Gives the first stage at which opgraph says that a serialised model fails on a target, and its message."""
    findings = report(analysed(model, Overrides(targets=(target,)))).findings
    marks = [each for each in findings if each.code == codes.UNSUPPORTED_BY_TARGET]
    said = {_STAGE_BY_SEVERITY[each.severity]: each.message for each in marks}
    return next(((stage, said[stage]) for stage in STAGES if stage in said), ("", ""))


def summary(counts):
    """`counts` is by the stage that a probe reached and the one that was foreseen."""

    def total(real, said=(*STAGES, "")):
        return sum(counts[one, other] for one in real for other in said)

    loading = ("loaded", "run", "ran", "right", "wrong")
    running = ("ran", "right", "wrong")
    return (
        f"Loading: {total(loading, ['load'])} of {total(loading)} falsely refused, "
        f"{total(['load'], ['run', 'wrong', ''])} of {total(['load'])} refusals missed.\n"
        f"First run: {total(running, ['run'])} of {total(running)} falsely marked, "
        f"{total(['run'], ['wrong', ''])} of {total(['run'])} failures missed.\n"
        f"Results: {total(['right'], ['wrong'])} of {total(['right'])} falsely marked, "
        f"{total(['wrong'], [''])} of {total(['wrong'])} that differ from onnxruntime's missed."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=PACKAGES)
    parser.add_argument("version")
    parser.add_argument("--surrounded", action="store_true", help="use models of several nodes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print each disagreement")
    parser.add_argument("--scratch", type=Path, default=SCRATCH, help="the folder for the runtimes' environments")
    arguments = parser.parse_args()
    probes = surrounded_probes if arguments.surrounded else fresh_probes
    counts = Counter()
    with closing(installed(arguments.name, arguments.version, arguments.scratch)) as runtime:
        for probe in probes(arguments.seed):
            outcome = runtime.attempt(probe.job)
            real = stage_of(probe, outcome)
            said, message = foreseen(probe.job["model"], f"{arguments.name}@{arguments.version}")
            counts[real, said] += 1
            if arguments.show and said != real and (real in STAGES or said == "load" or (said and real != "loaded")):
                print(f"{real}, said {said or 'nothing'}: {probe.seed[:60]}:", message, *outcome.message.split()[-20:])
    print(summary(counts))


if __name__ == "__main__":
    main()
