"""Adds a release of OpenVINO or OpenCV to its table in schemas/targets/, or learns it again.

    python -m scripts.vendor_targets.probe openvino 2026.5

`server/opgraph/formats/onnx/targets/vendors/rules.py` explains the table.
"""

import argparse
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from opgraph.formats.onnx.schemas import history
from opgraph.operators.schema import parameter_at
from scripts.scratch import SCRATCH
from scripts.vendor_targets.habits import habits, known_operators
from scripts.vendor_targets.learning import learn, meets, way_out
from scripts.vendor_targets.probes import ProbeMaker
from scripts.vendor_targets.runtimes import PACKAGES, Runtime, installed
from scripts.vendor_targets.seeds import seeds
from scripts.vendor_targets.tables import add_release

STAGES = ("load", "run", "wrong")
_LEAST_WRONG_RESULTS = 8


def stage_of(probe, outcome):
    """Tells where a probe failed, or else how far it could be followed: "loaded", "ran" or "right"."""
    if outcome.step:
        return "run" if outcome.step == "run" else "load"
    if outcome.results is None:
        return "loaded"
    if probe.expected is None:
        return "ran"
    return "right" if all(map(_agrees, outcome.results, probe.expected)) else "wrong"


def _agrees(result, expected):
    """Only plainly other numbers count. Runtimes differ in the types of results, and in their axes of size 1."""
    if not isinstance(expected, np.ndarray) or expected.dtype.kind not in "biuf":
        return True
    if result.size != expected.size:
        return False
    result, expected = result.astype(np.float64).ravel(), expected.astype(np.float64).ravel()
    finite = np.isfinite(expected)
    tolerance = 0.02 * np.abs(expected[finite]).max(initial=0) + 1e-3
    return np.allclose(result[finite], expected[finite], rtol=0, atol=tolerance)


def tried(runtime, oracle, forms):
    """Gives one operator's probes by stage. It gets more of them if it has many parts, and again if any fail."""
    parts = {name for form in forms for name in form.attributes}
    count = 30 + 10 * min(len(parts) + max(len(form.arrays) for form in forms), 10)
    by_stage = defaultdict(list)
    for round_ in range(4):
        maker = ProbeMaker(forms, oracle, round_)
        probes = maker.probes(count) + (maker.plain_probes() if round_ == 0 else [])
        for probe, outcome in zip(probes, runtime.attempt_all([each.job for each in probes]), strict=True):
            by_stage[stage_of(probe, outcome)].append(probe)
        if not (by_stage["load"] or (by_stage["run"] and round_ < 2) or (by_stage["wrong"] and round_ < 1)):
            break
    return by_stage


def described(form, by_stage):
    """Gives an operator's entry in the table."""

    def probes(*stages):
        return [probe for stage in stages for probe in by_stage[stage]]

    sound = probes("ran", "right")
    passed = {
        "load": probes("loaded", "run", "wrong") + sound,
        "run": probes("wrong") + sound,
        "wrong": probes("right"),
    }
    rules = []
    for stage in STAGES:
        for rule in learn(by_stage[stage], passed[stage]):
            if stage != "wrong" or _is_misread_attribute(rule, by_stage[stage]):
                conditions = [[*trait, sorted(values)] for trait, values in rule.items()]
                rules.append([stage, conditions, way_out(rule, passed["wrong"] if stage == "wrong" else sound)])
    return {"rules": rules, "types": _types(form, sound)}


def _is_misread_attribute(rule, wrong):
    """Other numbers may also come of rounding or of ties, so only one attribute, seen often, counts as their cause."""
    is_one_attribute = [kind for kind, _ in rule] == ["attribute"]
    return is_one_attribute and sum(meets(probe, rule) for probe in wrong) >= _LEAST_WRONG_RESULTS


def _types(form, sound):
    """Gives the types that ran, by type variable."""
    schemas = {str(schema.since): schema for schema in history(form.domain, form.name)}
    types = defaultdict(set)
    for probe in sound:
        schema = schemas.get(probe.traits.get(("version", 0)))
        for (kind, index), value in probe.traits.items():
            if kind == "type" and schema and (variable := parameter_at(schema.inputs, index).type_variable):
                types[variable].add(value)
    return {variable: sorted(names) for variable, names in types.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=PACKAGES)
    parser.add_argument("version", help="a minor version, such as 5.1")
    parser.add_argument("--scratch", type=Path, default=SCRATCH, help="the folder for the runtimes' environments")
    arguments = parser.parse_args()
    runtime = installed(arguments.name, arguments.version, arguments.scratch)
    with closing(runtime), closing(Runtime("onnxruntime")) as oracle:
        known, in_any_domain = known_operators(runtime)
        operators = {operator: {} for operator in known}
        for operator, forms in seeds().items():
            if operator in operators:
                by_stage = tried(runtime, oracle, forms)
                operators[operator] = described(forms[0], by_stage)
                print(operator, {stage: len(probes) for stage, probes in by_stage.items() if probes}, flush=True)
        release = {"operators": operators, "in_any_domain": in_any_domain, **habits(runtime, oracle)}
    add_release(arguments.name, arguments.version, release)


if __name__ == "__main__":
    main()
