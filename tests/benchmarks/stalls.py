"""How long each action takes, as a ratio to onnx in the same run, and the longest stall of the server meanwhile.

python -m tests.benchmarks.stalls --nodes 100000 --layout flat decoder functions
python -m tests.benchmarks.stalls --only rename picture --python OTHER/bin/python

A stall is the wait for the answer to a trivial request, which is sent again and again until the server is idle.
"""

import argparse
import re
import sys
import tempfile
import time
from collections import deque
from contextlib import closing
from pathlib import Path
from statistics import median

import onnx

from opgraph.text.spans import Edit, minimal_edit
from tests.benchmarks.client import Client
from tests.benchmarks.keystrokes import timed
from tests.benchmarks.models import BLOCKS_PER_FUNCTION, LAYOUTS, NODES_PER_BLOCK, flat, middle_block

PING = {"textDocument": {"uri": "untitled:nothing"}, "position": {"line": 0, "character": 0}}
PING_PAUSE_SECONDS = 0.002
# The server frees what it no longer needs a little later, and that counts too.
AFTERMATH_SECONDS = 0.5
# A name is mistyped this long after a picture has been asked for.
HEAD_START_SECONDS = 0.1
CAPABILITIES = {
    "textDocument": {
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}},
            "dataSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        },
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    }
}


class PingingClient(Client):
    """Pings the server whenever it waits for it. It decodes nothing while a ping is out, so as not to time itself."""

    def __init__(self, folder, python):
        self.longest_stall, self.unread = 0.0, deque()
        super().__init__(folder, python, CAPABILITIES)

    def ping(self):
        began = time.perf_counter()
        self.send(id="ping", method="textDocument/hover", params=PING)
        while b'"ping"' not in (body := super().receive())[:50]:
            self.unread.append(body)
        self.longest_stall = max(self.longest_stall, time.perf_counter() - began)

    def receive(self):
        while not self.unread:
            time.sleep(PING_PAUSE_SECONDS)
            self.ping()
        return self.unread.popleft()

    def await_idle(self):
        self.request("opgraph/status", uri=self.uri)
        end = time.perf_counter() + AFTERMATH_SECONDS
        while time.perf_counter() < end:
            time.sleep(PING_PAUSE_SECONDS)
            self.ping()

    def replace(self, old, new):
        """Changes the first `old` in the text into `new`, by the smallest edit, and waits for its first marks."""
        start = self.text.index(old)
        self.send(**self.prepare_change(*minimal_edit(self.text, Edit(start, start + len(old), new))))
        self.await_codes(lambda codes: True)

    def ask(self, feature, **params):
        return self.request(f"textDocument/{feature}", textDocument={"uri": self.uri}, **params)

    def after(self, text):
        """Gives the position at the end of the first such text."""
        return self.position(self.text.index(text) + len(text))

    def ask_after(self, text, feature, **params):
        return self.ask(feature, position=self.after(text), **params)

    def actions_after(self, text, *kinds):
        here = self.after(text)
        return self.ask("codeAction", range={"start": here, "end": here}, context={"diagnostics": [], "only": kinds})

    def work_out(self, text, kind):
        return self.request("codeAction/resolve", **self.actions_after(text, kind)[0])["edit"]

    def command(self, name, **arguments):
        return self.request("workspace/executeCommand", command=f"opgraph.server.{name}", arguments=[arguments])


def edits(nodes, layout):
    """Gives each edit as the old text and the new."""
    block = middle_block(nodes)
    last = block + BLOCKS_PER_FUNCTION // 2 - 1 if layout == "functions" else nodes // NODES_PER_BLOCK - 1
    return {
        "name": (f"MatMul (norm{block}", f"MatMul (norm{block}z"),
        "line": (f"[dense{block}]", f"up{block - 1} = Neg (x)\n[dense{block}]"),
        "shape": (f"(norm{block}, w", f"(norm{block}, w2"),
        "cycle": (f"MatMul (norm{block}", f"MatMul (out{last}"),
        "header": ('"" : 20', '"" : 21'),
        "weight": ("gain = {1", "gain = {2"),
    }


