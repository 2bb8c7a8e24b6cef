"""An entry may ask a node only for a result that it has."""

import pytest

from opgraph.analysis.description import describe
from tests.formats.mxnet.symbols import op, said, symbol, var
from tests.support import analyse

HUGE = 99999999999999999999


def dense_with_weight_from(producer, port):
    dense = op("FullyConnected", "fc", 0, [1, port, 0], num_hidden=4, no_bias=True)
    return symbol(var("x", (4, 4)), producer, dense)


@pytest.mark.parametrize("port", [HUGE, 10**9])
def test_a_huge_port_of_an_operator_with_any_number_of_results(port):
    text = dense_with_weight_from(op("Custom", "c", 0, op_type="mine"), port)
    assert said(text, "error") == [("undefined-name", f"'c' has no output {port}.")]
    assert describe(analyse(text))


def test_a_modest_port_of_such_an_operator_is_believed():
    assert said(dense_with_weight_from(op("Custom", "c", 0, op_type="mine"), 3), "error") == []


def test_softmax_has_one_result():
    assert said(dense_with_weight_from(op("softmax", "s", 0), 0)) == []
    assert said(dense_with_weight_from(op("softmax", "s", 0), 1)) == [
        ("undefined-name", "'s' has no output 1: it has 1 output.")
    ]
