import pytest

from opgraph.shapes.windows import Window, slide
from tests.support import analyse, onnx_text, type_of


@pytest.mark.parametrize(
    ("size", "kernel", "stride", "padding", "floor", "ceil", "ceil_inside"),
    [
        # The windows fit exactly.
        (6, 2, 2, (0, 0), 3, 3, 3),
        # The last window starts at 4, which is the last element.
        (5, 2, 2, (0, 0), 2, 3, 3),
        # The windows start at -1, 1, 3 and 5, and 5 is in the padding.
        (5, 2, 2, (1, 1), 3, 4, 3),
        # The windows start at -1, 1, 3 and 5, and 5 is the last element.
        (6, 3, 2, (1, 1), 3, 4, 4),
        # The windows start at 0, 3 and 6, and 6 is past the end.
        (5, 1, 3, (0, 0), 2, 3, 2),
    ],
)
def test_each_rounding_counts_its_own_windows(size, kernel, stride, padding, floor, ceil, ceil_inside):
    for rounding, places in {"floor": floor, "ceil": ceil, "ceil_inside": ceil_inside}.items():
        assert slide(size, Window(kernel, stride, padding=padding, rounding=rounding)) == places, rounding


def test_onnx_pooling_drops_a_window_that_starts_in_the_padding():
    text = onnx_text("""
        net (float[1, 1, 5, 6] x) => (float[?, ?, ?, ?] y) {
          y = MaxPool <kernel_shape = [2, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (x)
        }
        """)
    assert str(type_of(analyse(text), "y")) == "float32[1, 1, 3, 4]"