def requests(client, block):
    value, weight = f"MatMul (norm{block}", "float[32] gain"
    here = client.after(value)
    screen = {"start": here, "end": {"line": here["line"] + 60, "character": 0}}

    def calls(direction):
        (item,) = client.ask_after(value, "prepareCallHierarchy")
        return client.request(f"callHierarchy/{direction}Calls", item=item)

    return {
        "status": lambda: client.request("opgraph/status", uri=client.uri),
        "hover": lambda: client.ask_after(value, "hover"),
        "hover-weight": lambda: client.ask_after(weight, "hover"),
        "hover-graph": lambda: client.ask_after("stack", "hover"),
        "lenses": lambda: client.ask("codeLens"),
        "definition": lambda: client.ask_after(value, "definition"),
        "references": lambda: client.ask_after(weight, "references", context={"includeDeclaration": True}),
        "highlights": lambda: client.ask_after(weight, "documentHighlight"),
        "completion": lambda: client.ask_after(value, "completion"),
        "signature": lambda: client.ask_after(value, "signatureHelp"),
        "outline": lambda: client.ask("documentSymbol"),
        "symbols": lambda: client.request("workspace/symbol", query="dense"),
        "folding": lambda: client.ask("foldingRange"),
        "tokens": lambda: (client.ask("semanticTokens/full"), client.ask("semanticTokens/range", range=screen)),
        "hints": lambda: client.ask("inlayHint", range=screen),
        "hierarchy": lambda: (calls("incoming"), calls("outgoing")),
        "actions": lambda: client.actions_after(value),
        "rename": lambda: client.ask_after(weight, "rename", newName="scale"),
        "duplicate": lambda: client.work_out(value, "refactor.duplicate"),
        "schedule": lambda: client.work_out(value, "source.schedule"),
        "picture": lambda: client.request("opgraph/picture", uri=client.uri),
        "picture-near": lambda: client.request("opgraph/picture", uri=client.uri, near=here),
        "draw": lambda: client.command("draw", uri=client.uri, output=(client.folder / "stack.dot").as_uri()),
        "set-input": lambda: [client.command("setInput", uri=client.uri, text=text) for text in ("x=2,8,32", "")],
        "build": lambda: client.command("build", uri=client.uri, output=(client.folder / "stack.onnx").as_uri()),
    }


def measure(client, nodes, layout, only):
    faulty, block = LAYOUTS[layout](nodes), middle_block(nodes)
    head = re.search(r"\[head\].*", faulty)[0]
    mended = head.replace("w2", "w")
    sound = faulty.replace(head, mended)
    peer = median(
        timed(lambda: onnx.checker.check_model(onnx.parser.parse_model(sound), full_check=True)) for _ in range(3)
    )
    print(f"{nodes:,} nodes, {layout}: onnx {peer * 1e3:,.0f} ms")

    def run(name, action):
        client.longest_stall = 0.0
        spent = timed(action)
        client.await_idle()
        figures = f"{spent * 1e3:8,.0f} ms ({spent / peer:.3f}), longest stall {client.longest_stall * 1e3:,.0f} ms"
        print(f"  {name:14}{figures}", flush=True)

    def prepare(old, new):
        client.replace(old, new)
        client.await_idle()

    def wanted(actions):
        return [(name, action) for name, action in actions.items() if not only or name in only]

    run("open", lambda: (client.open("stack", faulty), client.await_codes(lambda codes: "shape-mismatch" in codes)))
    prepare(head, mended)
    for name, (old, new) in wanted(edits(nodes, layout)):
        run(name, lambda old=old, new=new: client.replace(old, new))
        run(f"{name}-undo", lambda old=old, new=new: client.replace(new, old))
    for name, action in wanted(requests(client, block)):
        run(name, action)

    # An edit must not wait for a long request that is under way.
    long_requests = {
        "name-drawing": ("opgraph/picture", {"uri": client.uri}),
        "name-lenses": ("textDocument/codeLens", {"textDocument": {"uri": client.uri}}),
    }
    for name, (method, params) in wanted(long_requests):
        old, new = edits(nodes, layout)["name"]
        client.send(id=name, method=method, params=params)
        time.sleep(HEAD_START_SECONDS)
        run(name, lambda old=old, new=new: client.replace(old, new))
        prepare(new, old)

    # The fixes need something to mend: two nodes that are out of order, and a label that is repeated.
    first, second = f"[dense{block}] up{block} = MatMul (norm{block}, w)", f"act{block} = Gelu (up{block})"
    prepare(f"{first}\n{second}", f"[dense{block}] {second}\n{first}")
    marked = f"Gelu (up{block}"
    fixes = {
        "quick-fix": lambda: client.work_out(marked, "quickfix"),
        "sort": lambda: client.work_out(marked, "source.sort"),
        "fix-all": lambda: client.work_out(marked, "source.fixAll"),
    }
    for name, action in wanted(fixes):
        run(name, action)
    print(f"  peak {client.peak_megabytes():.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--layout", choices=LAYOUTS, nargs="+", default=["flat"])
    parser.add_argument("--only", nargs="+", metavar="ACTION", help="the actions to run, by the names that are printed")
    parser.add_argument("--python", default=sys.executable, help="runs the server, to measure another installation")
    arguments = parser.parse_args()
    for layout in arguments.layout:
        with tempfile.TemporaryDirectory() as folder, closing(PingingClient(Path(folder), arguments.python)) as client:
            client.open("warm", flat(10))
            client.await_idle()
            measure(client, arguments.nodes, layout, arguments.only)


if __name__ == "__main__":
    main()
