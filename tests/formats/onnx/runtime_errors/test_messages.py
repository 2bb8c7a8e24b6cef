"""Each runtime's wordings, on one model. The texts follow real errors, with the names of this model."""

import pytest

from opgraph.ide.explain import explain
from opgraph.text.document import TextDocument
from tests.support import analyse, findings, onnx_text

MODEL = onnx_text("""
    net (float[N, C, H, W] image, int64[N, S] ids, bool flag) => (float[?, ?] y)
    <float[2, 3, 1, 1] w = {1, 2, 3, 4, 5, 6}, float[2, 2] m = {1, 2, 3, 4}, float[2] b = {1, 2},
     int64[2] rows = {-1, 2}, float[3, 2] words = {1, 2, 3, 4, 5, 6}, float[1, 2] kinds = {1, 2}>
    {
      ["/stem/Conv"] c = Conv (image, w)
      ["/stem/Relu"] r = Relu (c)
      ["/Reshape"] flat = Reshape (r, rows)
      ["/fc/MatMul"] p = MatMul (flat, m)
      ["/fc/Add"] q = Add (p, b)
      word = Gather (words, ids)
      kind = Gather (kinds, ids)
      [block] o = local.Block (q, word)
      ["/If"] y = If (flag) <
        then_branch = yes () => (float[?, ?] t) { ["/then/Mul"] t = Mul (q, b) },
        else_branch = no () => (float[?, ?] e) { ["/else/Neg"] e = Neg (q) }>
    }
    <domain: "local", opset_import: ["" : 20]>
    Block (left, right) => (difference) { [sub] difference = Sub (left, right) }
""")
IMAGE, CONV, RELU, RESHAPE, MATMUL, ADD, WORD, KIND, CALL, MUL, SUB = 2, 6, 7, 8, 9, 10, 11, 12, 13, 15, 19


def running(operator, name, status="failed"):
    return f"Non-zero status code returned while running {operator} node. Name:'{name}' Status Message: {status}"


def answers(message, model=MODEL):
    analysis, document = analyse(model), TextDocument(model)
    return [
        (each.certainty, [document.line_of(suspect.span.start) + 1 for suspect in each.suspects])
        for each in explain(analysis, findings(analysis), message)
    ]


CERTAIN = [
    (running("Reshape", "/Reshape"), RESHAPE),
    (running("If", "/If", running("Mul", "/then/Mul")), MUL),
    (f"\x1b[1;31m[E:onnxruntime:, x.cc:6] {running('Add', '/fc/Add')}\r\n\x1b[m\r\n{running('Add', '/fc/Add')}", ADD),
    (running("Add", "/fc/Add").replace("'", "\\'"), ADD),
    (running("Add", "/fc/Add").replace("'", "\u2019"), ADD),
    ("Node (/If) Op (If) [TypeError] Graph attribute inferencing failed: Node (/then/Mul) Op (Mul) [A]", MUL),
    ("Could not find an implementation for Conv(11) node with name '/stem/Conv'", CONV),
    ('In Node, ("", Gather, "", -1) : ("kinds": tensor(float),"ids": tensor(int64),) -> ("kind",) , Error', KIND),
    (
        "Optype (Add) bound to different types (tensor(float) and tensor(int64) in node (/fc/Add).",
        ADD,
    ),
    ("Got invalid dimensions for input: image for the following indices\n index: 1 Got: 5 Expected: 4", IMAGE),
    ("Unexpected input data type. Actual: (tensor(int32)) , expected: (tensor(int64))", IMAGE),
    ("Fatal error: local:Block(-1) is not a registered function/op", CALL),
    ('[E] [TRT] ModelImporter.cpp:773: While parsing node number 6 [Gather -> "kind"]:', KIND),
    ("In node 3 with name: /fc/MatMul and operator: MatMul (parseNode): INVALID_NODE: Invalid Node", MATMUL),
    ("[E] Error Code 4: Miscellaneous (IShuffleLayer /Reshape: reshape changes volume)", RESHAPE),
    ("[TensorRT] ERROR: image: dynamic input is missing dimensions in profile 0.", IMAGE),
    ("[V] [TRT] {ForeignNode[c...q]} profiled\n[E] [TRT] [6] Invalid Node - /stem/Relu\n", RELU),
    ("IShuffleLayer (Unnamed Layer* 9) [Shuffle]: reshaping failed for tensor: r reshape would change", RESHAPE),
    ("While validating ONNX node '<Node(Reshape): flat>': Check 'equal' failed", RESHAPE),
    ("Node y of type If\n[CPU] Multiply node with name 't' Check 'input_shape[j] == 1' failed", MUL),
    ("-- No conversion rule found for operations: local.Block", CALL),
    ("OPENCV/DNN: [Convolution]:(onnx_node!/stem/Conv): getMemoryShapes() throws exception.", CONV),
    ("> Node [Gather@ai.onnx]:(onnx_node_output_0!word) parse error: ", WORD),
]
LIKELY = [
    (running("Conv", "r_nchwc"), CONV),
    (running("QLinearConv", "/stem/Conv_token_4_quant"), CONV),
    (running("QLinearConv", "_token_2"), CONV),
    (running("FusedGemm", "fused /fc/MatMul/MatMulAddFusion"), MATMUL),
    (running("FusedGemm", "fused gemm"), MATMUL),
    (running("FusedMatMul", "/fc/MatMul/MatmulTransposeFusion//MatMulScaleFusion/"), MATMUL),
    (running("Sub", "_inlfunc_Block_token_0_sub"), SUB),
    (running("Mul", "_if_then_branch_Mul"), MUL),
    (running("Gather", "", "idx=5 must be within the inclusive range [-3,2]"), WORD),
    (running("Gather", "", "idx=5 must be within the inclusive range [-1,0]"), KIND),
    ("Required inputs (['images']) are missing", IMAGE),
    ("While parsing node number 2 [Reshape]:", RESHAPE),
    ("[CPU] FullyConnected node with name '/fc/Add' could not create a primitive descriptor", MATMUL),
    ("[CPU] Convolution node with name '/stem/Conv/WithoutBiases' Check 'IC' failed", CONV),
    ("Port for tensor name imag was not found.", IMAGE),
    ("error: (-2:Unspecified error) in function 'virtual bool cv::dnn::GemmLayerImpl::getMemoryShapes(", MATMUL),
    ("some other runtime gave up at /fc/MatMul.", MATMUL),
]
UNKNOWN = [
    (running("Gather", ""), [WORD, KIND]),
    (running("Conv", "/other/Conv"), [CONV]),
    (running("Softmax", "/stem/Conv"), [CONV]),
    (running("Reshape", "Reshape_token_13"), [RESHAPE]),
    ('While parsing node number 2 [Reshape -> "other"]:\nIn node 2 (parseGraph): INVALID_NODE', [RESHAPE]),
    (
        "Could not find any implementation for node {ForeignNode[/stem/Relu.../fc/MatMul + /fc/Add]}.)",
        [RELU, MATMUL, ADD],
    ),
    ("Could not find any implementation for node /stem/Conv + PWN(/stem/Relu).)", [CONV, RELU]),
    ("Invalid input name: temperature", []),
    ("Unsupported model IR version: 10, max supported IR version: 9", []),
    ("Segmentation fault in a block with a flag", []),
]


