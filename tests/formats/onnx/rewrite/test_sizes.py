"""The nodes that compute a size from the inputs' shapes."""

from pathlib import Path

import numpy as np
import pytest

from opgraph.formats.onnx.rewrite.draft import Draft, NodeWriter
from opgraph.formats.onnx.rewrite.sizes import SizeWriter
from opgraph.graph.dimensions import floor_divide, subtract, symbol
from tests.formats.onnx.rewrite.running import parsed, results


@pytest.mark.parametrize(("rows", "columns"), [(7, 2), (2, 7)])
def test_a_quotient_is_rounded_down_also_below_zero(rows, columns):
    model = parsed("g (float[a, b] x) => (int64[1] y) { y = Size (x) }")
    writer, a, b = NodeWriter(Draft(None, model, None, Path()), model.graph), symbol("a"), symbol("b")
    size = SizeWriter(writer, {a: ("x", 0), b: ("x", 1)}).size(floor_divide(subtract(a, b), 4))
    writer.add("Identity", size, output="y")
    writer.finish()
    assert results(model, {"x": np.zeros((rows, columns), np.float32)}) == [(rows - columns) // 4]
