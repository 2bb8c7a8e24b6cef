"""How soon marks follow a keystroke, as a ratio to onnx on the same text in the same run.

python -m tests.benchmarks.keystrokes --nodes 1000 10000 100000
python -m tests.benchmarks.keystrokes --syntax textproto json
python -m tests.benchmarks.keystrokes --model exported.onnx
"""

import argparse
import random
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import onnx
from google.protobuf import json_format, text_format

from opgraph.diagnostics.problems import Part
from opgraph.workspace import loading
from tests.benchmarks.client import Client

ROUNDS = 9
PAUSE_SECONDS = 0.15
SYNTAXES = {
    "text": (onnx.printer.to_text, onnx.parser.parse_model),
    "textproto": (text_format.MessageToString, lambda text: text_format.Parse(text, onnx.ModelProto())),
    "json": (json_format.MessageToJson, lambda text: json_format.Parse(text, onnx.ModelProto())),
}
DUPLICATES = {
    "text": "up0 = Neg (x)\n",
    "textproto": 'node { input: "x" output: "up0" op_type: "Neg" }\n',
    "json": '{"input": ["x"], "output": ["up0"], "opType": "Neg"},\n',
}


def feed_forward(nodes):
    """Blocks with dynamic axes. The last node does not fit, which takes every shape before it to see."""
    lines, blocks = [], nodes // 5
    for i in range(blocks):
        state = f"out{i - 1}" if i else "x"
        lines += [
            f"norm{i} = LayerNormalization <epsilon = 0.001> ({state}, gain)",
            f"[dense{i}] up{i} = MatMul (norm{i}, widen)",
            f"act{i} = Gelu (up{i})",
            f"down{i} = MatMul (act{i}, narrow)",
            f"out{i} = Add ({state}, down{i})",
        ]
    weights = "float[32] gain, float[32,128] widen, float[64,128] widen2, float[128,32] narrow"
    signature = f"stack (float[N,S,32] x, {weights}) => (float[N,S,128] y)"
    body = "\n".join([*lines, f"y = MatMul (out{blocks - 1}, widen2)"])
    return f'<ir_version: 10, opset_import: ["" : 20]>\n{signature} {{\n{body}\n}}'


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


def generated(client, nodes, syntax):
    write, parse = SYNTAXES[syntax]
    faulty = write(onnx.parser.parse_model(feed_forward(nodes)))
    model = loading.read_text(faulty).model
    fault = name_end(model, model.main.nodes[-1], 1)
    middle = model.main.nodes[nodes // 10 * 5 + 1]
    sound = faulty[: fault - 1] + faulty[fault:]
    peer = median(timed(lambda: onnx.checker.check_model(parse(sound), full_check=True)) for _ in range(3))

    times = {"open": timed(lambda: (client.open("stack", faulty), client.await_codes(lambda c: "shape-mismatch" in c)))}
    keystroke(client, fault - 1, fault, "", lambda codes: "shape-mismatch" not in codes)
    where = {"textDocument": {"uri": client.uri}, "position": client.position(name_end(model, middle, 0))}
    times["hover"] = median(timed(lambda: client.request("textDocument/hover", **where)) for _ in range(ROUNDS))
    times["name"] = type_and_undo(client, [name_end(model, middle, 0)] * ROUNDS, "z", "undefined-name")
    times["line"] = type_and_undo(client, [middle.start] * ROUNDS, DUPLICATES[syntax], "duplicate-name")
    times["shape"] = type_and_undo(client, [name_end(model, middle, 1)] * ROUNDS, "2", "shape-mismatch")
    return peer, times


def exported(client, path):
    """Mistype a name at seeded places all over a real model."""
    text = onnx.printer.to_text(onnx.load(path, load_external_data=False))
    peer = median(timed(lambda: onnx.shape_inference.infer_shapes(onnx.parser.parse_model(text))) for _ in range(3))
    model = loading.read_text(text).model
    nodes = random.Random(0).choices([node for node in model.main.nodes if any(node.inputs[:1])], k=3 * ROUNDS)
    end = {"textDocument": {"uri": (client.folder / "export").as_uri()}, "position": None}
    client.open("export", text)
    end["position"] = client.position(name_end(model, model.main.nodes[-1], 0))
    times = {"open": timed(lambda: client.request("textDocument/hover", **end))}
    times["name"] = type_and_undo(client, [name_end(model, node, 0) for node in nodes], "z", "undefined-name")
    return peer, times


def run(title, measure, *arguments):
    with tempfile.TemporaryDirectory() as folder, closing(Client(Path(folder))) as client:
        client.open("warm", feed_forward(10))
        client.await_codes(lambda codes: "shape-mismatch" in codes)
        peer, times = measure(client, *arguments)
        figures = (f"{name} {spent * 1e3:,.1f} ms ({spent / peer:.3f})" for name, spent in times.items())
        print(f"{title}: onnx {peer * 1e3:,.0f} ms", *figures, f"peak {client.peak_megabytes():.0f} MB", sep="; ")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000])
    parser.add_argument("--syntax", choices=SYNTAXES, nargs="+", default=["text"])
    parser.add_argument("--model", type=Path, nargs="+", help="binaries to print as text and type in, instead")
    arguments = parser.parse_args()
    for path in arguments.model or ():
        run(path.name, exported, path)
    for syntax in () if arguments.model else arguments.syntax:
        for nodes in arguments.nodes:
            run(f"{nodes:,} nodes, {syntax}", generated, nodes, syntax)


if __name__ == "__main__":
    main()
