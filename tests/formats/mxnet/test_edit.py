import json

import pytest

from opgraph.edits.fix_all import fix_all
from opgraph.errors import RefusalError
from opgraph.formats.registry import format_named
from opgraph.ide.completion import completion_at
from tests.edits.test_copying import extracted
from tests.edits.workbench import codes, fixed, renamed
from tests.support import analyse


def node(name, op="null", *inputs, **attributes):
    return {"op": op, "name": name, **({"attrs": attributes} if attributes else {}), "inputs": [*map(list, inputs)]}


SYMBOL = {
    "nodes": [
        node("data"),
        node("spare", "relu", (0, 0, 0)),
        node("split", "SliceChannel", (0, 0, 0), num_outputs="2"),
        node("fc_weight"),
        node("fc", "FullyConnected", (2, 1, 0), (3, 0, 0), num_hidden="3", no_bias="True"),
        node("act", "Activation", (2, 0, 0), act_type="tanh") | {"control_deps": [2]},
    ],
    "arg_nodes": [0, 3],
    "node_row_ptr": [0, 1, 2, 4, 5, 6, 7],
    "heads": [[4, 0, 0], [5, 0, 0]],
    "attrs": {"mxnet_version": ["int", 10901]},
}
in_every_layout = pytest.mark.parametrize(
    "text", [json.dumps(SYMBOL, indent=2), json.dumps(SYMBOL), json.dumps(SYMBOL, separators=(",", ":"))]
)


def wiring(text):
    """By name, so that it is the same however the nodes are numbered. The numbering must be consistent."""
    symbol = json.loads(text)
    nodes = symbol["nodes"]
    assert symbol["arg_nodes"] == [i for i, each in enumerate(nodes) if each["op"] == "null"]
    widths = [after - before for before, after in zip(symbol["node_row_ptr"], symbol["node_row_ptr"][1:], strict=False)]
    assert widths == [2 if each["op"] == "SliceChannel" else 1 for each in nodes]

    def named(entries, controls=()):
        return [f"{nodes[i]['name']}:{port}" for i, port, _ in entries] + [nodes[i]["name"] for i in controls]

    wires = {each["name"]: named(each["inputs"], each.get("control_deps", ())) for each in nodes}
    return wires | {"heads": named(symbol["heads"])}


@in_every_layout
def test_removal_renumbers(text):
    mended = fixed(text, "Remove 'spare'", "unused-node")
    assert (wiring(mended) | {"spare": ["data:0"]}, codes(mended)) == (wiring(text), [])
    assert ("\n" in mended, " " in mended) == ("\n" in text, " " in text)


@in_every_layout
def test_a_schedule_renumbers(text):
    mended = fixed(text, "Schedule the nodes by name", at='"relu"')
    assert list(wiring(mended))[:-1] == ["data", "spare", "split", "act", "fc_weight", "fc"]
    assert wiring(mended) == wiring(text)


@in_every_layout
@pytest.mark.parametrize(("how", "suffix"), [("sharing", ""), ("copying", "_copy")])
def test_duplicate(text, how, suffix):
    found = wiring(fixed(text, f"Duplicate up to here, {how}", at='"FullyConnected"'))
    assert found.items() >= wiring(text).items()
    assert (found["fc_copy"], found["split_copy"]) == (["split_copy:1", f"fc_weight{suffix}:0"], [f"data{suffix}:0"])


@in_every_layout
def test_extract(text):
    assert wiring(extracted(text, "act", "split:1")) == {
        "data": [],
        "split": ["data:0"],
        "act": ["split:0", "split"],
        "heads": ["act:0", "split:1"],
    }


def test_a_reference_to_nothing_is_never_renumbered():
    with pytest.raises(RefusalError, match="node 9"):
        fixed(json.dumps(SYMBOL).replace("[2, 0, 0]", "[9, 0, 0]"), "Schedule the nodes by name", at='"relu"')


def test_rename_from_a_reference():
    text = json.dumps(SYMBOL)
    assert renamed(text, "[2, 1", "halves") == text.replace("split", "halves")
    with pytest.raises(RefusalError, match="already named"):
        renamed(text, "fc_weight", "data")


def test_a_repeated_variable():
    mended = fixed(json.dumps(SYMBOL).replace("fc_weight", "data"), "Rename this", "duplicate-name")
    assert wiring(mended)["fc"] == ["split:1", "data_2:0"]


@pytest.mark.parametrize(
    ("before", "label", "written"),
    [
        ('"op": "rel', "Pooling", '"Pooling"'),
        ('"act_type": "', "softrelu", '"softrelu"'),
        ('"3", "', "flatten", '"flatten"'),
        ('"tanh"}, "inputs": [', "split:1", "[2, 1, 0]"),
        ('"tanh"}, "inputs": [[', "fc", "4"),
    ],
)
def test_completion(before, label, written):
    text = json.dumps(SYMBOL)
    found = completion_at(analyse(text), text.index(before) + len(before))
    assert {each.label: each.text for each in found.candidates}[label] == written


def test_seeds_have_no_place():
    text = json.dumps(SYMBOL).replace('"Activation"', '"Dropout"').replace('"act_type": "tanh"', '"mode": "always"')
    assert fix_all(analyse(text), seed=1) == (
        [],
        ["'act' stays nondeterministic: it cannot be given a seed in the file."],
    )


def test_a_dump_keeps_its_ids():
    dump = format_named("mxnet").dump_styles()["mxnet"](analyse(json.dumps(SYMBOL)))
    assert renamed(dump, "split", "two halves") == dump.replace("split", '"two halves"')
    mended = fixed(dump, "Duplicate up to here, sharing", at="Activation")
    copy = analyse(mended).model.main.nodes[-1]
    assert (copy.label, copy.outputs, copy.inputs, copy.controls, codes(mended)) == (
        "act_copy",
        ("7",),
        ("6",),
        ("6",),
        [],
    )
    found = completion_at(analyse(dump), dump.index("tanh"))
    assert "softrelu" in [each.text for each in found.candidates]
