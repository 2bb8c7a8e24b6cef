"""The packaged extension in real VS Code, against the real server."""

import re

import onnx
import pytest

from opgraph.workspace.loading import read_file
from tests.editors import models
from tests.editors.tools import eventually
from tests.editors.workbench import Panel
from tests.formats.cntk.builder import crosswise
from tests.support import onnx_text

pytestmark = pytest.mark.editor


def listing_of(model):
    """The screen cannot tell line numbers: it may have scrolled."""
    return read_file(model).model.text


def test_squiggle_and_quick_fix(code):
    code.open("scale.onnxtxt", models.MISSPELT)
    code.expect(code.errors).to_have_count(1)
    code.expect(code.language).to_have_text("ONNX Text")
    code.expect(code.status).to_contain_text("onnx: 2 nodes")
    code.go_to(models.MISSPELT, "hiden")
    # VS Code asks for fixes by itself after the cursor moves, and cancels any request that is under way.
    code.expect(code.editor.locator("[class*='lightbulb-auto']")).to_be_visible()
    code.page.keyboard.press("Control+.")
    code.expect(code.page.locator(".action-widget .monaco-list-row.focused")).to_contain_text("hidden")
    code.page.keyboard.press("Enter")
    code.expect(code.lines).to_contain_text("Neg (hidden)")
    code.expect(code.errors).to_have_count(0)


def test_hover_placeholder_jump_and_rename(code):
    code.open("pair.onnxtxt", models.CROSSWISE)
    code.expect(code.status).to_contain_text("onnx")
    code.go_to(models.CROSSWISE, "product")
    code.expect_hover("float32[5, 3]")
    code.go_to(models.CROSSWISE, "first")
    code.run("Go to Definition")
    code.expect_cursor(models.CROSSWISE, "right", after="local.Mix")

    name = code.page.locator(".rename-box input")
    code.page.keyboard.press("F2")
    code.expect(name).to_be_focused()
    name.fill("tall")
    name.press("Enter")
    eventually(lambda: (code.folder / "pair.onnxtxt").read_text() == models.CROSSWISE.replace("right", "tall"))


def test_listing_follows_its_model(code):
    model = models.write_binary(code.folder / "net.onnx", width=5)
    code.open("net.onnx")
    code.expect(code.errors).to_have_count(1)
    code.expect(code.page.locator(".tabs-container .tab")).to_have_text(["net.onnx.listing"])
    rewritten = models.write_binary(model, "Sigmoid").read_bytes()
    code.expect(code.lines).to_contain_text("Sigmoid")
    code.expect(code.errors).to_have_count(0)

    code.expect_graph("onnx: 2 nodes")
    code.run("opgraph: Set Input Shape...")
    code.answer("Set an input's shape", "x=7,4")
    code.expect(code.status).to_contain_text("assuming x: float32[7, 4]")
    code.go_to(listing_of(model), "h", after="Sigmoid")
    code.expect_hover("float32[7, 300]")
    code.page.keyboard.type("x")
    code.expect(code.page.get_by_text("Cannot edit in read-only editor").first).to_be_attached()
    assert model.read_bytes() == rewritten


def test_explain(code):
    code.open("explained.onnxtxt", models.CROSSWISE)
    code.expect_graph("onnx: 3 nodes")
    code.run("opgraph: Explain Runtime Error...")
    code.answer("Explain a runtime's error", models.RUNTIME_ERROR)
    code.expect(code.position).to_contain_text(f"Ln {models.place_of(models.CROSSWISE, 'MatMul')[0]},")
    code.expect(code.page.locator(".part.panel")).to_contain_text("probably means the MatMul node")
    code.run("View: Toggle Panel Visibility")


def test_compare_models(code):
    old = models.write_binary(code.folder / "before.onnx")
    models.write_binary(code.folder / "after.onnx", "Sigmoid")
    code.open("after.onnx")
    code.run("opgraph: Compare Models...")
    # The dialogue fills in its own text once it has listed the folder.
    code.expect(code.page.locator(".quick-input-list")).to_contain_text(old.name)
    code.answer("The old model", str(old))
    comparison = code.page.locator(".monaco-diff-editor")
    code.expect(comparison.locator(".editor.modified")).to_contain_text("y = Sigmoid (h)")
    code.expect(comparison.locator(".editor.modified .line-insert")).to_have_count(1)
    code.expect(code.page.get_by_text("1 node changed").first).to_be_attached()
    code.page.get_by_role("button", name="Show in Graph").click()
    code.expect(Panel(code, is_open=True).frame.locator(".box[data-remark=changed] .title")).to_have_text("Sigmoid")


