"""What was not checked is never called clean."""

import json
import os
import subprocess
from importlib.resources import files
from pathlib import Path

import jsonschema
import onnx
import pytest

from opgraph.formats.onnx import Onnx
from tests.cli.processes import needs_git, posix_only, run_unprivileged
from tests.cli.test_check import MISNAMED, SOUND, checked, places, write
from tests.formats.mxnet.symbols import op, symbol, var
from tests.support import EXAMPLES, onnx_text


def git(*words):
    return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout


def binary(text):
    return onnx.parser.parse_model(text).SerializeToString()


def report_of(opgraph, *words):
    report = json.loads(opgraph("check", *words, "--format", "json").stdout)
    jsonschema.validate(report, json.loads(files("opgraph.schemas").joinpath("check.schema.json").read_text()))
    return report


def passed_over(opgraph, *words):
    return {Path(each["path"]).as_posix(): each["reason"] for each in report_of(opgraph, *words)["passed_over"]}


@pytest.fixture
def ignored_models(opgraph):
    git("init", "-q")
    write(".gitignore", "*.onnx\n")
    write("models/broken.onnx", binary(MISNAMED))
    write("models/sound.onnx", binary(SOUND))


@needs_git
@pytest.mark.usefixtures("ignored_models")
class TestIgnoredModels:
    def test_checking_none_of_them_is_no_success(self, opgraph):
        result = opgraph("check", "models")
        assert result.exit_code == 2
        assert result.stdout.replace("\\", "/") == (
            "Passed over 2 models that git ignores: models/broken.onnx, models/sound.onnx. "
            "Add --no-ignore to check what git ignores.\n"
            "Nothing was checked. Passed over 2 models.\n"
        )

    def test_they_are_counted_beside_those_that_were_checked(self, opgraph):
        write("models/a.onnxtxt", SOUND)
        result = opgraph("check", "models")
        assert result.exit_code == 0
        assert result.stdout.endswith("Checked 1 file: no faults. Passed over 2 models. No target was named.\n")

    @pytest.mark.parametrize("report_format", ["json", "sarif", "github"])
    def test_every_format_names_them(self, opgraph, report_format):
        result = opgraph("check", "models", "--format", report_format)
        assert (result.exit_code, "broken.onnx" in result.stdout) == (2, True)

    def test_the_flag_checks_them(self, opgraph):
        assert opgraph("check", "models", "--no-ignore").exit_code == 1
        assert list(checked(opgraph, "models", "--no-ignore")) == ["models/broken.onnx", "models/sound.onnx"]

    def test_the_setting_checks_them(self, opgraph):
        write("opgraph.toml", "gitignore = false")
        assert opgraph("check", "models").exit_code == 1

    def test_a_hook_still_succeeds(self, opgraph):
        assert opgraph("check", "models", "--skip-unrecognised").exit_code == 0

    def test_they_are_told_by_content_and_found_in_ignored_folders(self, opgraph):
        write(".gitignore", "*.onnx\nruns/\n")
        write("runs/1/frozen.txt", (EXAMPLES / "classifier.pbtxt").read_text())
        write("runs/1/log.txt", "loss 0.1")
        assert set(passed_over(opgraph, ".")) == {"models/broken.onnx", "models/sound.onnx", "runs/1/frozen.txt"}

    def test_without_git_they_are_checked(self, opgraph, monkeypatch):
        monkeypatch.setenv("PATH", "")
        assert opgraph("check", "models").exit_code == 1

    def test_a_hooks_variables_do_not_mislead_git(self, opgraph, monkeypatch):
        monkeypatch.setenv("GIT_DIR", ".git")
        monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
        assert len(passed_over(opgraph, "models")) == 2


TREE = ["a.onnx", "1.onnx", "d/a.onnx", "d/e/b.onnx", "models/net.onnx", "models/old.onnx", "models/x/net.onnx", "m.pb"]


