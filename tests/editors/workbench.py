"""VS Code, as code-server on loopback with the packaged extension installed, driven through Chromium.

Each gesture is made once, when the window shows that it is ready for it. A request that gets lost fails its test.
"""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.editors import models
from tests.editors.tools import PATIENCE_SECONDS, ROOT, eventually, program

VSIX = ROOT / "vscode-client" / "opgraph.vsix"
_PALETTE_MILLISECONDS = 5_000
_SERVING = "--auth none --disable-telemetry --disable-update-check --disable-proxy"
_OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.reduceMotion": "on",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": False,
    "editor.autoClosingBrackets": "never",
    "editor.autoClosingQuotes": "never",
    "files.autoSave": "afterDelay",
    "files.autoSaveDelay": 100,
    "git.enabled": False,
    "security.workspace.trust.enabled": False,
    "telemetry.telemetryLevel": "off",
    "workbench.enableExperiments": False,
    "extensions.autoCheckUpdates": False,
    "json.schemaDownload.enable": False,
    "npm.fetchOnlinePackageInfo": False,
}


@contextmanager
def _code_server(home, path, settings, others):
    """Yields its address."""
    assert VSIX.exists(), "Package the extension first: npm run package, in vscode-client."
    command = Path(program("code-server"))
    # Its extension host needs the Node.js beside it.
    environment = os.environ | {"PATH": f"{command.parent}{os.pathsep}{path}", "EXTENSIONS_GALLERY": "{}"}
    # With VSCODE_CLI it keeps this PATH, and does not take that of a login shell.
    environment |= {"XDG_CONFIG_HOME": str(home), "XDG_DATA_HOME": str(home), "VSCODE_CLI": "1"}
    (home / "User").mkdir()
    (home / "User" / "settings.json").write_text(json.dumps(_SETTINGS | settings))
    base = [command, "--user-data-dir", home, "--extensions-dir", home / "extensions"]
    installing = [word for package in (VSIX, *others) for word in ("--install-extension", package)]
    subprocess.run([*base, *installing], env=environment, check=True, timeout=PATIENCE_SECONDS)
    log = home / "code-server.log"
    with log.open("w") as output:
        arguments = [*base, "--bind-addr", "127.0.0.1:0", *_SERVING.split()]
        server = subprocess.Popen(arguments, env=environment, stdout=output, stderr=output, start_new_session=True)
    try:
        yield eventually(lambda: re.search(r"listening on (http://\S+)", log.read_text()))[1]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def launch(home, folder, path=None, settings=None, other_extensions=()):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with (
        _code_server(home, path or os.environ["PATH"], settings or {}, other_extensions) as address,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=_OFFLINE.split())
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(f"{address}?folder={folder}")
        page.locator(".explorer-folders-view").wait_for()
        # The window is there before it knows of any extension. Ours opens its log when it is activated.
        eventually(lambda: list(home.glob("logs/*/exthost*/opgraph.opgraph/opgraph.log")))
        yield Workbench(page, folder, expect)
        browser.close()


