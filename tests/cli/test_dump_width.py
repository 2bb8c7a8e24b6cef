import os
import re
import struct
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from opgraph.cli.dumps.prefixes import choose_prefixes
from opgraph.cli.dumps.text import dump_text
from tests.cli.processes import posix_only, run
from tests.support import EXAMPLES, analyse, analyse_file, onnx_text

RESULTS = [f"/encoder/layer.{layer}/attention/self/Relu_{step}_output_0" for layer in (0, 1) for step in range(8)]


def chain(names):
    pairs = zip(["x", *names], names, strict=False)
    nodes = "\n".join(f'["{name.removesuffix("_output_0")}"] "{name}" = Relu ("{read}")' for read, name in pairs)
    return onnx_text(f'g (float[batch, sequence, 384] x) => ("{names[-1]}") {{\n{nodes}\n}}')


@pytest.fixture
def model(tmp_path):
    Path(tmp_path, "m.onnxtxt").write_text(chain(RESULTS))
    return tmp_path / "m.onnxtxt"


def widest(text):
    return max(map(cell_len, text.split("\n")))


def with_whole_names(text):
    prefix = ""
    for line in text.splitlines():
        if line.startswith("… = "):
            prefix = line.removeprefix("… = ")
        else:
            yield line.replace("…", prefix)


def test_a_pipe_gets_whole_names_and_one_line_for_each_node(opgraph, model):
    rows = [line.split()[:5] for line in opgraph("dump", model).stdout.splitlines()]
    assert rows[-1] == ["16", RESULTS[-1].removesuffix("_output_0"), "Relu", RESULTS[-2], RESULTS[-1]]


def test_a_narrow_terminal_gets_calls_under_a_heading(opgraph, model):
    lines = opgraph("dump", model, "--width=60").stdout.splitlines()
    start = lines.index("… = /encoder/layer.1/attention/self/")
    assert lines[-2:] == [
        "16 Relu (…Relu_6_output_0)",
        "     -> …Relu_7_output_0: float32[batch, sequence, 384]",
    ]
    assert lines[start + 1] == " 9 Relu (/encoder/layer.0/attention/self/Relu_7_output_0)"


def test_a_wider_one_gets_a_table(opgraph, model):
    lines = opgraph("dump", model, "--width=110").stdout.splitlines()
    assert lines[2].split() == ["order", "operator", "result", "type", "inputs"]
    assert re.split("  +", lines[-1]) == [
        "16",
        "Relu",
        "…Relu_7_output_0",
        "float32[batch, sequence, 384]",
        "…Relu_6_output_0",
    ]


@pytest.mark.parametrize("width", [60, 80, 110])
def test_shortened_names_can_be_made_whole_again(opgraph, model, width):
    text = "\n".join(with_whole_names(opgraph("dump", model, f"--width={width}").stdout))
    assert [text.count(name) for name in RESULTS] == [2] * 15 + [1]


def test_columns_sets_the_width_and_the_flag_overrides_it(opgraph, model, monkeypatch):
    whole = opgraph("dump", model).stdout
    monkeypatch.setenv("COLUMNS", "70")
    assert widest(opgraph("dump", model).stdout) <= 70 < widest(whole)
    assert opgraph("dump", model, "--width=0").stdout == whole


@posix_only
def test_a_real_terminal_is_asked_for_its_width(model):
    import fcntl
    import termios

    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    run("dump", model, "--name=layer.0", stdout=terminal, env=environment)
    lines = os.read(screen, 4096).decode().splitlines()
    os.close(screen)
    os.close(terminal)
    assert "… = /encoder/layer.0/attention/self/" in lines
    assert max(map(len, lines)) <= 60


@pytest.mark.parametrize("path", sorted(EXAMPLES.iterdir()), ids=lambda path: path.name)
def test_every_example_fits_every_width(path):
    analysis = analyse_file(path)
    assert [width for width in range(20, 200, 9) if widest(dump_text(analysis, None, width)) > width] == []


def test_receptive_fields_get_a_table_of_their_own(opgraph):
    text = opgraph("dump", EXAMPLES / "residual.onnxtxt", "--width=80").stdout
    rows = [re.split("  +", line) for line in text.partition("Receptive fields")[2].splitlines()]
    assert ["smaller", "9 x 9", "4 x 4", "3 x 3"] in rows


def test_wide_characters_keep_the_columns_straight():
    lines = dump_text(analyse(chain(["畳み込み層", "ab"])), None, 0).splitlines()
    assert len({cell_len(line.partition("float32")[0]) for line in lines[-3:]}) == 1


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("ab/.,層😀 \x1b", min_size=1, max_size=90), min_size=1, max_size=5), st.integers(20, 130))
def test_any_names_fit(names, width):
    text = dump_text(analyse(chain(names)), None, width)
    assert widest(text) <= width
    assert "\x1b" not in text


def test_a_prefix_is_used_only_if_it_pays_for_its_heading():
    assert choose_prefixes([["encoder/layer/a"], ["decoder/layer/b"]]) == ["", ""]
    assert set(choose_prefixes([["encoder/layer/a"]] * 20 + [["b"]])) == {"encoder/layer/"}


def test_the_table_names_a_type_that_is_a_number():
    text = onnx_text("g (float[2] x) => (y) { y = Cast <to = 7> (x) }")
    assert "Cast to=int64" in dump_text(analyse(text), None, 0)
