"""Apply an edit, analyse the outcome, and run models in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf import json_format, text_format

from opgraph.formats.base.text_lists import merged
from opgraph.ide.actions import Request, actions_at
from opgraph.ide.rename import renamable_at
from opgraph.text.spans import Span, apply_edits
from tests.support import analyse, findings, marks, onnx_text

SPELLINGS = {
    "text": lambda text: text,
    "textproto": lambda text: text_format.MessageToString(proto(text)),
    "one-line textproto": lambda text: text_format.MessageToString(proto(text), as_one_line=True),
    "json": lambda text: json_format.MessageToJson(proto(text)),
    "minified json": lambda text: json_format.MessageToJson(proto(text), indent=None),
}
in_every_syntax = pytest.mark.parametrize("spelt", SPELLINGS.values(), ids=SPELLINGS)


def model(text):
    return text if text.lstrip().startswith("<") else onnx_text(text)


def proto(text):
    """By onnx's own parsers, so that an edit which only ours accepts fails."""
    text = text.lstrip()
    if text.startswith(("<", "#")) and "=>" in text:
        return onnx.parser.parse_model(text)
    return (json_format.Parse if text.startswith("{") else text_format.Parse)(text, onnx.ModelProto())


def run(model_, batch=1, **given):
    """The outputs in order, for inputs that depend only on their position and shape."""
    if isinstance(model_, str):
        model_ = proto(model_).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model_, options)
    feeds = {}
    for position, wanted in enumerate(session.get_inputs()):
        shape = [size if isinstance(size, int) else batch for size in wanted.shape]
        dtype = wanted.type[len("tensor(") : -1].replace("float", "float32")
        feeds[wanted.name] = np.asarray(np.random.default_rng(position).normal(size=shape) * 3).astype(dtype)
    return [output.tolist() for output in session.run(None, feeds | given)]


def codes(text):
    """Some fixtures give an input a default on purpose."""
    return [code for code, _ in marks(analyse(text)) if code != "weight-as-input"]


def edited(text, edits):
    return apply_edits(text, merged(edits))


def offered(text, code=None, at=None, only=()):
    """The fixes, by title, on the first finding with a code, or at a piece of the text."""
    analysis = analyse(text)
    found = findings(analysis)
    span = next(each.span for each in found if each.code == code) if code else Span(*[text.index(at)] * 2)
    return {action.fix.title: action.fix for action in actions_at(analysis, found, Request(span, only))}


def fixed(text, title, code=None, at=None):
    fixes = offered(text, code, at)
    chosen = [fix for name, fix in fixes.items() if name.startswith(title)]
    assert chosen, list(fixes)
    return edited(text, chosen[0].edits())


def renamed(text, at, name):
    """`at` is a piece of the text, whose last character the cursor is before."""
    return edited(text, renamable_at(analyse(text), text.index(at) + len(at) - 1).rename(name))