@needs_git
@pytest.mark.parametrize("file", [".gitignore", ".git/info/exclude"])
@pytest.mark.parametrize(
    "patterns",
    ["*\n!*/\n!*.onnx", "models/**\n!models/net.onnx", "d/**/", "[[:alpha:]].onnx", "d/\n!d/a.onnx", "\ufeff*.pb\r\n"],
)
@pytest.mark.parametrize("forced", [[], ["a.onnx", "d/e/b.onnx", "models/old.onnx"]])
def test_what_is_ignored_is_what_git_ignores(opgraph, file, patterns, forced):
    git("init", "-q")
    write(file, patterns)
    for name in TREE:
        write(name, binary(SOUND))
    git("add", "-f", "--", *forced)
    visible = set(git("ls-files", "--cached", "--others", "--exclude-standard").split()) & set(TREE)
    assert set(checked(opgraph, ".")) == visible
    assert set(passed_over(opgraph, ".")) == set(TREE) - visible
    assert set(checked(opgraph, "models")) == {name for name in visible if name.startswith("models/")}


@needs_git
@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only the superuser gives files away")
def test_a_repository_that_git_refuses_ignores_nothing(opgraph, monkeypatch):
    for scope in ("SYSTEM", "GLOBAL"):
        monkeypatch.setenv(f"GIT_CONFIG_{scope}", os.devnull)
    write("theirs/.gitignore", "*.onnx")
    write("theirs/a.onnx", binary(SOUND))
    git("init", "theirs")
    git("-C", "theirs", "add", "-f", ".")
    os.chown("theirs", 1234, 1234)
    assert list(map(Path, checked(opgraph, "theirs"))) == [Path("theirs/a.onnx")]


def test_a_model_saved_as_utf16_is_not_passed_over(opgraph):
    write("graph.pbtxt", (EXAMPLES / "classifier.pbtxt").read_text().encode("utf-16"))
    write("notes.txt", "Not a model.".encode("utf-16"))
    result = opgraph("check", ".")
    assert (result.exit_code, "saved as UTF-16" in result.stdout, "notes.txt" in result.stdout) == (1, True, False)


@needs_git
def test_a_nested_repository_has_its_own_patterns(opgraph):
    git("init", "-q")
    git("init", "-q", "inner")
    write(".gitignore", "a.*")
    write("inner/.gitignore", "b.*")
    for name in ("a.onnxtxt", "b.onnxtxt", "inner/a.onnxtxt", "inner/b.onnxtxt"):
        write(name, SOUND)
    assert list(checked(opgraph, ".")) == ["b.onnxtxt", "inner/a.onnxtxt"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("m.ort", b"\x14\0\0\0ORTM\0\0", "unsupported-format"),
        ("M.TFLITE", b"\x1c\0\0\0TFL3\0\0", "unsupported-format"),
        ("frozen.pb", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "pointer"),
        ("vendor/m.onnxtxt", SOUND, "excluded"),
    ],
)
def test_a_folder_whose_only_model_was_not_checked_names_it(opgraph, name, content, reason):
    write("opgraph.toml", 'exclude = ["vendor"]')
    path = write(f"models/{name}", content)
    result = opgraph("check", "models")
    assert (result.exit_code, str(path) in result.stdout) == (2, True)
    assert passed_over(opgraph, "models") == {path.as_posix(): reason}
    assert opgraph("check", "--skip-unrecognised", path).exit_code == 0


def test_a_folder_without_models_says_so(opgraph):
    write("notes/a.txt", "nothing here")
    result = opgraph("check", "notes")
    assert (result.stdout, result.exit_code) == ("Found no models to check.\n", 0)


@posix_only
def test_models_behind_a_link_to_a_folder_are_named_unless_they_were_checked(opgraph):
    write("runs/5/m.onnxtxt", MISNAMED)
    Path("models").mkdir()
    Path("models/latest").symlink_to("../runs/5")
    assert passed_over(opgraph, "models") == {"models/latest/m.onnxtxt": "linked-folder"}
    assert passed_over(opgraph, ".") == {}
    assert opgraph("check", "models/latest").exit_code == 1