def test_the_status_item_says_what_is_assumed(code, tmp_path):
    def expect_tooltip(words):
        code.expect(code.status).to_have_attribute("aria-label", re.compile(re.escape(words)))

    code.open("assumed.onnxtxt", models.MISSPELT.replace("hiden", "hidden"))
    expect_tooltip("image: float32[N, 4]")
    # The model is sound under each of these, so no change of its marks can prompt the item.
    settings = code.folder / "opgraph.toml"
    settings.write_text('[inputs."assumed.onnxtxt"]\nimage = [2, 4]\n')
    code.expect(code.status).to_have_text(re.compile(r"2 nodes, assuming image: float32\[2, 4\]\s*$"))
    settings.write_text('[inputs."assumed.onnxtxt"]\nimage = [2, 6]\n')
    code.expect(code.status).to_contain_text("1 check off")
    expect_tooltip("The check declared-shape-mismatch is off")
    code.status.hover()
    code.expect(code.page.locator(".workbench-hover")).to_contain_text("image: float32[2, 6] (assumed)")
    code.page.screenshot(path=tmp_path / "tooltip.png")
    settings.write_text('[axes."assumed.onnxtxt"]\nN = "1..64"\n')
    code.expect(code.status).to_contain_text("assuming N = 1..64")
    settings.write_text("")
    code.expect(code.status).not_to_contain_text("assuming")

    code.run("Notifications: Clear All Notifications")
    code.run("opgraph: Set Input Shape...")
    code.answer("Set an input's shape", "image=")
    code.run("opgraph: Set Input Shape...")
    code.answer("Set an input's shape", "image=32x32")
    # There is one message, since the entry that was left as it was filled in is no mistake.
    code.expect(code.page.locator(".notification-toast")).to_have_text([re.compile("'image' has rank 2")])
    code.expect(code.status).not_to_contain_text("assuming")
    code.run("Notifications: Clear All Notifications")


def test_a_closed_model_s_problem_leads_to_its_line(code):
    model = models.write_binary(code.folder / "unopened.onnx", width=6).rename(code.folder / "unopened.onnx.bak")
    label = code.explorer_row(model.name).locator("xpath=ancestor::*[contains(@class, 'explorer-item')]")
    code.expect(label).to_have_attribute("aria-label", re.compile("1 error in this model"))
    code.run("View: Focus Problems (Errors, Warnings, Infos)")
    code.page.locator(".markers-panel .monaco-list-row").filter(has_text="[6, 300]").first.click()
    code.expect(code.lines).to_contain_text("MatMul")
    code.expect(code.position).to_contain_text(f"Ln {models.place_of(listing_of(model), 'MatMul')[0]},")
    code.expect(code.language).to_contain_text("ONNX Text")
    code.run("View: Toggle Panel Visibility")
    model.unlink()


def test_a_listing_opens_with_its_weights_folded(code):
    onnx.save(onnx.parser.parse_model(models.encoder(12)), code.folder / "layers.onnx")
    code.open("layers.onnx")
    code.expect(code.editor.locator(".inline-folded")).to_have_count(1)
    code.expect(code.lines).to_contain_text("Gather")
    code.expect(code.lines).not_to_contain_text("float[4,4] w3")


def test_source_actions_say_why_they_cannot_apply_and_schedules_are_picked(code):
    nodes = "g (float[2] x) => (float[2] y) {\n  b = Abs (x)\n  a = Neg (x)\n  y = Add (a, b)\n}\n"
    rows = code.page.locator(".action-widget .monaco-list-row")
    code.open("cyclic.onnxtxt", onnx_text(nodes.replace("Abs (x)", "Abs (y)")))
    code.expect(code.errors.first).to_be_attached()
    code.run("Source Action...")
    for title, reason in (("Sort the", "has a cycle"), ("Schedule the", "has a cycle"), ("Fix all", "No fault here")):
        code.expect(rows.filter(has_text=title)).to_contain_text(reason)
    code.page.keyboard.press("Escape")

    code.open("scheduled.onnxtxt", onnx_text(nodes))
    code.expect_graph("3 nodes")
    code.run("Source Action...")
    code.expect(rows.filter(has_text="Schedule the nodes")).to_have_count(1)
    code.page.keyboard.press("Enter")
    code.answer("Schedule the nodes", "by name")
    eventually(lambda: code.text().index("Neg") < code.text().index("Abs"))


def test_an_empty_file_is_offered_a_model(code):
    code.open("empty.onnxtxt", "")
    code.run("Trigger Suggest")
    code.expect(code.page.locator(".suggest-widget .monaco-list-row.focused")).to_contain_text("model")
    code.page.keyboard.press("Enter")
    code.expect_graph("onnx: 1 node")


