"""The expected shapes are those of MXNet 1.9.1."""

import pytest

from opgraph.analysis.receptive_field import receptive_fields
from opgraph.formats.mxnet.operators import OPERATORS
from opgraph.formats.mxnet.schemas import registry
from opgraph.graph.dimensions import symbol as dimension
from tests.formats.mxnet.symbols import op, said, shapes, symbol, var
from tests.support import EXAMPLES, analyse

IMAGE = (2, 4, 7, 9)
DIGITS = (EXAMPLES / "digits-symbol.json").read_text()


def single(operator, attributes, inputs):
    variables = [var(f"v{i}", shape) for i, shape in enumerate(inputs)]
    return symbol(*variables, op(operator, "y", *range(len(inputs)), **attributes))


@pytest.mark.parametrize(
    ("operator", "attributes", "inputs", "result", "implied"),
    [
        (
            "Convolution",
            {"kernel": (3, 3), "num_filter": 6, "num_group": 2},
            [IMAGE],
            (2, 6, 5, 7),
            [(6, 2, 3, 3), (6,)],
        ),
        (
            "Deconvolution",
            {"kernel": (2, 2), "stride": (2, 2), "num_filter": 3},
            [IMAGE],
            (2, 3, 14, 18),
            [(4, 3, 2, 2)],
        ),
        ("Pooling", {"kernel": (2, 2), "stride": (2, 2), "pooling_convention": "full"}, [IMAGE], (2, 4, 4, 5), []),
        ("Pooling", {"global_pool": True, "layout": "NHWC"}, [IMAGE], (2, 1, 1, 9), []),
        ("FullyConnected", {"num_hidden": 5, "flatten": False}, [IMAGE], (2, 4, 7, 5), [(5, 9), (5,)]),
        ("LayerNorm", {}, [IMAGE], IMAGE, [(9,), (9,)]),
        ("LeakyReLU", {"act_type": "prelu"}, [IMAGE], IMAGE, [(4,)]),
        ("Embedding", {"input_dim": 9, "output_dim": 3}, [(2, 5)], (2, 5, 3), [(9, 3)]),
        ("Softmax", {"multi_output": True}, [IMAGE], IMAGE, [(2, 63)]),
        ("LinearRegressionOutput", {}, [(3, 1)], (3, 1), [(3,)]),
        ("RNN", {"mode": "gru", "state_size": 2, "num_layers": 2}, [(5, 3, 4)], (5, 3, 2), [(84,), (2, 3, 2)]),
        ("UpSampling", {"scale": 2, "sample_type": "bilinear", "num_args": 1}, [IMAGE], (2, 4, 14, 18), [(4, 1, 4, 4)]),
        ("Reshape", {"shape": (0, -4, 2, -1, -3)}, [IMAGE], (2, 2, 2, 63), []),
        ("Reshape", {"shape": (-1, 0), "reverse": True}, [IMAGE], (56, 9), []),
        ("reshape", {"shape": "(-3L, -2L)"}, [IMAGE], (8, 7, 9), []),
        ("_npx_reshape", {"newshape": (-5, -4)}, [IMAGE], (8, 7, 9), []),
        ("sum", {}, [IMAGE], (1,), []),
        ("mean", {"axis": 1, "exclude": True}, [IMAGE], (4,), []),
        ("topk", {"k": 2}, [IMAGE], (2, 4, 7, 2), []),
        ("slice", {"begin": (None, 1), "end": (None, -1)}, [IMAGE], (2, 2, 7, 9), []),
        ("split", {"num_outputs": 4, "squeeze_axis": 1}, [IMAGE], (2, 7, 9), []),
        ("tile", {"reps": (2,)}, [IMAGE], (2, 4, 7, 18), []),
        ("dot", {"transpose_a": True}, [(3, 2), (3, 5)], (2, 5), []),
        ("batch_dot", {"transpose_b": True}, [(2, 3, 4), (2, 5, 4)], (2, 3, 5), []),
        ("gather_nd", {}, [IMAGE, (2, 5)], (5, 7, 9), []),
        ("_contrib_MultiBoxPrior", {"sizes": (0.1, 0.2), "ratios": (1, 2)}, [IMAGE], (1, 189, 4), []),
        ("ROIPooling", {"pooled_size": (2, 3), "spatial_scale": 1}, [IMAGE, (6, 5)], (6, 4, 2, 3), []),
        ("_contrib_interleaved_matmul_selfatt_qk", {"heads": 2}, [(5, 3, 12)], (6, 5, 5), []),
    ],
)
def test_results_and_implied_inputs(operator, attributes, inputs, result, implied):
    text = single(operator, attributes, inputs + [None] * len(implied))
    found = shapes(text)
    assert said(text) == []
    assert (found["y"], [found[f"v{len(inputs) + i}"] for i in range(len(implied))]) == (result, implied)


@pytest.mark.parametrize(
    ("operator", "attributes", "inputs", "words"),
    [
        ("FullyConnected", {"num_hidden": 5, "no_bias": 1}, [IMAGE, (5, 18)], "flattens to 252 features"),
        ("Convolution", {"kernel": (1, 1), "num_filter": 2, "no_bias": 1}, [IMAGE, (2, 3, 1, 1)], "expects 3"),
        ("Convolution", {"kernel": (1, 1), "num_filter": 2, "pad": 1}, [IMAGE, None, None], "but 2 are needed"),
        ("elemwise_add", {}, [(2, 3), (1, 3)], "does not broadcast; broadcast_add does"),
        ("Concat", {"num_args": 3}, [IMAGE, IMAGE], "'num_args' is 3"),
        ("Reshape", {"shape": (0, 0, 0)}, [(2, 3)], "no axis left"),
        ("SoftmaxOutput", {}, [(2, 3), (3,)], "must have shape [2] or [2, 3]"),
    ],
)
def test_misfits(operator, attributes, inputs, words):
    ((_, message),) = said(single(operator, attributes, inputs), "error")
    assert words in message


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
