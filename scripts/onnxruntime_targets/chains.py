"""Short runs of nodes that onnxruntime's optimiser may fuse or remove, in each type that they allow."""

import onnx

from scripts.onnxruntime_targets.samples import Sample, ones

_WEIGHTS = """
    double zero = {0}, double one = {1}, double two = {2}, double six = {6},
    double half = {0.5}, double root = {1.4142135}, double tiny = {0.00001},
    double[4] row = {1, 2, 3, 4}, double[4,4] square = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1},
    int64[2] same = {4, 4}
"""
# Each takes $x of shape [4, 4] to $y of that shape.
_LINKS = (
    "$a = Sigmoid ($x) $y = Mul ($x, $a)",
    "$a = Mul ($x, two) $b = Sigmoid ($a) $y = Mul ($x, $b)",
    "$a = Div ($x, root) $b = Erf ($a) $c = Add ($b, one) $d = Mul ($x, $c) $y = Mul ($d, half)",
    "$a = Transpose ($x) $y = MatMul ($a, x)",
    "$a = MatMul ($x, x) $y = Div ($a, two)",
    "$a = Mul ($x, two) $y = MatMul ($a, x)",
    "$a = MatMul ($x, square) $y = Add ($a, row)",
    "$a = Relu ($x) $y = Clip ($a, zero, six)",
    "$a = Div (one, $x) $y = Mul ($a, x)",
    "$a = Less ($x, x) $b = Not ($a) $y = Where ($b, $x, x)",
    "$a = ReduceMean <axes = [-1]> ($x) $b = Sub ($x, $a) $c = Pow ($b, two) $d = ReduceMean <axes = [-1]> ($c)"
    " $e = Add ($d, tiny) $f = Sqrt ($e) $g = Div ($b, $f) $h = Mul ($g, row) $y = Add ($h, row)",
    *(
        f"$y = {name} ($x)"
        for name in ("Relu", "Tanh", "Sigmoid", "Identity", "Dropout", "Softmax", "Transpose", "Abs")
    ),
    *(f"$y = {name} ($x, {other})" for name in ("Add", "Sub", "Mul", "Div") for other in ("zero", "one", "two", "x")),
    *(f"$y = {name} ($x, same)" for name in ("Reshape", "Expand")),
    *(f"$y = {name} ($x, {other})" for name in ("MatMul", "Gemm") for other in ("square", "x")),
)
_FLOATS = ("float", "double", "double", "double", "float16", "bfloat16")
_INTEGERS = ("int32", "int64", "int8", "uint8", "int16", "uint32")


def chain(random):
    keyword = random.choice(_FLOATS * 2 + _INTEGERS)
    links, operand = [], "x"
    for index in range(random.randint(1, 3)):
        links.append(random.choice(_LINKS).replace("$x", operand).replace("$", f"v{index}"))
        operand = f"v{index}y"
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : {random.choice([13, 14, 17, 18, 19])}]>
        g ({keyword}[4,4] x) => ({keyword}[4,4] {operand}) <{_WEIGHTS}> {{ {" ".join(links)} }}
        """)
    graph = model.graph
    values = {"x": ones(graph.input[0].type)}
    used = {name for node in graph.node for name in node.input}
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer if each.name in used}
    del graph.initializer[:]
    for name, array in arrays.items():
        stored = array.astype(values["x"].dtype) if array.dtype.kind == "f" else array
        graph.initializer.append(onnx.numpy_helper.from_array(stored, name))
    return Sample(model, values)
