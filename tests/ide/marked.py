"""Models with the cursor marked `$0`, and expected places marked «so»."""

import re

from opgraph.text.spans import Span
from tests.support import analyse, onnx_text


def marked(text, overrides=None, path=None):
    """The analysis, the cursor's offset and the expected spans."""
    plain, offset, spans, opened = "", None, [], 0
    for piece in re.split(r"(\$0|«|»)", text if text.startswith("ir_version") else onnx_text(text)):
        if piece == "$0":
            offset = len(plain)
        elif piece == "«":
            opened = len(plain)
        elif piece == "»":
            spans.append(Span(opened, len(plain)))
        else:
            plain += piece
    return analyse(plain, overrides, path), offset, spans


CALLS = """
g (float[N,3] x, float[5] z, float[3] w) => (float[N,3] a, float[5] b) {
  [first] a = local.Twice (x)
  [second] b = local.Twice (z)
}
<domain: "local", opset_import: ["" : 20]>
Twice (p) => (q) {
  q = Add (p, p)
}
"""

LOOP = """
g (int64 n, bool go, float[2] start, float[2] step) => (float[2] total) {
  [loop] total = Loop (n, go, start) <body = turn (int64 i, bool on, float[2] sum) => (bool still, float[2] next) {
    still = Identity (on)
    next = Add (sum, step)
  }>
}
"""


def mark(text, *places):
    """Each place is a piece of the text with marks put in."""
    for place in places:
        plain = re.sub(r"\$0|«|»", "", place)
        assert text.count(plain) == 1, plain
        text = text.replace(plain, place)
    return text
