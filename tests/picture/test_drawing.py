"""`opgraph draw`. The SVG tests need Graphviz, as the real editors' do."""

import re
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from opgraph.cli.main import app
from tests.editors.models import CROSSWISE

HOSTILE = ["<img onerror=alert(1)>", 'a"] x [URL="b', "end\\", "\\N \\G &lt; {a|b}", "naïve 😀"]


@pytest.fixture
def draw(tmp_path):
    def run(output, *options, text=CROSSWISE):
        model = tmp_path / "model.onnxtxt"
        model.write_text(text, encoding="utf-8")
        return CliRunner().invoke(app, ["draw", str(model), "-o", str(tmp_path / output), *options])

    return run


def labelled(name):
    return CROSSWISE.replace("[finish]", '["{}"]'.format(re.sub(r'["\\]', r"\\\g<0>", name)))


def test_dot_binds_arguments_to_placeholders(draw, tmp_path):
    assert draw("out.dot", "--depth", "1").exit_code == 0
    dot = (tmp_path / "out.dot").read_text()
    titles = dict(re.findall(r'(n\d+) \[label="(\w+)', dot))
    arrows = {(titles[source], titles[target]) for source, target in re.findall(r"(n\d+) -> (n\d+)", dot)}
    assert {("right", "first"), ("left", "second"), ("mixed", "Relu")} < arrows
    assert dot.count("subgraph cluster_") == 1


@pytest.mark.editor
@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text_in_svg(draw, tmp_path, name):
    assert draw("out.SVG", text=labelled(name)).exit_code == 0
    assert name in [text.text for text in ElementTree.parse(tmp_path / "out.SVG").iterfind(".//{*}text")]


def test_it_says_what_is_hidden(draw):
    assert "1 block closed." in draw("out.dot").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.png"], "must end in .svg or .dot"),
        (["out.svg"], "SVG needs Graphviz"),
        (["out.dot", "--around", "nowhere"], "no value 'nowhere'"),
        (["absent/out.dot"], "No such file or directory"),
    ],
)
def test_refusals_write_nothing(draw, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("PATH", "")
    result = draw(*arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnxtxt"]
