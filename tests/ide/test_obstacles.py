"""An action that cannot apply is listed with its reason."""

import pytest

from opgraph.errors import RefusalError
from opgraph.ide.actions import Request, actions_at
from opgraph.text.spans import Span
from tests.formats.tensorflow.read.test_files import OPENCV
from tests.support import analyse, findings, onnx_text

SORT, FIX_ALL, SCHEDULE = "Sort the graph", "Fix all that cannot change results", "Schedule the nodes by name"


def actions(text):
    analysis = analyse(text)
    request = Request(Span(0, len(text)), with_disabled=True)
    return {action.fix.title: action for action in actions_at(analysis, findings(analysis), request)}


def obstacles(nodes):
    found = actions(onnx_text(f"g (float[2] x) => (float[2] y) {{\n{nodes}\n}}"))
    return {title: action.obstacle for title, action in found.items()}


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("y = Neg (a)\na = Abs (x)\na = Relu (x)", "'a' is defined more than once"),
        ("y = Neg (a)\na = Add (x, b)\nb = Abs (a)", "has a cycle"),
        ("y = Neg (a)\na = Abs (x", "cannot be read"),
    ],
)
def test_nothing_is_moved_where_order_matters(nodes, reason):
    found = obstacles(nodes)
    assert reason in found[SORT]
    assert reason in found[SCHEDULE]
    assert found[FIX_ALL]


def test_a_sound_model_has_nothing_to_sort_or_fix():
    found = obstacles("a = Abs (x)\ny = Neg (a)")
    assert [title for title, obstacle in found.items() if obstacle] == [FIX_ALL, SORT]


def test_an_unsorted_model_has_no_obstacle():
    assert not any(obstacles("y = Neg (a)\na = Abs (x)").values())


def test_nothing_of_an_opencv_graph_is_moved():
    found = actions(OPENCV)
    assert "OpenCV takes" in found[SCHEDULE].obstacle
    assert all(action.obstacle or action.fix.edits() for action in found.values())


def test_a_schedule_that_would_move_nothing_says_so():
    found = actions(onnx_text("g (float[2] x) => (float[2] y) {\na = Abs (x)\ny = Neg (a)\n}"))
    with pytest.raises(RefusalError, match="in that order already"):
        found[SCHEDULE].fix.edits()
