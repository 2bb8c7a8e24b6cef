import gc

import pytest

from opgraph.checks.report import report
from opgraph.graph.model import Node
from opgraph.workspace import loading
from opgraph.workspace.dismantling import dismantle_analysis
from opgraph.workspace.given_shapes import parse_override
from tests.benchmarks.models import LAYOUTS, flat


def nodes_alive():
    return sum(type(each) is Node for each in gc.get_objects(generation=0))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("given", [None, parse_override("x=2,8,32")])
def test_a_copy_is_freed_without_the_collector(layout, given):
    original = loading.analyse(loading.read_text(flat(5)), given)
    with loading.collector_paused():
        before = nodes_alive()
        with loading.reanalysed(original, LAYOUTS[layout](200)) as copy:
            assert [finding.code for finding in report(copy).findings] == ["shape-mismatch"]
            assert nodes_alive() - before > 200
        assert nodes_alive() - before < 5


def test_a_model_can_be_analysed_again_after_its_analysis_is_dismantled():
    source = loading.read_text(flat(20))
    first = loading.analyse(source)
    findings = report(first).findings
    dismantle_analysis(first)
    assert report(loading.analyse(source)).findings == findings != []