class Workbench:
    def __init__(self, page, folder, expect):
        self.page = page
        self.folder = folder
        self.expect = expect
        self.editor = page.locator(".editor-instance .monaco-editor[data-uri]").first
        self.lines = self.editor.locator(".view-lines").first
        self.errors = self.editor.locator(".squiggly-error")
        self.status = page.locator("[id='opgraph.opgraph.status']")
        self.targets = page.locator("[id='opgraph.opgraph.targets']")
        self.language = page.locator("[id='status.editor.mode']")
        self.position = page.locator("[id='status.editor.selection']")
        self._prompt = page.locator(".quick-input-widget input")

    def _pick(self, typed, label):
        from playwright.sync_api import TimeoutError as NotShownError

        entry = self.page.locator(".quick-input-list .label-name").get_by_text(label, exact=True).first

        def is_offered():
            # The palette has the commands that applied when it was opened, and those for a graph may come later.
            self.page.keyboard.press("F1")
            self.expect(self._prompt).to_be_focused()
            self._prompt.fill(typed)
            try:
                entry.wait_for(timeout=_PALETTE_MILLISECONDS)
            except NotShownError:
                self.page.keyboard.press("Escape")
                return False
            return True

        eventually(is_offered)
        entry.click()

    def run(self, command):
        self._pick(f">{command}", command)

    def answer(self, title, text):
        self.expect(self.page.locator(".quick-input-title")).to_contain_text(title)
        self._prompt.fill(text)
        self._prompt.press("Enter")
        self.expect(self._prompt).to_be_hidden()

    def toggle_choice(self, title, label):
        """Ticks or clears one row of a picker that takes several, and accepts the picker."""
        self.expect(self.page.locator(".quick-input-title")).to_contain_text(title)
        widget = self.page.locator(".quick-input-widget")
        widget.locator(".quick-input-list .label-name").get_by_text(label, exact=True).click()
        widget.get_by_role("button", name="OK").click()
        self.expect(widget).to_be_hidden()

    def explorer_row(self, name):
        """Waits until the explorer shows every file, since its rows move whenever one appears."""
        self.page.get_by_label("Refresh Explorer").first.dispatch_event("click")
        rows = self.page.locator(".explorer-folders-view .label-name")
        eventually(lambda: sorted(rows.all_text_contents()) == sorted(file.name for file in self.folder.iterdir()))
        return rows.get_by_text(name, exact=True)

    def open(self, name, text=None):
        """Opens a file by a double click, and waits until its text has the focus."""
        if text is not None:
            (self.folder / name).write_text(text)
        self.explorer_row(name).dblclick()
        shown = self.page.locator(f".editor-instance .monaco-editor[data-uri*='{name}']")
        shown.wait_for()
        if name.endswith(".onnx"):
            # The binary's own tab gives way to the listing, and moves the focus as it closes.
            self.expect(self.page.locator(".tabs-container .tab").get_by_text(name, exact=True)).to_have_count(0)
        self.expect(shown).to_contain_class("focused")

    def expect_graph(self, summary):
        """Waits until the active editor is known to hold a graph. The palette offers some commands only then."""
        self.expect(self.status).to_contain_text(summary)
        self.expect(self.page.locator(".editor-actions").get_by_label("Show Graph")).to_be_visible()

    def text(self):
        """The lines on the screen."""
        by_height = "lines => lines.sort((a, b) => a.offsetTop - b.offsetTop).map(line => line.textContent).join('\\n')"
        return self.lines.locator(".view-line").evaluate_all(by_height).replace("\xa0", " ")

    def go_to(self, text, word, after=""):
        line, column = models.place_of(text, word, after)
        self._pick(f":{line}:{column}", re.compile(rf"line {line}\b.* {column}\b"))
        self.expect(self._prompt).to_be_hidden()
        self.expect_cursor(text, word, after)
        self.expect(self.editor).to_contain_class("focused")

    def expect_cursor(self, text, word, after=""):
        line, column = models.place_of(text, word, after)
        self.expect(self.position).to_contain_text(re.compile(rf"Ln {line}, Col ({column}|{column + len(word)})\b"))

    def expect_hover(self, words, screenshot=None):
        self.run("Show or Focus Hover")
        self.expect(self.page.locator(".monaco-hover").filter(has_text=words).first).to_be_visible()
        if screenshot:
            self.page.screenshot(path=screenshot)
        self.page.keyboard.press("Escape")

    def close_all(self):
        # The click closes any pop-up. Escape would hand the focus to a picture, which takes it late, from the palette.
        self.page.locator(".part.statusbar").click(position={"x": 600, "y": 10})
        self.run("View: Close All Editors")
        self.expect(self.page.locator(".tabs-container .tab")).to_have_count(0)

    def accept_file_name(self, name):
        self.expect(self._prompt).to_have_value(str(self.folder / name))
        self.page.locator(".quick-input-widget .quick-input-action .monaco-button:visible").first.click()
        self.expect(self._prompt).to_be_hidden()


class Panel:
    """The picture of the graph in the active editor."""

    def __init__(self, code, is_open=False):
        if not is_open:
            code.expect_graph("node")
            code.run("opgraph: Show Graph")
        self.frame = code.page.frame_locator("iframe.webview.ready").frame_locator("#active-frame")
        self.canvas = self.frame.locator("#canvas")
        self.frame.locator(".box").first.wait_for()

    def box(self, name):
        return self.frame.locator(f".box[data-name={json.dumps(name)}]")

    def arrows(self):
        script = """canvas => {
            const names = new Map([...canvas.querySelectorAll('.box')].map(({ dataset }) => [dataset.id, dataset.name]))
            const ends = ({ dataset }) => [names.get(dataset.source), names.get(dataset.target)]
            return [...canvas.querySelectorAll('.arrow')].map(ends)
        }"""
        return set(map(tuple, self.canvas.evaluate(script)))
