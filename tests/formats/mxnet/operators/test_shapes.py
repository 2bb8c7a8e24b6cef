"""Shapes that pass through several nodes. The expected ones are those of MXNet 1.9.1."""

from opgraph.analysis.receptive_field import receptive_fields
from opgraph.formats.mxnet.operators import OPERATORS
from opgraph.formats.mxnet.schemas import registry
from opgraph.graph.dimensions import symbol as dimension
from tests.formats.mxnet.symbols import op, shapes, symbol, var
from tests.support import EXAMPLES, analyse

DIGITS = (EXAMPLES / "digits-symbol.json").read_text()


def test_an_unknown_batch_is_filled_in_through_several_nodes():
    state = op("_zeros", "state", shape=(0, 4))
    layer = op("FullyConnected", "h", 1, 2, num_hidden=3, no_bias=True)
    found = shapes(symbol(var("x", (5, 3)), state, var("w"), layer, op("elemwise_add", "y", 0, 3)))
    assert (found["state"], found["w"]) == ((5, 4), (3, 4))


def test_a_deferred_weight_follows_from_the_flat_parameters():
    found = shapes(
        symbol(
            var("x", (5, 3, 7)),
            var("i2h_weight", (2, 0)),
            op("Reshape", "flat", 1, shape=-1),
            var("rest_weight", (8,)),
            op("_rnn_param_concat", "all", 2, 3, num_args=2, dim=0),
            var("h"),
            op("RNN", "y", 0, 4, 5, mode="rnn_tanh", state_size=2, num_layers=1),
        )
    )
    assert found["i2h_weight"] == (2, 7)


def test_a_given_shape_replaces_the_declared_one_and_may_be_symbolic():
    batch = dimension("N")
    found = shapes(DIGITS, data=(batch, 3, 12, 12))
    assert (found["conv_weight"], found["scores_weight"], found["scores"]) == ((8, 3, 5, 5), (10, 128), (batch, 10))


def test_without_an_input_shape_the_attributes_still_tell_some():
    found = shapes(DIGITS.replace("__shape__", "__note__"))
    assert (found["data"], found["conv_weight"], found["scores"]) == (None, (8, None, 5, 5), (None, 10))


def test_receptive_field():
    fields = {node.label: field for node, field in receptive_fields(analyse(DIGITS)).items()}
    assert fields["pool"] == ((6, 6), (2, 2), (0, 0))


def test_every_rule_is_under_the_main_name_of_an_operator():
    assert [name for _, name in OPERATORS if (found := registry().find(name)) is None or found.name != name] == []
