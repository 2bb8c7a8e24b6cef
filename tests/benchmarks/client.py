"""Just enough of an LSP client to time a server: heavier ones show in the figures."""

import json
import re
import subprocess
import sys
from pathlib import Path


class Client:
    """Edits one document at a time, and reads the server only while it waits for something."""

    def __init__(self, folder, python=sys.executable, capabilities=None):
        command = [python, "-m", "opgraph", "serve"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.folder, self.uri, self.text, self.serial = folder, "", "", 0
        self.request("initialize", processId=None, rootUri=None, capabilities=capabilities or {})
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
        self.process.stdin.flush()

    def receive(self):
        header = b"".join(iter(lambda: self.process.stdout.readline().strip(), b""))
        return self.process.stdout.read(int(re.search(rb"Content-Length: (\d+)", header)[1]))

    def messages(self):
        while True:
            yield json.loads(self.receive())

    def request(self, method, **params):
        self.serial += 1
        self.send(id=self.serial, method=method, params=params)
        answer = next(message for message in self.messages() if message.get("id") == self.serial)
        if "error" in answer:
            raise RuntimeError(f"{method} failed: {answer['error']}")
        return answer["result"]

    def open(self, name, text):
        self.uri, self.text, self.version = (self.folder / name).as_uri(), text, 0
        document = {"uri": self.uri, "languageId": "", "version": 0, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def position(self, offset):
        """For ASCII text."""
        return {"line": self.text.count("\n", 0, offset), "character": offset - 1 - self.text.rfind("\n", 0, offset)}

    def prepare_change(self, start, end, new):
        """The message is built apart from sending it, so that the client's own work is not timed."""
        change = {"range": {"start": self.position(start), "end": self.position(end)}, "text": new}
        self.text, self.version = self.text[:start] + new + self.text[end:], self.version + 1
        params = {"textDocument": {"uri": self.uri, "version": self.version}, "contentChanges": [change]}
        return {"method": "textDocument/didChange", "params": params}

    def await_codes(self, wanted):
        """Wait for marks on the newest version whose codes satisfy `wanted`."""
        for message in self.messages():
            params = message.get("params") or {}
            current = (params.get("uri"), params.get("version")) == (self.uri, self.version)
            if current and wanted({mark.get("code") for mark in params["diagnostics"]}):
                return

    def peak_megabytes(self):
        """Linux only."""
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024

    def close(self):
        self.process.kill()
        self.process.wait()
