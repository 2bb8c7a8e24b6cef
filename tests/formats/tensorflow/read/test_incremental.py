"""Any series of edits leaves the analysis as a fresh read of the text would be."""

import random
import re

import pytest

from opgraph.analysis.description import describe
from opgraph.formats.tensorflow import FORMAT
from opgraph.text.spans import Edit
from opgraph.workspace import loading
from tests.formats.tensorflow.binaries import printed
from tests.formats.tensorflow.graphs import convolution_chain, graph, library
from tests.formats.tensorflow.read.test_files import CONTAINERS, EXAMPLE
from tests.formats.tensorflow.test_checks import LOOP
from tests.formats.tensorflow.test_functions import SAME, WIDEN, X, call
from tests.support import findings

TEXTS = {
    "example": EXAMPLE,
    "printed": printed(convolution_chain(2)),
    "saved model": printed(CONTAINERS["SavedModel"], "SavedModel"),
    "library first": graph(library(SAME, WIDEN), X, call("y", "widen", "x"), *LOOP),
}
PIECES = ["", "", "{", "}", '"', "\n", "#", "^", ":1", "x", "7", ' input: "x" ', 'node { name: "n" op: "NoOp" }\n']
SEEDS, EDITS = 12, 12


def fresh(text):
    return loading.analyse(loading.LoadedModel(FORMAT, FORMAT.read_text(text, "textproto", None)))


def state(analysis):
    return describe(analysis), [(each.code, each.message, each.span, each.related) for each in findings(analysis)]


def random_edit(chance, text):
    """Half change a name or a number for another of the text, and leave its syntax sound."""
    if chance.random() < 0.5:
        words = list(re.finditer(chance.choice([r'(?<=[te]: )"[^"\n]*"', r"(?<=: )-?\d+"]), text))
        return Edit(*chance.choice(words).span(), chance.choice(words)[0])
    start = chance.randrange(len(text))
    return Edit(start, min(start + chance.choice([0, 0, 1, 3, 40]), len(text)), chance.choice(PIECES))


@pytest.mark.parametrize("name", TEXTS)
def test_edits_equal_a_fresh_read(name):
    kept = 0
    for seed in range(SEEDS):
        chance, text = random.Random(seed), TEXTS[name]
        analysis = fresh(text)
        for _ in range(EDITS):
            edit = random_edit(chance, text)
            text = text[: edit.start] + edit.text + text[edit.end :]
            expected = fresh(text)
            if analysis.edit(edit):
                kept += 1
                analysis.advance()
                assert state(analysis) == state(expected), (seed, edit)
            else:
                analysis = expected
    assert kept > SEEDS * EDITS // 4
