"""The fast path gives what the careful path gives, for sound weights and faulty ones."""

import pytest

from opgraph.formats.onnx.read.textual import values
from opgraph.formats.onnx.read.textual.reader import read_textual
from tests.support import onnx_text


def listed(count, first="0.5", last="-1e-05"):
    return "{" + ",".join([first, *["2"] * (count - 2), last]) + "}"


def external(offset, length):
    return f'["location": "net.data", "offset": "{offset}", "length": "{length}"]'


SOUND = [
    ("float[2,3]", external(64, 24)),
    ("int4[3]", external(0, 2)),
    ("float", "{0.1}"),
    ("float[2]", "{-0,3e38}"),
    ("float[128]", listed(128)),
    ("float[130]", listed(130)),
]
OTHERS = [
    *((type_, external(8, 8)) for type_ in ("float[3]", "float[N]", "float[]", "float[-1,-2]", "string[2]")),
    ("float[2]", external(8, 0)),
    ("int64[2]", "{1,2}"),
    ("double[2]", "{0.1,2}"),
    ("float[3]", "{1,2}"),
    ("float[129]", listed(129)),
    *(
        (f"float[{count}]", listed(count, **{end: number}))
        for count in (2, 200)
        for end in ("first", "last")
        for number in ("", ".5", "5.", "01", "1e39", "1e", "-", "1.2.3", "9" * 50)
    ),
]


def statements(type_, data):
    model = read_textual(onnx_text(f"g () => () <{type_} w = {data}, float[1] next = {{1}}> {{}}"))
    return [
        (node.kind, node.outputs, node.span, node.declared, node.problems, node.data, node.storage, node.broken)
        for node in model.main.statements
    ]


@pytest.mark.parametrize(("type_", "data"), SOUND + OTHERS, ids=lambda text: text[:12])
def test_both_paths_agree(type_, data, monkeypatch):
    quickly = statements(type_, data)
    monkeypatch.setattr(values, "add_printed_data", lambda *_: False)
    assert quickly == statements(type_, data)


@pytest.mark.parametrize(("type_", "data"), SOUND, ids=lambda text: text[:12])
def test_a_sound_weight_takes_the_fast_path(type_, data, monkeypatch):
    carefully, read_tensor = [], values.read_tensor
    monkeypatch.setattr(values, "read_tensor", lambda *given: carefully.append(given[2]) or read_tensor(*given))
    statements(type_, data)
    assert list(map(str, carefully)) == ["float32[1]"]