@pytest.mark.parametrize(("message", "line"), CERTAIN)
def test_a_message_that_leaves_no_doubt(message, line):
    assert answers(message) == [("certain", [line])]


@pytest.mark.parametrize(("message", "line"), LIKELY)
def test_a_changed_name_is_only_likely(message, line):
    assert answers(message) == [("likely", [line])]


@pytest.mark.parametrize(("message", "lines"), UNKNOWN)
def test_it_says_when_it_cannot_tell(message, lines):
    assert answers(message) == [("unknown", lines)]


def test_each_error_of_a_log_is_answered():
    log = "\n".join([running("Relu", "/stem/Relu"), running("Add", "/fc/Add"), running("Relu", "/stem/Relu")])
    assert answers(log) == [("certain", [RELU]), ("certain", [ADD])]


def test_a_chain_that_openvino_fused_fails_where_it_broadcasts():
    model = onnx_text("g (float[N] x, float[M] z) => (float[?] y) {\n h = Relu (x)\n y = Add (h, z) }")
    assert answers("[CPU] Relu node with name 'h' Check failed:\nEltwise shape infer input", model) == [("likely", [4])]


def test_a_fault_of_our_own_finding_chooses_among_unnamed_nodes():
    model = onnx_text("g (float[2] x, float[3] z) => (float[?] y) {\n h = Add (x, x)\n y = Add (h, z) }")
    assert answers("Node () Op (Add) [ShapeInferenceError] Incompatible dimensions", model) == [("likely", [4])]


TWINS = onnx_text("""
    g (float[N, C, H, W] x, float[4, 3, 1, 1] k, float[4, 4, 1, 1] l, float[N, 4, P, Q] skip, float[N, K] v,
       float[8, 6] a, float[8, 8] b, int64[N] ids, float[T, N, F] steps, float[1, 2, 3] w, float[1, 2, 2] r) => (y)
    <int64 zero = {0}>
    {
      c = Conv (x, k)
      d = Conv (c, l)
      same = Add (c, c)
      other = Add (d, skip)
      g = Gemm <transB = 1> (v, a)
      h = MatMul (g, b)
      size = Gather (b, zero)
      row = Gather (b, ids)
      y = RNN <hidden_size = 2> (steps, w, r)
    }
""")


@pytest.mark.parametrize(
    ("message", "result"),
    [
        (running("Conv", "", "Input channels C is not equal to kernel channels * group. C: 5 kernel channels: 3"), "c"),
        ("layers/conv2_layer.cpp:807: error: (-5:Bad argument) residual added after convolution must have", "other"),
        ("> DNN/Gemm: Invalid dimension of dim K, where\n> 'K_a' is 7\n> must be equal to\n> 'K_b' is 6", "g"),
        ("/dnn/src/layers/gather2_layer.cpp:87: error: (-211) some of indices are outside of range", "row"),
        ("/dnn/src/layers/recurrent2_layers.cpp:208: error: (-215:Assertion failed) total(inp0, 2)", "y"),
        ("[CPU] Reorder node with name 'steps_abc_bac_RNNSequence_2258' Check 'isCompatible(dims)' failed", "y"),
    ],
)
def test_the_kind_of_failure_chooses_among_unnamed_nodes(message, result):
    ((certainty, (line,)),) = answers(message, TWINS)
    assert (certainty, TWINS.splitlines()[line - 1].split()[0]) == ("likely", result)


def test_openvino_names_the_node_inside_a_fused_one():
    message = "[CPU] Subgraph node with name 'y' Shape inference of /fc/Add failed: Check 'broadcast_merge_into'"
    assert answers(message) == [("certain", [ADD])]
