import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from opgraph.comparison import text
from tests.comparison.support import compared, compared_protos, messages
from tests.support import onnx_text

WEIGHT = np.arange(1000, dtype=np.float32).reshape(10, 100)


def model(body="y = MatMul (x, w)", **weights):
    proto = onnx.parser.parse_model(onnx_text(f"g (float[N, 10] x) => (y) {{ {body} }}"))
    proto.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return proto


def with_element(value, array=WEIGHT):
    changed = array.copy()
    changed.flat[-1] = value
    return changed


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (WEIGHT, with_element(999.5), ["weight differs in 1 of 1,000 elements, by up to 0.5"]),
        (WEIGHT, with_element(np.nan), ["weight differs in 1 of 1,000 elements, some to or from NaN or infinity"]),
        (with_element(np.nan), with_element(-np.nan), []),
        (with_element(np.nan, WEIGHT[:, :1]), with_element(np.nan, WEIGHT[:, :1]), []),
        (WEIGHT, WEIGHT.astype(np.float16), ["weight float32[10, 100] became float16[10, 100], by up to 0"]),
        (WEIGHT, WEIGHT.astype(np.int8), ["weight float32[10, 100] became int8[10, 100]"]),
        (WEIGHT, WEIGHT.reshape(100, 10), ["weight float32[10, 100] became float32[100, 10]"]),
        (
            np.full(200, 2**60),
            with_element(2**60 + 1, np.full(200, 2**60)),
            ["weight differs in 1 of 200 elements, by up to 1"],
        ),
        (np.array(1, np.float32), np.array(2, np.float32), ["Size's constant 1.0 became 2.0"]),
        (np.array([1, 2]), np.array([1, 2], np.int32), ["Size's constant int64[2] became int32[2]"]),
    ],
)
def test_values_are_compared(tmp_path, old, new, expected):
    comparison = compared_protos(tmp_path, model("y = Size (w)", w=old), model("y = Size (w)", w=new))
    assert (messages(comparison), comparison.uncompared) == (expected, [])


def test_where_a_value_is_stored_is_no_change(tmp_path):
    shared = model("h = Add (x, w) y = Add (h, w)", w=WEIGHT)
    apart = model("h = Add (x, a) y = Add (h, b)", a=WEIGHT)
    apart.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["b"], value=numpy_helper.from_array(WEIGHT)))
    onnx.save(shared, tmp_path / "shared.onnx", save_as_external_data=True, location="data", size_threshold=0)
    onnx.save(apart, tmp_path / "apart.onnx")
    comparison = compared(tmp_path / "shared.onnx", tmp_path / "apart.onnx")
    assert text.headline(comparison) == "No change."


def test_one_reader_of_a_shared_weight_gets_its_own(tmp_path):
    old = model("h = Add (x, w) y = Mul (h, w)", w=WEIGHT)
    new = model("h = Add (x, w) y = Mul (h, v)", w=WEIGHT, v=WEIGHT + 1)
    assert messages(compared_protos(tmp_path, old, new)) == [
        "Mul: input 1 was 'w' and is now 'v'",
        "weight float32[10, 100] added",
    ]


@pytest.mark.parametrize("suffix", [".textproto", ".json", ".onnxtxt"])
def test_one_syntax_against_another(tmp_path, suffix):
    body = "h = LeakyRelu <alpha = 0.3> (x) y = MatMul (h, w)"
    onnx.save(model(body, w=WEIGHT), tmp_path / "old.onnx")
    onnx.save(model(body, w=WEIGHT), tmp_path / f"same{suffix}")
    onnx.save(model(body, w=with_element(997)), tmp_path / f"other{suffix}")
    assert text.headline(compared(tmp_path / "old.onnx", tmp_path / f"same{suffix}")) == "No change."
    (change,) = compared(tmp_path / "old.onnx", tmp_path / f"other{suffix}").changes
    assert change.largest_difference == 2


def test_absent_data_is_said_to_be_uncompared(tmp_path):
    onnx.save(model(w=WEIGHT), tmp_path / "whole.onnx")
    onnx.save(model(w=WEIGHT), tmp_path / "bare.onnx", save_as_external_data=True, location="data")
    (tmp_path / "data").unlink()
    assert list(text.lines(compared(tmp_path / "whole.onnx", tmp_path / "bare.onnx"))) == [
        "No change was found, but 1 weight could not be compared.",
        "",
        "Not compared",
        "  The weight 'w': the data file 'data' is not beside the model",
    ]


@pytest.mark.parametrize("constant", ['value = string[1] {"a"}', "value = float[300] ..."])
def test_elements_that_cannot_be_read_are_said_to_be_uncompared(constant):
    source = onnx_text(f"g () => (y) {{ y = Constant <{constant}> () }}")
    assert [each.subject for each in compared(source, source).uncompared] == ["weight"]


def test_a_removed_layer_is_told_by_the_weights_of_the_others(tmp_path):
    def stack(layers):
        names = ["x", *(f"h{layer}" for layer in layers[:-1]), "y"]
        body = " ".join(f"{names[i + 1]} = Mul ({names[i]}, w{layer})" for i, layer in enumerate(layers))
        return model(body, **{f"w{layer}": np.full(10, layer, np.float32) for layer in layers})

    comparison = compared_protos(tmp_path, stack([0, 1, 2, 3, 4]), stack([0, 2, 3, 4]))
    assert [comparison.old.id_of(change.old[0]) for change in comparison.changes] == ["h1", "w1"]


def test_quantisation_opens_the_report(tmp_path):
    body = """
        q, scale, zero = DynamicQuantizeLinear (x)  product = MatMulInteger (q, packed, zero)
        wide = Cast <to = 1> (product)  h = Mul (wide, scale)  y = Tanh (h)
    """
    old, new = model("h = MatMul (x, w) y = Relu (h)", w=WEIGHT), model(body, packed=WEIGHT.astype(np.int8))
    assert text.headline(compared_protos(tmp_path, old, new)) == (
        "Inputs and outputs unchanged; 1 MatMul quantised; 1 node changed."
    )


def test_weights_are_streamed(tmp_path):
    size = 64 * 2**20
    for name, last in (("old", b"\0\0\0\0"), ("new", np.float32(3).tobytes())):
        with (tmp_path / f"{name}.data").open("wb") as file:
            file.seek(size - 4)
            file.write(last)
        weight = f'<float[{size // 4}] w = ["location": "{name}.data"]>'
        (tmp_path / f"{name}.onnxtxt").write_text(onnx_text(f"g () => (y) {weight} {{ y = Size (w) }}"))
    tracemalloc.start()
    (change,) = compared(tmp_path / "old.onnxtxt", tmp_path / "new.onnxtxt").changes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert change.largest_difference == 3
    assert peak < size / 2
