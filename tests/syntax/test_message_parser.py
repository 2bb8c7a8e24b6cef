import json
import math

import onnx
import pytest
from google.protobuf import json_format, struct_pb2, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from hypothesis import given
from hypothesis import strategies as st

from opgraph import limits
from opgraph.syntax.descriptors import load_schemas, read_schemas
from opgraph.syntax.parser import parse
from opgraph.syntax.tree import Message, Skipped


def root(text, syntax="textproto", type_name="AttributeProto"):
    return parse(text, syntax, type_name and load_schemas("onnx.binpb")[f"onnx.{type_name}"]).root


def plain(value):
    if not isinstance(value, Message):
        return value
    if value.is_list:
        return [plain(field.value) for field in value.fields]
    return {field.name: plain(field.value) for field in value.fields}


@pytest.mark.parametrize(
    "text",
    [
        "ints: [1, -2, 0x1F, 017, -0x10] ints: 5; ints: [], ints: 0",
        "floats: [1, 1., .5, 1e3, 1.5E-2f, 10f, inf, -Infinity, 1e99, 0.1]",
        r"""strings: "a" 'b' # "no" """ + '\n "c" ' + r"""strings: ['\x41\101\n\"', "\u00e9\U0001F600é", "\377\0"]""",
        "name: 'x' type: 7",
        'name:"x"type:INTS',
    ],
)
def test_scalars_are_read_as_protobuf_reads_them(text):
    ours, theirs = root(text), text_format.Parse(text, onnx.AttributeProto())
    assert not ours.faulty
    assert [ours.values(name) for name in ("ints", "floats", "strings")] == [theirs.ints, theirs.floats, theirs.strings]
    assert ours.get("name", "") == theirs.name
    assert ours.get("type", "UNDEFINED") == theirs.AttributeType.Name(theirs.type)


def test_every_way_to_write_a_message():
    tree = root("\ufeff// note\r\ntensors { dims: 1 }, tensors: < dims: - 2 >; tensors [{dims: 3}, <dims: 4>] f: nan")
    assert not tree.faulty
    assert [tensor.values("dims") for tensor in tree.values("tensors")] == [[1], [-2], [3], [4]]
    assert math.isnan(tree.get("f"))


def test_extensions_and_any_without_a_schema():
    tree = root("[a.b]: 1 any { [type.example/a.B] { on: true } }", type_name=None)
    assert plain(tree) == {"[a.b]": 1, "any": {"[type.example/a.B]": {"on": "true"}}}


@pytest.mark.parametrize(
    ("syntax", "text", "parts"),
    [
        ("textproto", 'name : "é" ints: [1, 22]', ['name : "é"', "name", '"é"', "22"]),
        ("json", '{"name" : "é", "ints": [1, "22"]}', ['"name" : "é"', '"name"', '"é"', '"22"']),
    ],
)
def test_spans(syntax, text, parts):
    tree = root(text, syntax)
    name = tree.field("name")
    assert [text[a:b] for a, b in (name.span, name.key_span, name.value_span, tree.all("ints")[1].span)] == parts


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ('nme: "x"', "nme", "Did you mean 'name'?"),
        ("zebra { a: 1 }", "zebra", "AttributeProto has no field 'zebra'."),
        ('i: "1"', '"1"', "an integer"),
        ("i: 9223372036854775808", "9223372036854775808", "an integer"),
        ("type: INTEGER", "INTEGER", "one of UNDEFINED, FLOAT, INT"),
        ("i: 1 i: 2", "i", "only once"),
        ("i: [1]", "i: [1]", "not a list"),
        ("t: 1", "t: 1", "braces"),
        ("tp { tensor_type {} map_type {} }", "map_type", "together with 'tensor_type'"),
    ],
)
def test_fields_against_the_schema(text, marked, words):
    (fault,) = root(text).all_faults()
    assert (fault.code, text[slice(*fault.span)]) == ("invalid-field", marked)
    assert words in fault.message


def test_protobuf_json_is_normalised():
    tree = root('{"refAttrName": "a", "i": "-7", "s": "_-8", "type": 2, "f": "NaN", "t": null}', "json")
    assert not tree.faulty
    assert [tree.get(name) for name in ("ref_attr_name", "i", "s", "type", "t")] == ["a", -7, b"\xff\xef", "INT", None]


def test_json_maps_become_entries():
    descriptors = FileDescriptorSet()
    file = descriptors.file.add()
    struct_pb2.DESCRIPTOR.CopyToProto(file)
    renamed = text_format.MessageToString(descriptors).replace("google.protobuf", "test")
    schema = read_schemas(text_format.Parse(renamed, FileDescriptorSet()).SerializeToString())["test.Struct"]
    tree = parse('{"fields": {"a": {"boolValue": true}, "b": {}}}', "json", schema).root
    assert [plain(entry) for entry in tree.values("fields")] == [
        {"key": "a", "value": {"bool_value": True}},
        {"key": "b", "value": {}},
    ]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**64), 2**64) | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(st.text(), JSON_VALUES, max_size=3), st.sampled_from([None, 0, 2]), st.booleans())
def test_plain_json_agrees_with_the_standard_library(document, indent, ascii_only):
    tree = root(json.dumps(document, indent=indent, ensure_ascii=ascii_only), "json", None)
    assert not tree.faulty
    assert plain(tree) == document


@given(st.binary(max_size=40), st.text(max_size=20), st.booleans())
def test_any_string_survives_printing(data, name, as_utf8):
    proto = onnx.AttributeProto(s=data, name=name)
    texts = {"textproto": text_format.MessageToString(proto, as_utf8=as_utf8), "json": json_format.MessageToJson(proto)}
    for syntax, text in texts.items():
        assert plain(root(text, syntax)) == {"name": name, "s": data}


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("textproto", "".join(f"ints: {n}\n" for n in range(5000))),
        ("textproto", f"ints: {list(range(5000))}"),
        ("json", json.dumps({"ints": [str(n) for n in range(5000)]}, indent=1)),
    ],
    ids=["fields", "list", "json"],
)
def test_long_runs_are_counted_not_tokenised(syntax, text):
    tree = root(text, syntax)
    assert len(tree.all("ints")) < 300
    assert (tree.count("ints"), tree.values("ints")) == (5000, list(range(5000)))


def test_a_huge_string_is_decoded_only_on_request():
    tree = root('s: "' + r"\001" * 50_000 + '" i: 3')
    assert isinstance(tree.field("s").value, Skipped)
    assert (tree.get("s"), tree.get("i")) == (b"\1" * 50_000, 3)


@pytest.mark.parametrize(("syntax", "opener", "closer"), [("textproto", "a {", "}"), ("json", "[", "]")])
@pytest.mark.parametrize("closed", [True, False])
def test_nesting_past_the_limit(syntax, opener, closer, closed):
    depth = limits.NESTING * 50
    faults = root(opener * depth + closer * depth * closed, syntax, None).all_faults()
    assert [fault.code for fault in faults] == ["too-large"]


@given(st.lists(st.sampled_from([*"{}[]<>:,;\"'\\#\n -1", "g", "t", "node", "ints", '"g"', '"ints"', "  "])))
def test_any_text_gives_a_tree(pieces):
    text = "".join(pieces)
    for syntax in ("textproto", "json"):
        for type_name in ("AttributeProto", None):
            faults = root(text, syntax, type_name).all_faults()
            assert all(0 <= fault.span.start <= fault.span.end <= len(text) for fault in faults)
