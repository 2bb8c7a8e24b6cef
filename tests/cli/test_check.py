import json
import os
import zipfile
from importlib.resources import files
from pathlib import Path

import jsonschema
import onnx
import pytest
from google.protobuf import json_format, text_format

from tests.cli.processes import needs_git, posix_only
from tests.support import EXAMPLES, onnx_text

SOUND = onnx_text("net (float[N, 4] x) => (float[N, 4] y) {\n  h = Relu (x)\n  y = Neg (h)\n}\n")
MISNAMED = SOUND.replace("Neg (h)", "Neg (gone)")
UNSORTED = SOUND.replace("  h = Relu (x)\n  y = Neg (h)", "  y = Neg (h)\n  h = Relu (x)")


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def checked(opgraph, *words):
    report = json.loads(opgraph("check", *words, "--format", "json").stdout)
    jsonschema.validate(report, json.loads(files("opgraph.schemas").joinpath("check.schema.json").read_text()))
    return {Path(file["path"]).as_posix(): file for file in report["files"]}


def places(file):
    return [(found["code"], found["line"], found["column"]) for found in file["diagnostics"]]


def test_the_source_line_is_underlined(opgraph):
    result = opgraph("check", write("a.onnxtxt", UNSORTED))
    assert result.stdout == (
        "a.onnxtxt:3:12: warning[out-of-order]: 'h' is used before the node that computes it.\n"
        "    3 |   y = Neg (h)\n"
        "      |            ^\n"
        "      = line 4: 'h' is computed here.\n\n"
        "Checked 1 file: 1 warning. No target was named.\n"
    )


@pytest.mark.parametrize(
    ("text", "flags", "status"),
    [
        (SOUND, [], 0),
        (UNSORTED, [], 1),
        (UNSORTED, ["--fail-on", "error"], 0),
        (MISNAMED, ["--fail-on", "error"], 1),
        (SOUND, ["absent.onnx"], 2),
        (SOUND, ["--format", "yaml"], 2),
        (SOUND, ["--input", "x=1;4"], 2),
        (SOUND, ["--input", "image=1,4"], 2),
    ],
)
def test_exit_status(opgraph, text, flags, status):
    assert opgraph("check", write("a.onnxtxt", text), *flags).exit_code == status


def test_only_the_faulty_example_has_faults(opgraph):
    found = {Path(path).name: places(file) for path, file in checked(opgraph, EXAMPLES).items()}
    assert found.pop("faulty.onnxtxt") == [
        ("fixed-dynamic-axis", 7, 25),
        ("shape-mismatch", 9, 28),
        ("undefined-name", 11, 21),
    ]
    assert found == {path.name: [] for path in EXAMPLES.iterdir() if path.name != "faulty.onnxtxt"}


@needs_git
@posix_only
def test_a_folder_is_searched_by_content_and_in_silence(opgraph):
    write("models/deep/graph.txt", MISNAMED)
    write("models/package.json", '{"name": "graph", "nodes": 3}')
    write("models/labels.pbtxt", "item { id: 1 name: 'cat' }")
    write("models/scratch/old.onnxtxt", MISNAMED)
    write("models/vendor/theirs.onnxtxt", MISNAMED)
    write("models/.gitignore", "scratch/\n")
    write("opgraph.toml", 'exclude = ["vendor"]')
    Path("models/loop").symlink_to(".")
    Path("models/dangling").symlink_to("nowhere")
    os.mkfifo("models/pipe")
    assert list(checked(opgraph, "models")) == ["models/deep/graph.txt"]
    assert list(checked(opgraph, "models/scratch")) == ["models/scratch/old.onnxtxt"]


def test_many_files_are_checked_by_workers_in_order(opgraph):
    for i in range(14):
        write(f"m{i:02}.onnxtxt", MISNAMED if i == 9 else SOUND)
    assert [bool(file["diagnostics"]) for file in checked(opgraph, ".").values()] == [i == 9 for i in range(14)]


def test_a_hook_may_name_unrelated_files(opgraph):
    paths = write("package.json", "{}"), write("a.onnxtxt", SOUND)
    assert checked(opgraph, *paths)["package.json"]["format"] is None
    assert list(checked(opgraph, "--skip-unrecognised", *paths)) == ["a.onnxtxt"]