@posix_only
def test_a_link_is_followed_before_going_up_from_it(opgraph):
    write("real/models/m.onnxtxt", MISNAMED)
    write("real/opgraph.toml", 'rules.undefined-name = "warning"')
    Path("real/deep").mkdir()
    Path("link").symlink_to("real/deep")
    for path in ("link/../models", "link/../models/m.onnxtxt"):
        assert opgraph("check", path).stdout.endswith("Checked 1 file: 1 warning. No target was named.\n")


@posix_only
@pytest.mark.parametrize(("locked", "mode"), [("models/deep", 0o000), ("models/deep", 0o400), ("models/deep/m.pb", 0)])
def test_what_may_not_be_read_is_a_failure(opgraph, locked, mode):
    write("models/a.onnxtxt", SOUND)
    write("models/deep/m.pb", binary(MISNAMED))
    Path(locked).chmod(mode)
    try:
        results = [run_unprivileged(*words) for words in (["check", "models"], ["dump", "models/deep/m.pb"])]
    finally:
        Path(locked).chmod(0o700)
    for result in results:
        assert result.returncode == 2
        assert "models/deep" in result.stderr and "Traceback" not in result.stderr
    assert "Permission denied" in results[0].stderr
    assert results[0].stdout == "Checked 1 file: no faults. Failed on 1 path. No target was named.\n"


CUSTOM = onnx_text("""
    net (float[4] x, bool c) => (float[4] y) {
      a = local.Mine (x)
      y = If (c) <
        then_branch = t () => (float[4] l) { l = local.Mine (a) },
        else_branch = e () => (float[4] r) { r = Gelu (a) }
      >
    }""")


def test_the_report_says_what_was_left_out(opgraph):
    write("opgraph.toml", 'rules.cycle = "off"')
    write("a.onnxtxt", SOUND)
    write("b.onnxtxt", CUSTOM)
    assert opgraph("check", ".").stdout == (
        "Not checked in depth in b.onnxtxt: opgraph has no shape rule for 'local.Mine' (2 nodes).\n"
        "Not checked: cycle, because the settings turn it off.\n"
        "Checked 2 files: no faults. No target was named.\n"
    )
    assert checked(opgraph, "b.onnxtxt")["b.onnxtxt"]["not_checked"] == {
        "operators": [{"name": "local.Mine", "nodes": 2}],
        "rules": [{"code": "cycle", "reason": "the settings turn it off"}],
        "weights": [],
    }


@pytest.mark.parametrize(
    ("text", "operator"),
    [
        (symbol(var("x", (2, 3)), op("Custom", "c", 0, op_type="mine")), "Custom"),
        ('node { name: "a" op: "ReaderReset2" attr { key: "T" value { type: DT_FLOAT } } }', "ReaderReset2"),
        ("Cholesky [id A] ''\n |x [id B]\n", "Cholesky"),
    ],
)
def test_operators_without_a_rule_are_listed_in_every_format(opgraph, text, operator):
    (file,) = checked(opgraph, write("model", text)).values()
    assert file["not_checked"]["operators"] == [{"name": operator, "nodes": 1}]


@pytest.mark.logs_failure
def test_a_reader_that_fails_costs_only_its_own_file(opgraph, monkeypatch):
    monkeypatch.setattr(Onnx, "read_binary", lambda *_: 1 / 0)
    write("a.onnx", binary(SOUND))
    write("b.onnxtxt", MISNAMED)
    found = {path: places(file) for path, file in checked(opgraph, ".").items()}
    assert found == {"a.onnx": [("internal-error", 1, 1)], "b.onnxtxt": [("undefined-name", 4, 12)]}
    assert opgraph("check", "a.onnx").exit_code == 1
