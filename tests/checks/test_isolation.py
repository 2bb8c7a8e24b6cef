"""A bug in one rule or check is reported, and costs only its own findings."""

import pytest

from opgraph.analysis.analysis import Analysis
from opgraph.inference import evaluation
from opgraph.workspace import loading
from tests.support import analyse, marks, onnx_text

pytestmark = pytest.mark.logs_failure
TEXT = onnx_text("""
    net (float[2, 3] x) => (float[?, ?] y) {
      a = Tanh (x)
      b = MatMul (x, x)
      y = Sum (a, b, gone)
    }""")


def fail(*_, **__):
    raise RuntimeError("a bug")


def test_a_rule_that_fails(caplog):
    format_, model = loading.read_text(TEXT)
    semantics = format_.semantics(model)
    failing = semantics._replace(driver=lambda ctx: (fail if ctx.operation.name == "Tanh" else semantics.driver)(ctx))
    analysis = Analysis("onnx", model, failing)
    analysis.advance()
    assert marks(analysis) == [("internal-error", 3), ("shape-mismatch", 4), ("undefined-name", 5)]
    assert "a bug" in caplog.text


def test_a_failure_outside_any_rule(caplog, monkeypatch):
    monkeypatch.setattr(evaluation, "contradiction", fail)
    assert marks(analyse(TEXT)) == [("internal-error", 2), ("shape-mismatch", 4), ("undefined-name", 5)]
    assert "a bug" in caplog.text


def test_a_check_that_fails(caplog, monkeypatch):
    analysis = loading.analyse(loading.read_text(TEXT))
    monkeypatch.setattr(analysis.validation, "model_problems", fail)
    assert marks(analysis) == [("internal-error", 2), ("shape-mismatch", 4), ("undefined-name", 5)]
    assert "a bug" in caplog.text


def test_a_finding_whose_part_cannot_be_located_is_marked_on_its_statement():
    analysis = loading.analyse(loading.read_text(TEXT))
    analysis.model.locate = fail
    for node in analysis.model.main.nodes:
        node.layout = None
    assert marks(analysis) == [("shape-mismatch", 4), ("undefined-name", 5)]