def torch_archive():
    with zipfile.ZipFile("archive", "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\x02}.")
    return Path("archive").read_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "is empty"),
        (lambda: SOUND.encode("utf-16"), "UTF-16"),
        (lambda: SOUND.encode("utf-16-be"), "UTF-16"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        (torch_archive, "PyTorch"),
        (lambda: b"\x1c\0\0\0TFL3\0\0\x12\0", "TFLite"),
        (lambda: b"<!DOCTYPE html><title>404</title>", "web page"),
    ],
)
def test_a_file_that_only_claims_to_be_a_model_is_told_what_it_is(opgraph, content, cause):
    write("folder/MODEL.ONNX", content())
    (file,) = checked(opgraph, "folder").values()
    assert (file["format"], places(file)) == (None, [("unsupported-format", 1, 1)])
    assert cause in file["diagnostics"][0]["message"]


@pytest.mark.parametrize("printer", [onnx.printer.to_text, text_format.MessageToString, json_format.MessageToJson])
@pytest.mark.parametrize(
    "save", [lambda t: "\ufeff" + t, lambda t: t.replace("\n", "\r\n"), lambda t: t.replace("\n", "\r")]
)
def test_files_as_windows_saves_them_give_the_same_findings(opgraph, printer, save):
    text = printer(onnx.parser.parse_model(MISNAMED))
    found = checked(opgraph, write("clean", text), write("mod\u00e8les 100%/A.TXT", save(text)))
    assert len(found["clean"]["diagnostics"]) == 1
    assert found["mod\u00e8les 100%/A.TXT"]["diagnostics"] == found["clean"]["diagnostics"]


def test_github_annotations_keep_names_as_text(opgraph):
    path = write("a,b.onnxtxt", SOUND.replace("Neg (h)", 'Neg ("50%\n::error::x")'))
    assert opgraph("check", path, "--format", "github").stdout == (
        "::error title=opgraph undefined-name,file=a%2Cb.onnxtxt,line=4,endLine=5::"
        "'50%25\\n::error::x' is not defined.\n"
    )


def test_sarif(opgraph):
    text = write("my models/a.onnxtxt", UNSORTED)
    binary = write("b.onnx", onnx.parser.parse_model(MISNAMED).SerializeToString())
    (run,) = json.loads(opgraph("check", text, binary.absolute(), "--format", "sarif").stdout)["runs"]
    first, second = run["results"]
    assert {first["ruleId"], second["ruleId"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert (first["level"], second["level"]) == ("warning", "error")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20models/a.onnxtxt"},
        "region": {"startLine": 3, "startColumn": 12, "endLine": 3, "endColumn": 13},
    }
    assert second["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "b.onnx"},
        "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1},
    }
    for rule in run["tool"]["driver"]["rules"]:
        assert rule["fullDescription"]["text"].startswith(rule["shortDescription"]["text"])
        assert len(rule["fullDescription"]["text"]) <= 1024


@pytest.mark.parametrize(("name", "table"), [("opgraph.toml", ""), ("pyproject.toml", "tool.opgraph.")])
def test_settings_change_severities_and_shapes(opgraph, name, table):
    write(name, f'\ufeff[{table}rules]\r\nout-of-order = "error"\r\n[{table}inputs."sub/b.*"]\r\nz = ["N", 5]\r\n')
    write("sub/a.onnxtxt", UNSORTED)
    write("sub/b.onnxtxt", onnx_text("net (float[N, 4] x, float[?, ?] z) => (float[N, 4] y) { y = Add (x, z) }"))
    found = [file["diagnostics"][0] for file in checked(opgraph, "sub").values()]
    assert [(one["code"], one["severity"]) for one in found] == [("out-of-order", "error"), ("shape-mismatch", "error")]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("exlude = []", "'exlude' is not a setting. Did you mean 'exclude'?"),
        ('rules.cylce = "off"', "'cylce' is not a rule. Did you mean 'cycle'?"),
        ('rules.cycle = "loud"', "rules.cycle: 'loud' is not one of"),
        ('inputs."*".x = "1,4"', "inputs.*.x: '1,4' is not of type 'array'."),
    ],
)
def test_a_mistyped_setting_gets_a_message_and_the_rest_still_apply(opgraph, settings, complaint):
    write("opgraph.toml", f'rules.out-of-order = "off"\n{settings}')
    result = opgraph("check", write("a.onnxtxt", UNSORTED))
    assert complaint in result.stderr
    assert (result.stdout.splitlines()[-1], result.exit_code) == ("Checked 1 file: no faults. No target was named.", 2)
