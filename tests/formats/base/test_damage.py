"""A model whose beginning is damaged gets a finding, whatever its name. A file that only holds a model gets none."""

import io
import json
import pickle
import tarfile
import zipfile

import onnx
import pytest
from click.testing import CliRunner
from google.protobuf import json_format, text_format

from opgraph.checks.report import report
from opgraph.cli.main import app
from opgraph.errors import UnreadableError
from opgraph.formats.mxnet.dump import dump_nodes
from opgraph.syntax.wire import delimited_header
from opgraph.workspace import loading
from tests.formats.cntk.builder import crosswise
from tests.formats.tensorflow.binaries import serialised
from tests.support import EXAMPLES, analyse, marks


def example(name):
    """An example without its opening comments."""
    lines = (EXAMPLES / name).read_text(encoding="utf-8").lstrip().splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("#")).lstrip()


ONNX = onnx.parser.parse_model(example("residual.onnxtxt"))
GRAPH = example("classifier.pbtxt")
META_GRAPH = f'meta_info_def {{\n  stripped_op_list {{ op {{ name: "Relu" }} }}\n}}\ngraph_def {{\n{GRAPH}}}\n'
SAVED_MODEL = f"saved_model_schema_version: 1\nmeta_graphs {{\n{META_GRAPH}}}\n"
TEXTS = {
    "onnx text": example("residual.onnxtxt"),
    "onnx textproto": text_format.MessageToString(ONNX),
    "onnx json": json_format.MessageToJson(ONNX),
    "graph": GRAPH,
    "minified graph": " ".join(GRAPH.split()),
    "meta graph": META_GRAPH,
    "saved model": SAVED_MODEL,
    "mxnet json": example("digits-symbol.json"),
    "mxnet dump": dump_nodes(analyse(example("digits-symbol.json"))),
}
BINARIES = {
    "onnx": ONNX.SerializeToString(),
    "graph": serialised(GRAPH),
    "meta graph": serialised(META_GRAPH, "MetaGraphDef"),
    "saved model": serialised(SAVED_MODEL, "SavedModel"),
    "cntk": crosswise(),
}


@pytest.fixture
def verdict(tmp_path):
    def judge(content):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            findings = report(loading.analyse(loading.read_file(path))).findings
        except loading.NotAModelError:
            return "passed over"
        except UnreadableError:
            return "faulty"
        return "faulty" if any(each.severity == "error" for each in findings) else "sound"

    return judge


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_with_a_slip_at_its_beginning(verdict, name):
    text = TEXTS[name]
    damaged = [text[1:], text[4:], "}" + text, '"' + text, "oops\n" + text, "<<<<<<< HEAD\n" + text]
    if "{" in text:
        damaged.append(text.replace("{", "", 1))
    assert verdict(text) == "sound"
    assert list(map(verdict, damaged)) == ["faulty"] * len(damaged)


def test_a_theano_dump_that_lost_its_first_line(verdict):
    assert verdict(example("rnn_step.dprint.txt").partition("\n")[2]) == "faulty"


@pytest.mark.parametrize("name", [name for name in TEXTS if name != "mxnet json"])
def test_carriage_returns_end_comments(verdict, name):
    text = "// A note.\n" if name == "onnx json" else "# A note.\n"
    text += TEXTS[name]
    assert verdict(text.replace("\n", "\r")) == "sound"
    for faulty in (text.replace("Relu", "Rel", 2).replace("Activation", "Act"), text.rstrip()[:-1]):
        assert marks(analyse(faulty.replace("\n", "\r"))) == marks(analyse(faulty))


def test_carriage_returns_end_what_a_comment_silences():
    text = '<ir_version: 10, opset_import: ["" : 20]>\rg (float x) => (float y) {\r'
    text += "a = Typo (x) # opgraph: ignore[unknown-op]\ry = Slip (a)\r}"
    assert marks(analyse(text)) == [("unknown-op", 4)]


