"""Shortcuts for tests that analyse a model given as text."""

from pathlib import Path
from textwrap import dedent

from opgraph.checks.report import report
from opgraph.diagnostics.problems import Severity
from opgraph.text.document import TextDocument
from opgraph.workspace import loading

EXAMPLES = Path(__file__).parents[1] / "examples"
HEADER = '<ir_version: 10, opset_import: ["" : 20, "local" : 1]>\n'


def onnx_text(text):
    """A graph with a usual header. The graph's first line is line 2."""
    return HEADER + dedent(text).lstrip("\n")


def analyse(text, overrides=None, path=None):
    return loading.analyse(loading.read_text(text, path), overrides)


def analyse_file(path, overrides=None):
    return loading.analyse(loading.read_file(path), overrides)


def findings(analysis):
    return report(analysis).findings


def marks(analysis, loud=False):
    """Each finding's code and line, counted from 1. `loud` keeps only errors and warnings."""
    document = TextDocument(analysis.model.text)
    return [
        (finding.code, document.line_of(finding.span.start) + 1)
        for finding in findings(analysis)
        if not loud or finding.severity in (Severity.ERROR, Severity.WARNING)
    ]


def type_of(analysis, value_id):
    """The type of a value of the top-level graph. `str` of it reads like `float32[N, 3]`."""
    return analysis.type_of(analysis.find_value(value_id))
