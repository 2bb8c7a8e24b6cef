"""On random models with one fault, no fix brings a new error, and a preferred one keeps what the model computes."""

import random
from collections import Counter

import numpy as np
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from opgraph.diagnostics.codes import FixKind
from opgraph.edits.fix import Fix
from opgraph.edits.fix_all import fix_all
from opgraph.edits.quick_fixes import fixes_for
from opgraph.errors import RefusalError
from opgraph.graph.model import Kind
from tests.edits.faulty_models import FAULTS, ONNX_FAULTS, mxnet_model, onnx_twins, sound_and_faulty, tensorflow_model
from tests.edits.workbench import SPELLINGS, edited, run
from tests.support import analyse, findings

ROUNDS = 3
PLACES = ["top", "function", "branch", "both"]


def errors(analysis):
    return Counter(finding.code for finding in findings(analysis) if finding.severity == "error")


def interface(analysis):
    main = analysis.model.main
    return [node.outputs for node in main.inputs], [node.inputs for node in main.outputs]


def outcomes(text, keeps_interface=True):
    """Apply each fix on offer, hold it to what all must keep, and yield it with the text that it gives."""
    analysis = analyse(text)
    everything = Fix("Fix all", lambda: fix_all(analysis).edits, is_preferred=True)
    for each in [everything, *(each for finding in findings(analysis) for each in fixes_for(analysis, finding))]:
        try:
            mended = edited(text, each.edits())
        except RefusalError:
            continue
        after = analyse(mended)
        assert errors(after) <= errors(analysis), f"{each.title}\n{text}"
        assert not keeps_interface or interface(after) == interface(analysis), f"{each.title}\n{text}"
        if mended != text:
            yield each, mended


def computed(text):
    """What onnxruntime gives, or None for a model that it refuses."""
    try:
        return run(text, batch=3, choice=np.array(True))
    except (runtime.Fail, runtime.InvalidArgument, runtime.InvalidGraph):
        return None


def expression(text, name):
    """What a value is computed from, without the names of the nodes between. For formats with no runtime here."""
    analysis = analyse(text)

    def written_out(node):
        if not node.inputs:
            return node.label
        operands = [written_out(value.node) for value in analysis.operands(node)]
        return (str(node.operation), node.operation.attributes, operands)

    graph = (analysis.model.functions or [analysis.model.main])[0]
    ends = graph.outputs or [node for node in graph.nodes if node.label == name][-1:]
    return [written_out(node) for node in ends if node.kind is Kind.OUTPUT or node.label == name]


def onnx_cases(fault, place):
    for syntax in ("text", "textproto", "json"):
        sound, faulty = onnx_twins(random.Random(f"{fault.__name__} {place} {syntax}"), fault, place)
        yield sound, SPELLINGS[syntax](faulty)


@pytest.mark.parametrize("fault", FAULTS + ONNX_FAULTS)
@pytest.mark.parametrize("place", PLACES)
def test_onnx(fault, place):
    for sound, text in onnx_cases(fault, place):
        before = computed(text)
        wanted = before or (sound and computed(sound))
        assert wanted or sound is None
        for fix, mended in outcomes(text):
            if before is not None:
                assert computed(mended) is not None, f"{fix.title} stops\n{text}"
            if fix.is_preferred and not errors(analyse(mended)):
                assert wanted is not None, f"A guess is preferred in\n{text}"
                assert computed(mended) == wanted, f"{text}\nbecame\n{mended}"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("place", ["top", "function", "symbol"])
def test_tensorflow_and_mxnet(fault, place):
    def written(steps):
        return mxnet_model(steps) if place == "symbol" else tensorflow_model(steps, place)

    for round_ in range(ROUNDS):
        sound, faulty = sound_and_faulty(random.Random(f"{fault.__name__} {place} {round_}"), fault)
        text = written(faulty)
        for fix, mended in outcomes(text, keeps_interface=place != "symbol"):
            if fix.is_preferred and not errors(analyse(mended)):
                assert sound is not None, f"A guess is preferred in\n{text}"
                known = written(sound) if errors(analyse(text)) or "operator" in fault.__name__ else text
                assert expression(mended, "output") == expression(known, "output"), f"{text}\nbecame\n{mended}"


def test_the_faults_reach_a_preferred_fix_of_every_kind():
    """Otherwise the properties above would hold of nothing. A new kind of fix needs a fault of its own."""
    reached = set()
    for fault in FAULTS + ONNX_FAULTS:
        for _, text in (*onnx_cases(fault, "top"), *onnx_cases(fault, "branch")):
            analysis = analyse(text)
            for finding in findings(analysis):
                if any(fix.is_preferred for fix in fixes_for(analysis, finding)):
                    reached.add(finding.code)
    # The header is lowered only for a target, so that fix is tested with the targets.
    # Whether a cast or its declaration is wrong is always a guess, so that fix is never preferred.
    assert {code.fix for code in reached} == set(FixKind) - {FixKind.LOWER_HEADER, FixKind.MATCH_ELEMENT_TYPE}
    # A suggestion is taken in three ways: for a value, an operator and an attribute.
    assert reached >= {"undefined-name", "unknown-op", "bad-attribute"}
