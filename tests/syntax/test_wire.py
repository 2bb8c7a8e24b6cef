import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opgraph.syntax import wire
from opgraph.syntax.descriptors import load_schemas
from tests.formats.onnx.read.messages.samples import PROTO

SCHEMAS = load_schemas("onnx.binpb")
MODEL, DATA = SCHEMAS["onnx.ModelProto"], PROTO.SerializeToString()


@given(
    st.lists(st.integers(-(2**63), 2**63 - 1), max_size=5), st.floats(width=32, allow_nan=False), st.integers(1, 200)
)
def test_numbers_agree_with_protobuf(integers, number, times):
    integers, floats = integers * times, [number] * times * 2
    unpacked = onnx.AttributeProto(ints=integers, floats=floats).SerializeToString()
    tree = wire.decode(unpacked, SCHEMAS["onnx.AttributeProto"])
    assert (tree.values("ints"), tree.values("floats")) == (integers, floats)
    packed = onnx.TensorProto(int64_data=integers, float_data=floats, int32_data=[-times]).SerializeToString()
    tree = wire.decode(packed, SCHEMAS["onnx.TensorProto"])
    assert [tree.values(f"{kind}_data") for kind in ("int64", "float", "int32")] == [integers, floats, [-times]]


def test_short_and_long_bytes_agree_with_protobuf():
    strings = [b"LEAF", b"", b"\xff" * 127, b"x" * 128] * 100
    tree = wire.decode(onnx.AttributeProto(strings=strings).SerializeToString(), SCHEMAS["onnx.AttributeProto"])
    assert tree.values("strings") == strings


def test_a_payload_past_two_gigabytes_is_located_and_never_touched():
    head, size, tail = b"\x4a\x80\x80\x80\x80\x0c", 3 * 2**30, b"\x42\x01w"

    class Sparse:
        def __len__(self):
            return len(head) + size + len(tail)

        def __getitem__(self, at):
            if isinstance(at, slice):
                assert at.stop - at.start < 10
                return bytes(self[index] for index in range(at.start, at.stop))
            assert not len(head) <= at < len(head) + size
            return head[at] if at < len(head) else tail[at - len(head) - size]

    tree = wire.decode(Sparse(), SCHEMAS["onnx.TensorProto"])
    raw = tree.field("raw_data")
    assert (raw.value.size, raw.value_span, tree.get("name")) == (size, (len(head), len(head) + size), "w")


def test_truncation_says_how_much_is_missing_and_keeps_what_was_read():
    with pytest.raises(wire.WireError, match=r"lacks at least \d+ bytes") as caught:
        wire.decode(DATA[: DATA.index(b"Reshape")], MODEL)
    assert caught.value.truncated
    assert caught.value.place() == "graph.node[2]"
    assert caught.value.partial.child("graph").values("node")[0].get("op_type") == "Add"


def test_an_unknown_group_is_passed_over_as_protobuf_does():
    opener, number, closer = b"\xfb\x06", b"\x08\x01", b"\xfc\x06"
    data = DATA + opener + opener + number + closer + closer
    assert wire.decode(data, MODEL).get("ir_version") == onnx.load_from_string(data).ir_version == PROTO.ir_version
    with pytest.raises(wire.WireError):
        wire.decode(DATA + opener + number, MODEL)


def test_deep_nesting_is_refused():
    proto = inner = onnx.TypeProto()
    for _ in range(60):
        inner = inner.sequence_type.elem_type
    inner.denotation = "x"
    with pytest.raises(wire.WireError) as caught:
        wire.decode(proto.SerializeToString(), SCHEMAS["onnx.TypeProto"])
    assert caught.value.too_deep


@given(st.binary(max_size=60))
def test_the_walker_covers_any_bytes_or_says_where_it_stopped(data):
    position = 0
    try:
        for record in wire.walk(data):
            assert position == record.start < record.end <= len(data)
            position = record.end
    except wire.WireError as error:
        assert position <= error.offset <= len(data)
    else:
        assert position == len(data)
