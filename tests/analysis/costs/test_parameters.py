"""Parameters, and the modules that costs are put down to."""

import pytest

from opgraph.analysis.costs.breakdown import by_module, folded
from opgraph.analysis.costs.totals import costs_of
from tests.analysis.costs.test_multiply_adds import HEADER
from tests.support import analyse


def stored(type_, name, offset=0):
    return f'{type_} "{name}" = ["location": "m.data", "offset": "{offset}"]'


def model(weights, body, functions=""):
    return analyse(f"{HEADER}g (float[n, 32] x) => (y) <{', '.join(weights)}> {{\n{body}\n}}\n{functions}")


W = stored("float[32, 32]", "w")
PACKED = "com.microsoft.MatMulNBits <K = 32, N = 6, block_size = 16>"
FUNCTION = '<domain: "local", opset_import: ["" : 23, "com.microsoft" : 1]> '


@pytest.mark.parametrize(
    ("weights", "body", "parameters", "size"),
    [
        ([W], "h = MatMul (x, w) y = MatMul (h, w)", 1024, 4096),
        ([W, stored("float[32, 32]", "tied")], "h = MatMul (x, w) y = MatMul (h, tied)", 1024, 4096),
        ([W, stored("float[32, 32]", "v", 4096)], "h = MatMul (x, w) y = MatMul (h, v)", 2048, 8192),
        (["int64[2] t = {-1, 4}", "float half = {0.5}"], "h = Reshape (x, t) y = Mul (h, half)", 0, 20),
        ([], "c = Constant <value = float[2, 1] {1, 2}> () y = Mul (x, c)", 2, 8),
        ([stored("int4[32, 6]", "q"), "float f = {1}"], "w = DequantizeLinear (q, f) y = MatMul (x, w)", 192, 100),
        ([stored("int32[32]", "q"), "float f = {1}"], "b = DequantizeLinear (q, f) y = Add (x, b)", 32, 132),
        ([stored("uint8[6, 2, 8]", "q"), stored("float[12]", "f", 96)], f"y = {PACKED} (x, q, f)", 192 + 12, 144),
        (["float[2] scales = {1, 2}"], 'y = Resize (x, "", scales)', 0, 8),
    ],
)
def test_what_counts_as_a_parameter(weights, body, parameters, size):
    assert costs_of(model(weights, body))[:2] == (parameters, size)


def test_a_weight_is_followed_into_a_function():
    weights = [stored("uint8[6, 2, 8]", "q"), stored("float[12]", "f", 96)]
    function = f'{FUNCTION} F (a, b, c) => (d) {{ ["/proj/P"] d = {PACKED} (a, b, c) }}'
    (cost,) = by_module(model(weights, '["/head/F"] y = local.F (x, q, f)', function), 9)
    assert (cost.module, cost.parameters, str(cost.macs)) == (
        ("head", "proj"),
        204,
        str(costs_of(model(weights, f"y = {PACKED} (x, q, f)")).macs),
    )


def layers(label):
    names = [f"net.layers.{number}.{part}.weight" for number in range(3) for part in ("up", "down")]
    weights = [stored("float[32, 32]", name, 4096 * position) for position, name in enumerate(names)]
    lines, previous = [], "x"
    for number in range(3):
        path, weight = f"/net/layers.{number}", f"net.layers.{number}"
        lines += [
            f'{label(f"{path}/up/M")} a{number} = MatMul ({previous}, "{weight}.up.weight")',
            f"{label(f'{path}/M')} b{number} = MatMul (a{number}, shared)",
            f'{label(f"{path}/down/M")} c{number} = MatMul (b{number}, "{weight}.down.weight")',
        ]
        previous = f"c{number}"
    return model([*weights, stored("float[32, 32]", "shared", 99_999)], "\n".join([*lines, "y = Relu (c2)"]))


@pytest.mark.parametrize("label", [lambda path: f'["{path}"]', lambda path: ""], ids=["by node", "by weight"])
def test_repeated_layers_fold_and_a_shared_weight_goes_to_the_module_around_them(label):
    groups = folded(by_module(layers(label), 2))
    assert [(["/".join(cost.module) for cost in group], group[0].parameters) for group in groups] == [
        (["net"], 1024),
        (["net/layers.0", "net/layers.1", "net/layers.2"], 2048),
    ]


@pytest.mark.parametrize("depth", range(5))
def test_the_modules_add_up_to_the_whole(depth):
    analysis = layers(lambda path: f'["{path}"]')
    assert sum(cost.parameters for cost in by_module(analysis, depth)) == 7 * 1024
