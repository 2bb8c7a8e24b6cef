"""How soon marks follow a keystroke, as a ratio to onnx on the same text in the same run.

python -m tests.benchmarks.keystrokes --nodes 1000 10000 100000
python -m tests.benchmarks.keystrokes --syntax textproto json
python -m tests.benchmarks.keystrokes --layout decoder functions
python -m tests.benchmarks.keystrokes --model exported.onnx
python -m tests.benchmarks.keystrokes --target onnxruntime@1.20 --dtype bfloat16
"""

import argparse
import random
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import onnx
from google.protobuf import json_format, text_format

from opgraph.diagnostics.problems import Part
from opgraph.text.document import TextDocument
from opgraph.workspace import loading
from tests.benchmarks.client import Client
from tests.benchmarks.models import LAYOUTS, flat, middle_block

ROUNDS = 9
PAUSE_SECONDS = 0.15
SYNTAXES = {
    "text": (onnx.printer.to_text, onnx.parser.parse_model),
    "textproto": (text_format.MessageToString, lambda text: text_format.Parse(text, onnx.ModelProto())),
    "json": (json_format.MessageToJson, lambda text: json_format.Parse(text, onnx.ModelProto())),
}
DUPLICATES = {
    "text": "NAME = Neg (x)\n",
    "textproto": 'node { input: "x" output: "NAME" op_type: "Neg" }\n',
    "json": '{"input": ["x"], "output": ["NAME"], "opType": "Neg"},\n',
}


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def keystroke(client, start, end, new, wanted):
    change = client.prepare_change(start, end, new)
    spent = timed(lambda: (client.send(**change), client.await_codes(wanted)))
    time.sleep(PAUSE_SECONDS)
    return spent


def type_and_undo(client, offsets, typed, code):
    """The slower of the mark's coming and its going, each a median."""
    rounds = [
        (
            keystroke(client, at, at, typed, lambda codes: code in codes),
            keystroke(client, at, at + len(typed), "", lambda codes: code not in codes),
        )
        for at in offsets
    ]
    return max(map(median, zip(*rounds, strict=True)))


def name_end(model, node, index):
    end = model.span_of(node, Part("input", index)).end
    return end - (model.text[end - 1] == '"')


def labelled(model, label):
    return next(node for graph in model.graphs() for node in graph.nodes if node.label == label)


def generated(client, nodes, syntax, layout, dtype):
    write, parse = SYNTAXES[syntax]
    faulty = write(onnx.parser.parse_model(LAYOUTS[layout](nodes).replace("float[", f"{dtype}[")))
    model = loading.read_text(faulty).model
    fault = name_end(model, labelled(model, "head"), 1)
    sound = faulty[: fault - 1] + faulty[fault:]
    model, block = loading.read_text(sound).model, middle_block(nodes)
    middle = labelled(model, f"dense{block}")
    duplicate = DUPLICATES[syntax].replace("NAME", f"up{block - 1}")
    peer = median(timed(lambda: onnx.checker.check_model(parse(sound), full_check=True)) for _ in range(3))

    times = {"open": timed(lambda: (client.open("stack", faulty), client.await_codes(lambda c: "shape-mismatch" in c)))}
    keystroke(client, fault - 1, fault, "", lambda codes: "shape-mismatch" not in codes)
    where = {"textDocument": {"uri": client.uri}, "position": client.position(name_end(model, middle, 0))}
    times["hover"] = median(timed(lambda: client.request("textDocument/hover", **where)) for _ in range(ROUNDS))
    times["name"] = type_and_undo(client, [name_end(model, middle, 0)] * ROUNDS, "z", "undefined-name")
    times["line"] = type_and_undo(client, [middle.start] * ROUNDS, duplicate, "duplicate-name")
    times["shape"] = type_and_undo(client, [name_end(model, middle, 1)] * ROUNDS, "2", "shape-mismatch")
    return peer, times


def exported(client, path):
    """Mistype a name at seeded places all over a real model."""
    text = onnx.printer.to_text(onnx.load(path, load_external_data=False))
    infer = partial(onnx.shape_inference.infer_shapes, data_prop=True)
    peer = median(timed(lambda: infer(onnx.parser.parse_model(text))) for _ in range(3))
    model = loading.read_text(text).model
    nodes = random.Random(0).choices([node for node in model.main.nodes if any(node.inputs[:1])], k=3 * ROUNDS)
    line, column = TextDocument(text).position(model.span_of(model.main.nodes[-1], Part("output")).start)

    def open_and_hover():
        client.open("export", text)
        position = {"line": line, "character": column}
        client.request("textDocument/hover", textDocument={"uri": client.uri}, position=position)

    times = {"open": timed(open_and_hover)}
    times["name"] = type_and_undo(client, [name_end(model, node, 0) for node in nodes], "z", "undefined-name")
    return peer, times


def run(title, targets, measure, *arguments):
    with tempfile.TemporaryDirectory() as folder, closing(Client(Path(folder))) as client:
        Path(folder, "opgraph.toml").write_text(f"targets = {targets}")
        client.open("warm", flat(10))
        client.await_codes(lambda codes: "shape-mismatch" in codes)
        peer, times = measure(client, *arguments)
        figures = (f"{name} {spent * 1e3:,.1f} ms ({spent / peer:.3f})" for name, spent in times.items())
        print(f"{title}: onnx {peer * 1e3:,.0f} ms", *figures, f"peak {client.peak_megabytes():.0f} MB", sep="; ")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000])
    parser.add_argument("--syntax", choices=SYNTAXES, nargs="+", default=["text"])
    parser.add_argument("--layout", choices=LAYOUTS, nargs="+", default=["flat"])
    parser.add_argument("--model", type=Path, nargs="+", help="binaries to print as text and type in, instead")
    parser.add_argument("--target", nargs="+", default=[], help="deployment targets to check for")
    parser.add_argument("--dtype", default="float", help="in bfloat16, onnxruntime refuses nearly every node")
    arguments = parser.parse_args()
    for path in arguments.model or ():
        run(path.name, arguments.target, exported, path)
    if not arguments.model:
        for layout, syntax, nodes in product(arguments.layout, arguments.syntax, arguments.nodes):
            run(
                f"{nodes:,} nodes, {layout}, {syntax}",
                arguments.target,
                generated,
                nodes,
                syntax,
                layout,
                arguments.dtype,
            )


if __name__ == "__main__":
    main()
