import numpy as np
import onnx
import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

from opgraph.diagnostics.problems import Severity
from opgraph.errors import UnreadableError
from opgraph.formats.onnx.read.messages.reader import read_binary
from opgraph.formats.onnx.read.textual.reader import read_textual
from opgraph.graph.model import Kind, Note, Storage
from opgraph.graph.operations import Attribute
from tests.formats.onnx.read.messages.samples import PROTO, TEXTS, meaning, problems, read

ERROR, WARNING = Severity.ERROR, Severity.WARNING
DATA = PROTO.SerializeToString()


def graph_of(statements):
    return read(f'ir_version: 10 graph {{ name: "g" {statements} }}')


def only(statement):
    (node,) = graph_of(statement).main.statements
    return node


@pytest.mark.parametrize("form", TEXTS)
def test_every_form_gives_the_model_that_the_binary_does(form):
    syntax, text = TEXTS[form]
    model = read(text, syntax)
    assert problems(model) == []
    assert meaning(model) == meaning(read_binary(DATA, None))


def test_the_textual_reader_agrees():
    model = read_binary(DATA, None)
    assert meaning(model) == meaning(read_textual(model.text, None))


def test_functions_and_bodies():
    model = read(TEXTS["textproto"][1])
    (function,) = model.functions
    assert (function.qualified_name, function.imports) == ("local.Scale", {"": 20})
    assert function.parameters == {"by": None, "mode": Attribute("mode", "string", "x")}
    assert function.nodes[0].operation.attributes == (Attribute("value_float", "float", None, "by"),)
    assert [(body.slot, body.captures) for body in model.main.nodes[4].bodies] == [
        ("then_branch", True),
        ("else_branch", True),
    ]
    assert model.text[slice(*model.functions[0].landmark("opset_import"))].startswith("opset_import {")


@pytest.mark.parametrize("form", TEXTS)
def test_every_name_has_its_place(form):
    syntax, text = TEXTS[form]
    model = read(text, syntax)
    for node in (node for graph in model.graphs() for node in graph.statements):
        layout = model.layout(node)
        spans = [*layout.inputs, *layout.outputs, *filter(None, [layout.operator])]
        names = [*node.inputs, *node.outputs, *filter(None, [node.operation.name])]
        assert [text[slice(*span.moved(node.start))] for span in spans] == [f'"{name}"' for name in names]


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    "keyword", ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "INT8", "UINT16", "INT64", "UINT64", "BOOL"]
)
def test_small_tensors_keep_their_values(keyword, raw):
    number = getattr(onnx.TensorProto, keyword)
    array = np.array([1, 0, 3]).astype(onnx.helper.tensor_dtype_to_np_dtype(number))
    tensor = onnx.helper.make_tensor("w", number, [3], array, raw=raw)
    node = only(f"initializer {{ {text_format.MessageToString(tensor)} }}")
    assert (node.problems, node.declared[0].dtype) == ((), array.dtype.name)
    assert node.declared[0].values == tuple(array.astype(float))


def test_types():
    dims = 'dim { dim_param: "n" denotation: "DATA_BATCH" } dim { dim_value: -1 }'
    dims += ' dim { dim_param: "" } dim { dim_value: 0 }'
    inner = f"tensor_type {{ elem_type: 7 shape {{ {dims} }} }}"
    wrapped = f"sequence_type {{ elem_type {{ map_type {{ key_type: 8 value_type {{ {inner} }} }} }} }}"
    (declared,) = only(f'input {{ name: "x" type {{ {wrapped} }} }}').declared
    assert str(declared) == "seq(map(string, int64[n, ?, ?, 0]))"
    assert declared.roles == ("batch", None, None, None)


def test_external_data_in_a_constant():
    entries = 'external_data { key: "location" value: "w.bin" } external_data { key: "offset" value: "8" }'
    tensor = f"t {{ dims: 4 data_type: 1 data_location: EXTERNAL {entries} }}"
    node = only(
        f'node {{ output: "k" op_type: "C" domain: "ai.onnx" attribute {{ name: "value" type: TENSOR {tensor} }} }}'
    )
    assert (node.storage, node.problems, node.operation.domain) == ((Storage("w.bin", 8, None),), (), "")


def test_a_dynamo_node_leads_to_the_users_innermost_frame():
    node = onnx.helper.make_node("Relu", ["x"], ["y"])
    trace = (
        'File "/src/net.py", line 30, in forward\n    return self.block(x)\n'
        '  File "/src/block.py", line 7, in forward\n    return self.act(x)\n'
        '  File "/env/site-packages/torch/nn/modules/activation.py", line 143, in forward\n    return F.relu(input)'
    )
    scopes = "['', 'block', 'block.act', 'relu']"
    onnx.helper.set_metadata_props(node, {"pkg.torch.onnx.stack_trace": trace, "pkg.torch.onnx.name_scopes": scopes})
    node = only(f"node {{ {text_format.MessageToString(node)} }}")
    assert node.notes == (Note("Source", "return self.act(x)", "/src/block.py", 7),)
    assert node.module == ("block", "act")


