"""No command harms a file."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from opgraph.files import atomic_write
from tests.cli.processes import posix_only, run, run_unprivileged
from tests.cli.test_check import SOUND, UNSORTED, write
from tests.support import EXAMPLES, onnx_text

WEIGHTS = bytes(range(16))
WITH_DATA = onnx_text("""
    net (float[4] x) => (float[4] y) <float[4] w = ["location": "NAME"]> {
      y = Neg (h)
      h = Add (x, w)
    }""")
COMMANDS = [["order"], ["check", "--fix"], ["extract", "--output", "h"], ["build"], ["view"], ["draw"]]
as_superuser = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only the superuser gives files away")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
@pytest.mark.parametrize("way", ["name", "detour", "hard link", pytest.param("link", marks=posix_only)])
def test_no_command_writes_over_the_weights(opgraph, command, way):
    write("m/a.onnxtxt", WITH_DATA.replace("NAME", "w.dot"))
    weights = write("m/w.dot", WEIGHTS)
    output = Path({"name": "m/w.dot", "detour": "m/../m/w.dot"}.get(way, "m/other.dot"))
    if way == "hard link":
        output.hardlink_to(weights)
    elif way == "link":
        output.symlink_to("w.dot")
    result = opgraph(command[0], "m/a.onnxtxt", *command[1:], "-o", output)
    assert result.exit_code != 0
    assert "The model reads from" in result.stderr
    assert weights.read_bytes() == WEIGHTS


def test_the_name_of_absent_weights_is_not_taken(opgraph):
    assert opgraph("order", write("a.onnxtxt", WITH_DATA.replace("NAME", "w.bin")), "-o", "w.bin").exit_code == 1
    assert not Path("w.bin").exists()


@pytest.mark.parametrize(
    ("example", "weights"),
    [("digits-symbol.json", "digits-0000.params"), ("classifier.pbtxt", "m.data-00000-of-00001")],
)
def test_other_formats_keep_their_weights_too(opgraph, example, weights):
    write(weights, WEIGHTS)
    assert opgraph("order", write(example, (EXAMPLES / example).read_text()), "-o", weights).exit_code == 1
    assert Path(weights).read_bytes() == WEIGHTS


def test_view_writes_what_it_prints_but_not_over_the_model(opgraph):
    content = onnx.parser.parse_model(SOUND.replace("net", '"r\u00e9seau"')).SerializeToString()
    model = write("m.onnx", content)
    assert opgraph("view", model, "--editable", "-o", "m.onnxtxt").exit_code == 0
    assert Path("m.onnxtxt").read_bytes() == opgraph("view", model, "--editable").stdout_bytes
    assert opgraph("view", model, "-o", model).exit_code == 1
    assert model.read_bytes() == content


def test_line_ends_reach_standard_output_as_they_are(opgraph):
    text = UNSORTED.replace("\n", "\r\n").encode()
    assert run("view", write("a.onnxtxt", text)).stdout == text
    assert b"+++ a.onnxtxt\n@@ -1,5 +1,5 @@\n " + text.splitlines(True)[0] in run("check", "--diff", "a.onnxtxt").stdout


@posix_only
def test_fixing_a_folder_follows_no_link_out_of_it(opgraph):
    outside, inside = write("shared/a.onnxtxt", UNSORTED), write("models/b.onnxtxt", UNSORTED)
    Path("models/a.onnxtxt").symlink_to("../shared/a.onnxtxt")
    result = opgraph("check", "--fix", "models")
    assert (result.exit_code, outside.read_text(), inside.read_text()) == (1, UNSORTED, SOUND)
    assert "leads out of models" in result.stderr
    assert opgraph("check", "--fix", "models/a.onnxtxt").exit_code == 0
    assert (outside.read_text(), Path("models/a.onnxtxt").is_symlink()) == (SOUND, True)


def test_a_read_only_file_is_left_alone(opgraph):
    path = write("a.onnxtxt", UNSORTED)
    path.chmod(0o444)
    result = opgraph("check", "--fix", ".")
    assert (result.exit_code, path.read_text(), os.listdir()) == (2, UNSORTED, ["a.onnxtxt"])  # noqa: PTH208
    assert "a.onnxtxt: it is read-only." in result.stderr


@pytest.mark.parametrize("content", [b"", b"short", b"longer than what it held before"])
def test_hard_links_stay_one_file(tmp_path, content):
    first, second = write(tmp_path / "a", "old content"), tmp_path / "b"
    second.hardlink_to(first)
    with atomic_write(first) as file:
        file.write(content)
    assert (second.read_bytes(), second.samefile(first), len(list(tmp_path.iterdir()))) == (content, True, 2)


@as_superuser
@pytest.mark.parametrize("may_give_away", [True, False])
def test_a_fixed_file_keeps_its_owner_and_permissions(opgraph, may_give_away):
    path = write("a.onnxtxt", UNSORTED)
    os.chown(path, 1234, 5678)
    path.chmod(0o646)
    os.utime(path, (0, 0))
    (opgraph if may_give_away else run_unprivileged)("check", "--fix", path)
    status = path.stat()
    assert (path.read_text(), status.st_uid, status.st_gid, status.st_mode & 0o777) == (SOUND, 1234, 5678, 0o646)
    assert status.st_mtime > 0


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_stopped_command_leaves_no_temporary_file(opgraph, name):
    write("a.onnxtxt", UNSORTED)
    # The signal arrives at the worst moment: when the temporary file is written, and not yet in place.
    program = (
        "import os, signal; from opgraph.cli.main import main; "
        f"signal.signal(signal.SIGINT, signal.default_int_handler); signal.signal(signal.SIGHUP, signal.SIG_DFL); "
        f"os.fsync = lambda _: signal.raise_signal(signal.{name}); main()"
    )
    done = subprocess.run([sys.executable, "-c", program, "check", "--fix", "a.onnxtxt"], capture_output=True)
    assert done.returncode == 128 + signal.Signals[name]
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.onnxtxt": UNSORTED}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("words", [["check"], ["check", "--format", "json"], ["dump"], ["view"], ["order"]])
def test_a_full_disk_gets_a_message(opgraph, words):
    with Path("/dev/full").open("w") as full:
        done = run(*words, write("a.onnxtxt", SOUND), stdout=full)
    assert (done.returncode, done.stderr) == (2, b"opgraph: standard output: No space left on device.\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_no_fault_of_the_model_even_if_the_message_is_lost(opgraph):
    with Path("/dev/full").open("w") as full:
        assert run("check", write("a.onnxtxt", SOUND), stdout=full, stderr=full).returncode == 2


def test_view_replaces_a_listing_but_no_binary_and_no_edited_text(opgraph):
    content = onnx.parser.parse_model(SOUND).SerializeToString()
    model, other = write("m.onnx", content), write("other.onnx", content)
    for words in [["-o", "listing.txt"], ["--editable", "-o", "m.onnxtxt"]] * 2:
        assert opgraph("view", model, *words).exit_code == 0
    edited = write("m.onnxtxt", Path("m.onnxtxt").read_text() + "# mine\n")
    assert opgraph("view", model, "--editable", "-o", edited).exit_code == 1
    assert opgraph("view", model, "-o", other).exit_code == 1
    assert opgraph("view", model, "-o", write("by_hand.onnxtxt", UNSORTED)).exit_code == 1
    assert (edited.read_text().endswith("# mine\n"), other.read_bytes()) == (True, content)


@pytest.mark.parametrize("command", [["order"], ["view"], ["build"]], ids=lambda words: words[0])
def test_no_command_writes_over_the_binary_that_a_text_was_made_from(opgraph, command):
    content = onnx.parser.parse_model(SOUND).SerializeToString()
    model = write("m.onnx", content)
    opgraph("view", "--editable", model, "-o", "m.onnxtxt")
    result = opgraph(*command, "m.onnxtxt", "-o", model)
    assert result.exit_code == 1
    assert model.read_bytes() == content