def test_targets_are_picked_on_the_status_bar(code, tmp_path):
    code.open("pad.onnxtxt", models.WRAPPED)
    code.expect(code.targets).to_contain_text("No target")
    code.targets.click()
    code.toggle_choice("Choose targets", "openvino@2026.5")
    code.expect(code.targets).to_contain_text("openvino 2026.5")
    code.expect(code.errors).to_have_count(1)
    assert "openvino@2026.5" in (code.folder / ".vscode" / "settings.json").read_text()
    code.go_to(models.WRAPPED, "Pad")
    code.expect_hover("openvino 2026.5 takes", screenshot=tmp_path / "hover.png")

    code.go_to(models.WRAPPED, "wrap")
    code.page.keyboard.press("Control+D")
    code.page.keyboard.type("edge")
    code.expect(code.lines).to_contain_text('"edge"')
    code.expect(code.errors).to_have_count(0)

    code.targets.click()
    code.toggle_choice("Choose targets", "openvino@2026.5")
    code.expect(code.targets).to_contain_text("No target")
    code.open("net.pbtxt", models.TEXTPROTO)
    code.expect(code.status).to_contain_text("tensorflow")
    code.expect(code.targets).to_be_hidden()


def test_edit_as_text_then_build(code):
    import onnx

    models.write_binary(code.folder / "source.onnx")
    code.open("source.onnx")
    code.expect_graph("onnx: 2 nodes")
    code.run("opgraph: Edit as Text")
    code.expect(code.page.locator(".tab.active")).to_contain_text("source.onnxtxt")
    code.expect(code.page.locator(".editor-actions").get_by_label("Edit as Text")).to_be_hidden()
    code.expect_graph("onnx: 2 nodes")
    code.run("opgraph: Build Binary Model...")
    code.accept_file_name("source.built.onnx")
    built = code.folder / "source.built.onnx"
    eventually(built.exists)
    assert onnx.numpy_helper.to_array(onnx.load(built).graph.initializer[0]).sum() == 1200


def test_an_action_on_a_listing_asks_for_a_size_and_a_file(code):
    import onnx

    models.write_binary(code.folder / "sized.onnx")
    code.open("sized.onnx")
    code.expect_graph("onnx: 2 nodes")
    code.go_to(code.text(), "N,")
    code.run("opgraph: Rewrite Here...")
    code.page.locator(".quick-input-list").get_by_text("Fix the size of 'N'...").click()
    code.expect(code.page.locator(".quick-input-title")).to_contain_text("Fix the size of N")
    code.page.keyboard.type("8\n")
    code.accept_file_name("sized.rewritten.onnx")
    written = code.folder / "sized.rewritten.onnx"
    eventually(written.exists)
    assert onnx.load(written).graph.input[0].type.tensor_type.shape.dim[0].dim_value == 8


def test_cntk_listing(code):
    (code.folder / "swap.model").write_bytes(crosswise())
    code.explorer_row("swap.model").click(button="right")
    item = code.page.get_by_role("menuitem", name="Open Model Listing")
    item.hover()
    code.page.keyboard.press("Enter")
    code.expect(code.status).to_contain_text("cntk")
    code.expect(code.lines).to_contain_text("Minus")
    listing = code.text()
    code.go_to(listing, "minuend")
    code.run("Go to Definition")
    code.expect_cursor(listing, "left", after="block.Difference")


def test_only_graphs_are_taken_over(code):
    code.open("graph.pbtxt", models.TEXTPROTO)
    code.expect(code.language).to_have_text("Graph Textproto")
    code.expect(code.errors).to_have_count(1)
    code.open("dump.txt", "Add [id A] ''\n |x [id B]\n |y [id C]\n")
    code.expect(code.status).to_contain_text("theano")
    for name, text in models.UNRELATED.items():
        code.open(name, text)
        code.expect(code.status).to_be_hidden()
        code.expect(code.language).to_have_text("JSON" if name.endswith(".json") else "Plain Text")
        code.expect(code.errors).to_have_count(0)


def test_settings_apply_live_and_outlast_a_restart(code):
    code.open("again.onnxtxt", models.MISSPELT)
    code.expect(code.errors).to_have_count(1)
    settings = code.folder / ".vscode" / "settings.json"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text('{"opgraph.rules": {"undefined-name": "warning"}}')
    warnings = code.editor.locator(".squiggly-warning")
    code.expect(warnings).to_have_count(1)
    code.run("opgraph: Restart Server")
    code.run("opgraph: Show Log")
    code.expect(code.page.locator(".output-view .view-line").filter(has_text="Starting /").nth(1)).to_be_visible()
    code.run("View: Toggle Panel Visibility")
    code.open("again.onnxtxt")
    code.expect(code.status).to_contain_text("onnx: 2 nodes")
    code.expect(warnings).to_have_count(1)

    settings.write_text('{"opgraph.server.path": "bin/absent"}')
    code.expect(code.page.locator(".notifications-toasts")).to_contain_text("bin/absent, which is not a program")
    code.expect(warnings).to_have_count(0)
    settings.write_text("{}")
    code.expect(code.errors).to_have_count(1)
