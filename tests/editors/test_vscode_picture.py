"""The picture's panel in real VS Code."""

from xml.etree import ElementTree

import pytest

from tests.editors import models
from tests.editors.tools import eventually
from tests.editors.workbench import Panel

pytestmark = pytest.mark.editor

OPENED = {
    ("right", "first"),
    ("left", "second"),
    ("first", "inner"),
    ("second", "inner"),
    ("inner", "mixed"),
    ("mixed", "finish"),
    ("finish", "y"),
}


@pytest.fixture
def panel(code, request):
    code.open(f"{request.node.name}.onnxtxt", models.CROSSWISE)
    return Panel(code)


def test_an_open_block_shows_which_argument_feeds_which_placeholder(panel):
    closed = {("left", "mix"), ("right", "mix"), ("mix", "finish"), ("finish", "y")}
    assert panel.arrows() == closed
    panel.frame.locator(".toggle").click()
    eventually(lambda: panel.arrows() == OPENED)
    assert {"[5, 2]", "[2, 3]", "[5, 3]"} <= set(panel.frame.locator(".label").all_text_contents())
    panel.frame.locator(".toggle").click()
    eventually(lambda: panel.arrows() == closed)


def test_arrows_follow_a_dragged_node(code, panel):
    before = panel.box("finish").bounding_box()
    tip = panel.frame.locator(".arrow[data-target$='finish'] .head")
    tip_before = tip.bounding_box()
    code.page.mouse.move(before["x"] + 10, before["y"] + 10)
    code.page.mouse.down()
    code.page.mouse.move(before["x"] + 130, before["y"] + 10, steps=4)
    code.page.mouse.up()
    eventually(lambda: panel.box("finish").bounding_box()["x"] == pytest.approx(before["x"] + 120, abs=2))
    assert tip.bounding_box()["x"] == pytest.approx(tip_before["x"] + 120, abs=2)
    dragged = panel.box("finish").bounding_box()
    panel.frame.locator(".toggle").click()
    eventually(lambda: panel.arrows() == OPENED)
    assert panel.box("finish").bounding_box() == pytest.approx(dragged, abs=2)
    panel.frame.get_by_role("button", name="Reset").click()
    eventually(lambda: panel.box("finish").bounding_box()["x"] < dragged["x"] - 50)


def test_text_and_picture_lead_to_each_other_and_edits_redraw(code, panel):
    panel.frame.get_by_role("button", name="Open level").click()
    panel.box("inner").click()
    panel.box("inner").press("Enter")
    code.expect(code.editor).to_contain_class("focused")
    code.expect_cursor(models.CROSSWISE, "MatMul")

    code.go_to(models.CROSSWISE, "Relu")
    code.expect(panel.box("finish")).to_have_attribute("aria-selected", "true")
    before = panel.box("finish").bounding_box()
    code.page.keyboard.type("No")
    code.expect(panel.box("finish")).to_contain_text("NoRelu")
    code.expect(panel.box("finish")).to_contain_class("error")
    assert panel.arrows() == OPENED
    assert panel.box("finish").bounding_box()["y"] == pytest.approx(before["y"], abs=3)


def test_keyboard_search_and_neighbourhood(code, panel):
    panel.canvas.press("/")
    code.page.keyboard.type("mix")
    code.page.keyboard.press("Enter")
    code.expect(panel.box("mix")).to_have_attribute("aria-selected", "true")
    code.page.keyboard.press("Escape")
    code.page.keyboard.press("Space")
    eventually(lambda: panel.arrows() == OPENED)
    code.page.keyboard.press("[")
    code.expect(panel.box("inner")).to_have_count(0)
    code.page.keyboard.press("ArrowDown")
    code.expect(panel.frame.locator("#details")).to_contain_text("product: float32[5, 3]")
    code.page.keyboard.press("a")
    code.expect(panel.frame.locator("#notes")).to_contain_text("Around 'left'")
    file = next(code.folder.glob("test_keyboard_search*"))
    file.write_text(models.CROSSWISE.replace("left", "renamed"))
    code.expect(panel.frame.locator("#notes")).to_contain_text("Around 'renamed'")


def test_find_and_faults_reach_into_folded_layers_and_the_view_outlasts_a_reload(code):
    code.open("layers.onnxtxt", models.encoder().replace("Flatten (shares2)", "Flaten (shares2)"))
    panel = Panel(code)
    panel.frame.locator("#search").fill("softmax")
    code.expect(panel.frame.locator("#matches")).to_have_text("3 matches")
    for number in (1, 2):
        panel.frame.locator("#search").press("Enter")
        code.expect(panel.frame.locator("#matches")).to_have_text(f"{number} of 3 matches")
    code.expect(panel.box("/encoder/layer.1/shares1")).to_have_attribute("aria-selected", "true")
    code.expect(panel.box("/encoder/layer.1/shares1")).to_be_in_viewport()

    panel.frame.get_by_role("button", name="1 fault").click()
    code.expect(panel.box("/encoder/layer.2/flat2")).to_have_attribute("aria-selected", "true")
    panel.frame.get_by_role("button", name="Shape arithmetic").click()
    code.expect(panel.box("/encoder/layer.2/shape2")).to_be_attached()

    with code.page.expect_navigation():
        code.run("Developer: Reload Window")
    code.expect(Panel(code, is_open=True).box("/encoder/layer.2/shape2")).to_be_attached()


def test_a_hostile_name_stays_text_on_screen_and_in_exports(code):
    name = "<img src=x onerror=alert(1)>"
    code.open("hostile.onnxtxt", models.CROSSWISE.replace("[finish]", f'["{name}"]'))
    panel = Panel(code)
    panel.box(name).click()
    code.expect(panel.box(name).locator(".line")).to_have_text(name)
    code.expect(panel.frame.locator("#details")).to_contain_text(name)
    code.expect(panel.frame.locator("img")).to_have_count(0)

    svg, png = code.folder / "hostile.svg", code.folder / "hostile.png"
    for file in (svg, png):
        panel.frame.get_by_role("button", name=file.suffix[1:].upper()).click()
        code.accept_file_name(file.name)
        eventually(lambda file=file: file.exists() and file.stat().st_size > 1000)
    assert {name, "Activation"} < {text.text for text in ElementTree.parse(svg).iterfind(".//{*}text")}
    assert png.read_bytes().startswith(b"\x89PNG")
