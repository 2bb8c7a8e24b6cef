from opgraph.ide.hover import hover_at
from opgraph.ide.markup import as_plain_text
from opgraph.inference.overrides import Overrides
from tests.support import analyse, onnx_text

MODEL = onnx_text("""
    g (float[2, 2] x) => (float y) { a = local.F (x)  y = Det (a) }
    <domain: "local", opset_import: ["" : 20]> F (a) => (b) { b = Exp (a) }
""")


def hover(word, *targets):
    analysis = analyse(MODEL, Overrides(targets=targets))
    return as_plain_text(hover_at(analysis, MODEL.index(word)).blocks)


def test_each_chosen_target_tells_what_it_takes():
    shown = hover("Exp", "tensorrt@10.15", "opencv@5.1")
    assert "tensorrt 10.15 takes:\n\n- opsets 9 to 24: float32, float16, bfloat16\n" in shown
    assert "opencv 5.1 takes:\n\n- every opset: T: bfloat16, float16, float32, float64\n" in shown
    assert "tensorrt 10.15 does not have this operator." in hover("Det", "tensorrt@10.15")


def test_a_call_and_a_model_without_targets_get_nothing():
    assert "tensorrt" not in hover("local.F", "tensorrt")
    assert "takes:" not in hover("Exp")
