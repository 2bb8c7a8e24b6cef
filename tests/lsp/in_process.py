"""A client whose server runs in the test's own process."""

import asyncio
import json

from opgraph.lsp.server import create_session
from tests.lsp.editor import until
from tests.support import onnx_text


def chain(count):
    nodes = "".join(f"v{i + 1} = Neg (v{i})\n" for i in range(count))
    return onnx_text(f"g (float[2] v0) => (float[2] v{count}) {{\n{nodes}}}\n")


class Client:
    """Runs a session in this process, so that tests can look at what it holds on to."""

    def __init__(self):
        self.session, self.answers, self.published, self.last_id = create_session(), {}, {}, 0
        self.session.protocol.set_writer(self, include_headers=False)

    def write(self, data):
        message = json.loads(data)
        if "method" not in message:
            assert message["id"] is None or message["id"] not in self.answers
            self.answers[message["id"]] = message
        elif "id" in message:
            asyncio.get_running_loop().call_soon(lambda: self.send(id=message["id"], result=None))
        elif message["method"] == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]

    def send(self, **message):
        self.session.protocol.receive(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def post(self, method, **params):
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        return self.last_id

    async def answer(self, number):
        await until(lambda: number in self.answers)
        return self.answers.pop(number)

    async def error(self, method, **params):
        return (await self.answer(self.post(method, **params)))["error"]["code"]

    def tell(self, action, uri, version=None, text=None, **params):
        document = {"uri": uri, "languageId": "x", "version": version, "text": text}
        self.send(method=f"textDocument/did{action}", params={"textDocument": document, **params})

    async def codes(self, uri, version):
        await self.session.view(uri)
        assert self.published[uri]["version"] == version
        return [mark.get("code") for mark in self.published[uri]["diagnostics"]]
