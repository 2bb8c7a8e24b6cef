import pytest

from tests.lsp.editor import binary
from tests.support import onnx_text

pytestmark = pytest.mark.asyncio(loop_scope="session")

WEIGHT = f"float[200] w = {{{'1, ' * 199}nan}}"
DIVERGED = onnx_text(f"net (float[200] x) => (float[200] y) <{WEIGHT}> {{ y = Mul (x, w) }}")


async def test_a_binary_is_scanned_in_the_workspace_and_as_a_listing(editor, folder):
    path = folder / "m.onnx"
    path.write_bytes(binary(DIVERGED))
    editor.report_change(path)
    await editor.file_marks(path, "bad-value")
    uri, _ = await editor.open_listing(path)
    [mark] = await editor.marks(uri, "bad-value")
    assert mark["message"].startswith("'w' holds NaN in 1 of its 200 elements")
    editor.close(uri)
