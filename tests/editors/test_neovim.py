"""The plugin in real, headless Neovim, against the real server."""

from contextlib import suppress

import pytest

from tests.editors import models
from tests.editors.tools import ROOT, eventually, program
from tests.formats.cntk.builder import crosswise

pytestmark = pytest.mark.editor


class Neovim:
    def __init__(self, remote, folder):
        self.remote = remote
        self.folder = folder
        self.command = remote.command
        self.lua = remote.exec_lua

    def edit(self, name, content=None):
        if content is not None:
            (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        self.command(f"edit {self.remote.funcs.fnameescape(str(self.folder / name))}")

    def text(self):
        return "\n".join(self.remote.current.buffer[:])

    def codes(self):
        found = self.lua("return vim.diagnostic.get(0, { severity = { min = vim.diagnostic.severity.WARN } })")
        return [(each["code"], each["lnum"] + 1) for each in found]

    def is_served(self):
        return self.lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0")

    def go_to(self, word, after=""):
        eventually(self.is_served)
        self.remote.funcs.cursor(*models.place_of(self.text(), word, after))

    def word(self):
        return self.remote.funcs.expand("<cword>")

    def hover(self):
        self.lua("vim.lsp.buf.hover()")
        window = eventually(lambda: self.lua("return vim.b.lsp_floating_preview"))
        shown = "\n".join(self.lua("return vim.fn.getbufline(vim.fn.winbufnr(...), 1, '$')", window))
        self.command("fclose!")
        return shown

    def notices(self):
        return "\n".join(self.lua("return _G.notices"))


@pytest.fixture
def nvim(tmp_path):
    import pynvim

    program("opgraph")
    folder = tmp_path / "módels 100%"
    folder.mkdir()
    arguments = ["--embed", "--headless", "--clean", "-n", "--cmd", f"lua vim.opt.rtp:prepend([[{ROOT}/nvim-client]])"]
    remote = pynvim.attach("child", argv=[program("nvim"), *arguments])
    remote.exec_lua("_G.notices = {}; vim.notify = function(message) table.insert(_G.notices, message) end")
    remote.api.set_current_dir(str(folder))
    yield Neovim(remote, folder)
    with suppress(EOFError):
        remote.quit()
    remote.close()


def test_faults_follow_the_typing(nvim):
    nvim.edit("scale.onnxtxt", models.MISSPELT)
    eventually(lambda: nvim.codes() == [("undefined-name", 5)])
    assert nvim.remote.eval("synIDattr(synID(4, 13, 1), 'name')") == "onnxOperator"
    nvim.command("5s/hiden/hidden/")
    eventually(lambda: nvim.codes() == [])


def test_hover_and_placeholder_jump(nvim):
    nvim.edit("pair.onnxtxt", models.CROSSWISE)
    nvim.go_to("product")
    assert "float32[5, 3]" in nvim.hover()
    nvim.go_to("first")
    nvim.lua("vim.lsp.buf.definition()")
    eventually(lambda: nvim.word() == "right")


def test_rename(nvim):
    nvim.edit("pair.onnxtxt", models.CROSSWISE)
    nvim.go_to("product")
    nvim.lua("vim.lsp.buf.rename('scores')")
    eventually(lambda: nvim.text() + "\n" == models.CROSSWISE.replace("product", "scores"))


def test_quick_fix(nvim):
    nvim.edit("scale.onnxtxt", models.MISSPELT)
    eventually(nvim.codes)
    nvim.go_to("hiden")
    nvim.lua("vim.lsp.buf.code_action({ apply = true, filter = function(fix) return fix.isPreferred end })")
    eventually(lambda: "Neg (hidden)" in nvim.text() and nvim.codes() == [])


@pytest.mark.parametrize("in_project", [True, False])
def test_listing_follows_its_model(nvim, in_project):
    if in_project:
        (nvim.folder / "opgraph.toml").touch()
    model = models.write_binary(nvim.folder / "net.onnx", width=5)
    nvim.edit("net.onnx")
    eventually(lambda: [code for code, _ in nvim.codes()] == ["shape-mismatch"])
    models.write_binary(model, "Sigmoid")
    eventually(lambda: "Sigmoid" in nvim.text() and nvim.codes() == [])
    nvim.go_to("h", after="Sigmoid")
    assert "float32[N, 300]" in nvim.hover()


def test_no_write_reaches_the_model(nvim):
    import pynvim

    model = models.write_binary(nvim.folder / "net.onnx")
    original = model.read_bytes()
    nvim.edit("net.onnx")
    eventually(lambda: "MatMul" in nvim.text())
    nvim.command("setlocal modifiable | 1delete")
    with pytest.raises(pynvim.NvimError, match="E382"):
        nvim.command("w!")
    for write in ("w! net.onnx", "1,2w! net.onnx", "w! >> net.onnx", "silent! wall!", "silent! saveas! net.onnx"):
        nvim.command(write)
        assert model.read_bytes() == original, write
    assert "never replaces a file" in nvim.notices()
    nvim.command("w copy.txt")
    assert (nvim.folder / "copy.txt").read_text() == nvim.text() + "\n"


def test_opening_a_model_again_keeps_one_listing(nvim):
    models.write_binary(nvim.folder / "net.onnx")
    for step in ("edit net.onnx", "split net.onnx", "edit", "enew", "edit net.onnx"):
        nvim.command(step)
    eventually(lambda: "MatMul" in nvim.text() and nvim.is_served())
    assert [window.buffer.number for window in nvim.remote.windows] == [nvim.remote.current.buffer.number] * 2


def test_a_quickfix_entry_leads_to_its_line_in_the_listing(nvim):
    model = models.write_binary(nvim.folder / "net.onnx")
    nvim.remote.funcs.setqflist([{"filename": str(model), "lnum": 5}])
    nvim.command("cfirst")
    eventually(lambda: "MatMul" in nvim.text())
    nvim.command("cfirst")
    assert nvim.remote.funcs.line(".") == 5


def test_cntk_listing(nvim):
    nvim.edit("swap.model", crosswise())
    eventually(lambda: "Minus" in nvim.text())
    nvim.go_to("minuend")
    nvim.lua("vim.lsp.buf.definition()")
    eventually(lambda: nvim.word() == "left")


def test_edit_as_text_then_build(nvim):
    import onnx

    models.write_binary(nvim.folder / "net.onnx")
    nvim.edit("net.onnx")
    eventually(nvim.is_served)
    nvim.command("Opgraph edit")
    eventually(lambda: nvim.remote.current.buffer.options["modifiable"] and nvim.is_served())
    nvim.command("%s/Relu/Tanh/ | Opgraph build net.onnx")
    assert "exists" in nvim.notices()
    nvim.command("Opgraph build tanh.onnx")
    eventually(lambda: "Wrote" in nvim.notices())
    built = onnx.load(nvim.folder / "tanh.onnx").graph
    assert [node.op_type for node in built.node] == ["MatMul", "Tanh"]
    assert onnx.numpy_helper.to_array(built.initializer[0]).sum() == 1200


def test_an_action_on_a_listing_asks_for_a_size_and_a_file(nvim):
    import onnx

    models.write_binary(nvim.folder / "net.onnx")
    nvim.edit("net.onnx")
    nvim.go_to("N,")
    nvim.lua("vim.ui.input = function(asked, answer) answer(asked.default or '8') end")
    nvim.lua("vim.lsp.buf.code_action({ apply = true, context = { only = { 'refactor.rewrite' } } })")
    eventually(lambda: "Fixed N = 8. Wrote" in nvim.notices())
    assert onnx.load(nvim.folder / "net.rewritten.onnx").graph.input[0].type.tensor_type.shape.dim[0].dim_value == 8


def test_set_input_and_draw(nvim):
    models.write_binary(nvim.folder / "net.onnx")
    nvim.edit("net.onnx")
    eventually(nvim.is_served)
    nvim.command("Opgraph input x=7,4")
    nvim.command("Opgraph draw depth=1 around=h net.svg")
    eventually(lambda: "Wrote" in nvim.notices())
    assert "[7, 300]" in (nvim.folder / "net.svg").read_text()
    nvim.command("Opgraph draw around=nothing other.dot")
    eventually(lambda: "no value 'nothing'" in nvim.notices())


def test_targets(nvim):
    nvim.edit("pad.onnxtxt", models.WRAPPED)
    nvim.go_to("Pad")
    eventually(lambda: "openvino@2026.5" in nvim.remote.funcs.getcompletion("Opgraph target openv", "cmdline"))
    nvim.command("Opgraph target openvino@2026.5 opencv")
    eventually(lambda: nvim.codes() == [("unsupported-by-target", 5)])
    assert "openvino 2026.5 takes" in nvim.hover()
    nvim.command("5s/wrap/edge/")
    eventually(lambda: nvim.codes() == [])
    nvim.command("5s/edge/wrap/")
    eventually(lambda: nvim.codes() == [("unsupported-by-target", 5)])
    nvim.command("Opgraph target")
    eventually(lambda: nvim.codes() == [])
    nvim.command("Opgraph target openvinno")
    eventually(lambda: "'openvinno' is not a target" in nvim.notices())


def test_explain(nvim):
    def listed():
        return "\n".join(entry["text"] for entry in nvim.remote.funcs.getqflist())

    nvim.edit("explained.onnxtxt", models.CROSSWISE)
    eventually(nvim.is_served)
    nvim.command("Opgraph explain Segmentation fault")
    eventually(lambda: "Cannot tell" in listed())
    assert nvim.remote.current.window.cursor[0] == 1
    nvim.remote.funcs.setreg('"', models.RUNTIME_ERROR)
    nvim.command("Opgraph explain")
    eventually(lambda: nvim.word() == "MatMul")
    assert "Axis 0 is 5, from axis 0 of the input 'right'." in listed()


def test_diff(nvim):
    models.write_binary(nvim.folder / "old.onnx")
    models.write_binary(nvim.folder / "new.onnx", "Sigmoid")
    nvim.command("Opgraph diff old.onnx new.onnx")
    eventually(lambda: "1 node changed" in nvim.notices())
    lines = nvim.remote.current.buffer[:]
    marked = [line for number, line in enumerate(lines, 1) if nvim.remote.funcs.diff_hlID(number, 1)]
    assert marked == ["  y = Sigmoid (h)"]


def test_only_graphs_are_served(nvim):
    for name, text in models.UNRELATED.items():
        nvim.edit(name, text)
        assert nvim.text() + "\n" == text
    assert nvim.lua("return #vim.lsp.get_clients({ _uninitialized = true })") == 0
    nvim.edit("tokenizer.model", b"\x0a\x03\x01\x02piece\n")
    assert nvim.remote.current.buffer.name == str(nvim.folder / "tokenizer.model")
    assert "piece" in nvim.text()
    nvim.edit("graph.pbtxt", models.TEXTPROTO)
    eventually(lambda: nvim.codes() == [("undefined-name", 2)])
    assert nvim.remote.current.buffer.options["filetype"] == "pbtxt"


def test_a_missing_server_is_named(nvim):
    nvim.lua("vim.lsp.config('opgraph', { cmd = { 'opgraph-is-not-here' } })")
    models.write_binary(nvim.folder / "net.onnx")
    nvim.edit("net.onnx")
    assert ":help opgraph-setup" in nvim.text()
