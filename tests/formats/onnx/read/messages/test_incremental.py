import random

import pytest

from opgraph.text.spans import Edit, apply_edits
from tests.formats.onnx.read.messages.samples import TEXTS, meaning, places, problems, read

TYPED = [*"\"'{}[]<>:,\n x#\\1", "//", "node {", 'input: "z"', 'name: "n"', "}\n", '"name": "n",']


def defined(model):
    return {name for graph in model.graphs() for node in graph.statements for name in node.outputs}


def slips(line):
    """Each way to get one line wrong."""
    words = line.strip().rstrip(",")
    margin = line[: len(line) - len(line.lstrip())]
    if words in ("}", "]"):
        yield from ("", line + line, line.replace(words, words * 2))
    elif words.endswith(("{", "[")):
        yield line.rstrip()[:-1] + "\n"
    elif words.endswith('"'):
        yield "".join(line.rsplit('"', 1))
        for half in ('"inp', '"name":') if words.startswith('"') else ("inp", "input:", 'input: "'):
            yield f"{margin}{half}\n{line}"


@pytest.mark.parametrize("form", ["textproto", "json"])
def test_one_slip_costs_one_mark_on_its_line(form):
    syntax, text = TEXTS[form]
    lines, names = text.splitlines(keepends=True), defined(read(text, syntax))
    for number in range(0, len(lines), 3):
        for slip in slips(lines[number]):
            broken = "".join([*lines[:number], slip, *lines[number + 1 :]])
            model = read(broken, syntax)
            ((problem, span),) = problems(model)
            marked = broken.count("\n", 0, span.start)
            assert problem.code == "syntax"
            assert defined(model) >= names
            if slip:
                assert marked in (number, number + 1)
            else:
                assert lines[marked].rstrip().endswith(("{", "["))


@pytest.mark.parametrize(
    ("form", "line"),
    [
        ("textproto", "graph {\n"),
        ("textproto", '  node {\n    input: "c"'),
        ("textproto", "  input {\n"),
        ("json", '  "graph": {\n'),
        ("json", '    "node": [\n'),
        ("json", '      {\n        "input": [\n          "c"'),
    ],
)
def test_a_lost_opening_line_costs_one_mark_however_long_its_block(form, line):
    syntax, text = TEXTS[form]
    start = text.index("\n" + line) + 1
    model = read(text[:start] + text[text.index("\n", start) + 1 :], syntax)
    ((problem, span),) = problems(model)
    assert (problem.code, model.text[start : span.start].strip()) == ("syntax", "")
    assert defined(model) == defined(read(text, syntax))


@pytest.mark.parametrize("form", ["textproto", "json"])
@pytest.mark.parametrize("opener", "{[")
def test_a_stray_opener_costs_one_mark(form, opener):
    syntax, text = TEXTS[form]
    for end in [index for index, character in enumerate(text) if character == "\n"][1::7]:
        broken = f"{text[:end]} {opener}{text[end:]}"
        ((problem, span),) = problems(read(broken, syntax))
        assert problem.code == "syntax"
        assert broken.count("\n", 0, span.start) - text.count("\n", 0, end) in (0, 1)


@pytest.mark.parametrize(("form", "field"), [("textproto", "producer_name"), ("json", "producerName")])
@pytest.mark.parametrize("slip", ["producer", "?"])
def test_a_fault_in_the_header_leaves_editing_incremental(form, field, slip):
    syntax, text = TEXTS[form]
    model = read(text.replace(field, slip), syntax)
    start = model.text.index("Reshape")
    assert model.edit(Edit(start, start + 7, "Expand")) is not None
    assert len(problems(model)) == 1
    assert places(model) == places(read(model.text, syntax))


@pytest.mark.parametrize("form", ["textproto", "json"])
def test_indentation_never_overrules_sound_brackets(form):
    syntax, text = TEXTS[form]
    rng, expected = random.Random(1), meaning(read(text, syntax))
    for _ in range(10):
        model = read("\n".join(" " * rng.randrange(9) + line.strip() for line in text.splitlines()), syntax)
        assert (problems(model), meaning(model)) == ([], expected)


@pytest.mark.parametrize("form", ["textproto", "one line", "json", "minified"])
def test_prefixes_and_deletions_give_models(form):
    syntax, text = TEXTS[form]
    for cut in range(0, len(text), len(text) // 40):
        for damaged in (text[:cut], text[:cut] + text[cut + 7 :]):
            assert all(0 <= span.start <= span.end <= len(damaged) for _, span in problems(read(damaged, syntax)))


def random_edit(rng, text):
    start, choice = rng.randrange(len(text) + 1), rng.random()
    if choice < 0.5:
        return Edit(start, start, rng.choice(TYPED))
    if choice < 0.8:
        return Edit(start, min(len(text), start + rng.choice([1, 1, 2, 5, 30, 200])), "")
    source = rng.randrange(len(text))
    return Edit(start, start, text[source : source + rng.choice([5, 40, 300])])


@pytest.mark.parametrize("form", TEXTS)
def test_a_spliced_model_equals_a_fresh_one(form):
    syntax, text = TEXTS[form]
    spliced = 0
    for seed in range(12):
        rng, model, undoing = random.Random(seed), read(text, syntax), []
        for _ in range(8):
            if undoing and rng.random() < 0.35:
                edit = undoing.pop()
            else:
                edit = random_edit(rng, model.text)
                undoing.append(Edit(edit.start, edit.start + len(edit.text), model.text[edit.start : edit.end]))
            fresh = read(apply_edits(model.text, [edit]), syntax)
            if model.edit(edit) is None:
                model = fresh
            else:
                spliced += 1
                assert (meaning(model), places(model)) == (meaning(fresh), places(fresh))
    assert spliced > 20


@pytest.mark.parametrize(
    ("form", "after", "typed"),
    [
        ("textproto", 'input: "b"', '\n    input: "extra"'),
        ("textproto", '"Reshape"\n    domain: ""\n  }', '\n  node {\n    output: "z"\n    op_type: "Relu"\n  }'),
        ("one line", 'input: "b"', ' input: "extra"'),
        ("json", '"opType": "Reshape",', '\n        "name": "extra",'),
        ("minified", '"opType":"Reshape",', '"name":"extra",'),
    ],
)
def test_typing_stays_incremental(form, after, typed):
    syntax, text = TEXTS[form]
    model, start = read(text, syntax), text.index(after) + len(after)
    for offset, character in enumerate(typed, start):
        splice = model.edit(Edit(offset, offset, character))
        assert splice is not None, typed[: offset - start + 1]
        assert len(splice.added) <= 3
        assert len(problems(model)) <= 1
    assert problems(model) == []


@pytest.mark.parametrize("form", ["textproto", "json"])
def test_indentation_never_moves_a_name(form):
    syntax, text = TEXTS[form]
    rng = random.Random(2)
    for _ in range(5):
        model = read("\n".join(" " * rng.randrange(9) + line.strip() for line in text.splitlines()), syntax)
        for node in model.main.nodes:
            spans = [*model.layout(node).outputs, model.layout(node).operator]
            shown = [model.text[slice(*span.moved(node.start))].strip('"') for span in spans]
            assert shown == [*node.outputs, node.operation.name]


def test_many_lines_of_stray_strings_are_one_fault():
    ((problem, _),) = problems(read("ir_version: 10\ngraph {\n" + "  'a' # b\n" * 50_000 + "}"))
    assert problem.code == "syntax"