@pytest.mark.parametrize(
    "content",
    [
        "<ir_",
        "# A note.\n<\n  opset_",
        '{"irVersion": "8", "opsetImport": [{"version": "18"}]}',
        "ir_version: 8 opset_import { version: 18 }",
        onnx.ModelProto(ir_version=8, producer_name="pytorch").SerializeToString(),
        "saved_model_schema_version: 1",
        'meta_info_def { stripped_op_list { op { name: "Relu" } } }',
    ],
)
def test_a_model_without_a_graph(verdict, content):
    assert verdict(content) == "faulty"


@pytest.mark.parametrize("name", BINARIES)
@pytest.mark.parametrize(
    "field",
    [b"\xf8\x06\x01", delimited_header(99, 300) + b"a" * 300, b"\xfd\x06abcd", b"\xfb\x06\x08\x01\xfc\x06"],
    ids=["number", "string", "float", "group"],
)
def test_a_binary_may_begin_with_an_unknown_field(verdict, name, field):
    assert verdict(field + BINARIES[name]) == "sound"


@pytest.mark.parametrize("name", BINARIES)
def test_a_binary_with_damage_in_its_first_bytes(verdict, name):
    data = BINARIES[name]
    damaged = [data[1:], b"\0" + data[1:], b"\0\0" + data[2:], b"\x07" + data]
    assert list(map(verdict, damaged)) == ["faulty"] * 4


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_that_is_quoted(verdict, name):
    text = TEXTS[name]
    holders = [
        f'MODEL = """\n{text}"""\n',
        f"```\n{text}\n```\n",
        f'void test() {{\n  parse(R"(\n{text})");\n}}\n',
        f"The exporter wrote this model\n{text}",
        json.dumps({"name": "case", "model": text}),
        f"case {{\n  model: {json.dumps(text)}\n}}\n",
        f'{{"model": {text}}}' if "json" in name else "case { model {\n  " + text.replace("\n", "\n  ") + "} }",
    ]
    if name in ("onnx text", "mxnet dump"):
        del holders[-1]
    assert list(map(verdict, holders)) == ["passed over"] * len(holders)


@pytest.mark.parametrize("name", ["onnx", "graph", "saved model", "cntk"])
def test_a_binary_that_is_held(verdict, name):
    data, zipped, tarred = BINARIES[name], io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("m", data)
    with tarfile.open(fileobj=tarred, mode="w") as archive:
        member = tarfile.TarInfo("m")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    holders = [zipped.getvalue(), tarred.getvalue(), pickle.dumps(data), delimited_header(9, len(data)) + data]
    assert list(map(verdict, holders)) == ["passed over"] * len(holders)


def test_a_long_program_that_quotes_a_graph_far_down(verdict):
    assert verdict("import os\n" * 50 + f'GRAPH = """\n{GRAPH}"""\n' + "run()\n" * 10_000) == "passed over"


def test_a_message_that_names_a_model_file(verdict):
    assert verdict(b"\x08\x01" + delimited_header(2, 10) + b"model.onnx") == "passed over"


def test_the_command_marks_damaged_models_in_a_folder(tmp_path):
    (tmp_path / "graph.pbtxt").write_text(GRAPH.replace("{", "", 1))
    (tmp_path / "saved_model.pb").write_bytes(b"")
    (tmp_path / "labels.pbtxt").write_text('item {\n  id: 1\n  name: "cat"\n}\n')
    result = CliRunner().invoke(app, ["check", str(tmp_path)])
    assert result.exit_code == 1
    assert "graph.pbtxt" in result.output
    assert "saved_model.pb" in result.output
    assert "labels.pbtxt" not in result.output


@pytest.mark.parametrize(
    "text", ['version: 2\ntensorflow_version: "2.15"\nepochs: 3', 'version: 1\nfeature { name: "age" type: DT_FLOAT }']
)
def test_settings_that_speak_of_tensorflow_are_no_model(text):
    assert loading.recognise(text) is None
