import random

import pytest

from opgraph.formats.onnx.read.textual.reader import read_textual
from opgraph.text.spans import Edit, apply_edits
from tests.formats.onnx.read.textual.samples import RICH, meaning, placement
from tests.support import onnx_text

FORMS = [RICH, RICH.replace("\n", "\r\n"), " ".join(line for line in RICH.split("\n") if "#" not in line)]
TYPED = [*'(){}[]<>",=#\n x1', "", "", "=>", "\n  q = Relu (x)\n"]


@pytest.mark.parametrize("form", range(len(FORMS)))
def test_a_spliced_model_equals_a_fresh_one(form):
    chance, spliced = random.Random(form), 0
    for _ in range(40):
        model = read_textual(FORMS[form])
        for _ in range(10):
            text = model.text
            start, source = chance.randrange(len(text)), chance.randrange(len(text))
            end = min(len(text), start + chance.choice([0, 0, 0, 1, 1, 3, 30]))
            edit = Edit(start, end, chance.choice([*TYPED, text[source : source + chance.randrange(60)]]))
            fresh = read_textual(apply_edits(text, [edit]))
            if model.edit(edit) is None:
                model = fresh
            else:
                spliced += 1
                assert (meaning(model), placement(model)) == (meaning(fresh), placement(fresh))
    assert spliced > 40


@pytest.mark.parametrize(
    ("above", "line"),
    [
        ('  "v50" =', '  ["/n"] "/a/b" = Constant <value = float[2] {1, 2}> ("v1", x)'),
        ("}", '  last = Add ("v1", x)'),
        ("  float[2] w", '  int64[1] "a/b" = {1},'),
    ],
)
def test_ordinary_typing_reparses_only_its_surroundings(above, line):
    nodes = "".join(f'  "v{i + 1}" = Relu ("v{i}")\n' for i in range(100))
    model = read_textual(onnx_text(f"g (float v0) => (float v100) <\n  float[2] w = ...\n> {{\n{nodes}}}"))
    offset = model.text.index(above)
    assert model.edit(Edit(offset, offset, "\n"))
    for column, character in enumerate(line):
        splice = model.edit(Edit(offset + column, offset + column, character))
        assert splice is not None, line[: column + 1]
        assert len(splice.removed) <= 3
    assert placement(model) == placement(read_textual(model.text))