def test_a_torchscript_node_does_too():
    trace = r"/env/torch/nn/functional.py(1704): relu\n/src/block.py(7): forward\n/src/net.py(30): forward\n"
    node = only(f'node {{ output: "y" op_type: "Relu" name: "/block/act/Relu" doc_string: "{trace}" }}')
    assert (node.notes, node.module) == ((Note("Source", "forward", "/src/block.py", 7),), ("block", "act"))


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        # The script that calls the exporter is no part of the model, even if all the rest is a library's.
        (
            "/e/site-packages/torch/nn/functional.py(9): relu\n/e/site-packages/zoo/bert.py(7): forward\n"
            "/e/site-packages/torch/jit/_trace.py(131): wrapper\n/src/export.py(30): <module>\n",
            ("forward", "/e/site-packages/zoo/bert.py", 7),
        ),
        (
            "/e/site-packages/zoo/bert.py(7): attend\n/home/torch/net.py(3): forward\n",
            ("forward", "/home/torch/net.py", 3),
        ),
        (
            "C:\\e\\site-packages\\torch\\nn\\functional.py(9): relu\n<ipython-input-4-ab>(5): forward\n",
            ("forward", "<ipython-input-4-ab>", 5),
        ),
        (
            '  File "/src/net.py", line 16\n@torch.jit.script\ndef f(x):\n    return x.relu()\n       ~~~~ <--- HERE\n',
            ("return x.relu()", "/src/net.py", 16),
        ),
    ],
)
def test_the_frame_that_a_user_can_mend_is_chosen(trace, expected):
    node = onnx.helper.make_node("Relu", ["x"], ["y"], doc_string=trace)
    assert only(f"node {{ {text_format.MessageToString(node)} }}").source == Note("Source", *expected)


def weight(fields):
    return f'initializer {{ name: "w" {fields} }}'


def attribute(fields):
    return f'node {{ output: "y" op_type: "Elu" attribute {{ {fields} }} }}'


def sparse(indices):
    values = 'values { name: "w" dims: 2 data_type: 1 float_data: [1, 2] }'
    return f"sparse_initializer {{ dims: 4 {values} indices {{ dims: 2 data_type: 7 int64_data: {indices} }} }}"


@pytest.mark.parametrize(
    ("statement", "severity", "words"),
    [
        (weight('dims: 2 data_type: 1 raw_data: ""'), ERROR, "has no data, though float32[2] has 2 elements"),
        (
            weight("dims: 2 data_type: 1 float_data: [1, 2, 3]"),
            ERROR,
            "3 values in 'float_data', but float32[2] needs 2",
        ),
        (weight('dims: 3 data_type: 22 raw_data: "a"'), ERROR, "1 byte in 'raw_data', but int4[3] needs 2"),
        (weight("data_type: 1 int64_data: 1"), ERROR, "belongs in 'float_data'"),
        (weight('data_type: 1 float_data: 1 raw_data: "aaaa"'), WARNING, "more than one field"),
        (weight("float_data: 1"), ERROR, "no element type"),
        (weight("dims: -1 data_type: 1"), ERROR, "negative size"),
        (weight("data_type: 1 data_location: EXTERNAL"), ERROR, "no location"),
        ("initializer { data_type: 1 float_data: 1 }", WARNING, "no 'name'"),
        ('input { name: "x" type { tensor_type { elem_type: 99 } } }', ERROR, "99, which is no element type"),
        ('node { output: "y" }', ERROR, "no 'op_type'"),
        (attribute('name: "alpha" f: 1'), ERROR, "add 'type: FLOAT'"),
        (attribute('name: "alpha" type: FLOAT i: 1'), ERROR, "belongs in 'f', not in 'i'"),
        (attribute('name: "alpha" type: FLOAT f: 1 i: 1'), ERROR, "more than one value"),
        (attribute('name: "alpha" type: FLOAT f: 1 ref_attr_name: "a"'), WARNING, "both a value and"),
        (sparse([1, 4]), ERROR, "outside its dims [4]"),
        (sparse([2, 1]), WARNING, "ascending"),
    ],
)
def test_rules_of_one_statement(statement, severity, words):
    ((problem, _),) = problems(graph_of(statement))
    assert (problem.code, problem.severity) == ("invalid-field", severity)
    assert words in problem.message


def test_a_number_left_out_of_an_attribute_is_zero():
    assert only(attribute('name: "alpha" type: FLOAT')).operation.attributes == (Attribute("alpha", "float", 0.0),)


def test_stripped_weights_share_a_group_and_matter_only_if_used():
    first, second = (problem for problem, _ in problems(graph_of(weight("data_type: 1") + weight("data_type: 7"))))
    assert first.group == second.group != ""
    assert first.only_if_used


def test_a_truncated_binary_is_refused_with_the_reason():
    with pytest.raises(UnreadableError, match=r"cut short: it lacks at least \d+ bytes.*graph\.node\[2\]"):
        read_binary(DATA[: DATA.index(b"Reshape")], None)


@settings(max_examples=300)
@given(st.integers(0, len(DATA) - 1), st.integers(0, 4), st.binary(max_size=4))
def test_a_damaged_binary_gives_a_listing_or_a_refusal(start, length, replacement):
    try:
        model = read_binary(DATA[:start] + replacement + DATA[start + length :], None)
    except UnreadableError as error:
        assert "ONNX model" in str(error)
    else:
        assert all(node.span.end <= len(model.text) for node in model.main.statements if node.kind is Kind.NODE)


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ('"name": "again"', "only once"),
        ('"input": "x"', "Expected '['"),
        ('"domain": ["a"]', "not a list"),
        ('"attribute": [{"name": "a", "type": "INT", "i": "x"}]', "an integer"),
        ('"inputs": ["x"]', "Did you mean 'input'"),
    ],
)
def test_the_json_fast_path_hides_no_fault(member, words):
    node = '{"output": ["y"], "name": "n", "opType": "Relu"%s}'
    first, second = node % f", {member}", node % ""
    text = f'{{"irVersion": 10, "graph": {{"node": [{first}, {second}]}}}}'
    (problem, span), *_ = problems(read(text, "json"))
    assert words in problem.message
    assert text.index(member) <= span.start < text.index(member) + len(member)


def test_a_number_may_have_a_plus_sign():
    assert only(attribute('name: "alpha" type: FLOAT f: +1.5')).operation.attributes[0].value == 1.5
