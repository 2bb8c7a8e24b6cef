from itertools import pairwise

import pytest

from opgraph.graph.types import show_shape
from tests.formats.mxnet.operators.cases import read_cases
from tests.support import analyse, findings

CASES = read_cases()


def faults_of(analysis):
    return [found for found in findings(analysis) if found.severity in ("error", "warning")]


def written(shape):
    """Writes a shape as the tables do. A size that depends on the data has a name, which they leave out."""
    numbers = shape and tuple(size if isinstance(size, int) else None for size in shape)
    return show_shape(numbers).replace(" ", "")


def types_of(analysis, prefix):
    values = analysis.values(analysis.model.main)
    return [analysis.type_of(value) for value in values if analysis.conventions.value_name(value).startswith(prefix)]


@pytest.mark.parametrize("case", [case for case in CASES if not case.is_fault], ids=lambda case: case.place)
def test_a_sound_node_is_silent_and_has_the_types_that_mxnet_gives(case):
    analysis = analyse(case.text)
    assert faults_of(analysis) == []
    assert [(result.dtype or "?") + written(result.shape) for result in types_of(analysis, "y")] == case.outcome.split()
    if case.inputs_after:
        assert [written(variable.shape) for variable in types_of(analysis, "v")] == case.inputs_after.split()


@pytest.mark.parametrize("case", [case for case in CASES if case.is_fault], ids=lambda case: case.place)
def test_a_fault_has_one_mark(case):
    kind, _, words = case.outcome.partition(": ")
    (fault,) = faults_of(analyse(case.text))
    assert [fault.severity, fault.code] == kind.split()
    assert words in fault.message


def test_each_fault_has_a_sound_twin():
    assert not CASES[0].is_fault
    assert [case.place for above, case in pairwise(CASES) if case.is_fault and case.operator != above.operator] == []
