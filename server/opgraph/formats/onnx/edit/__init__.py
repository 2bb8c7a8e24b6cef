"""Editing ONNX's three text syntaxes."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.formats.base.writing import Writer
from opgraph.formats.onnx.edit.messages import OnnxMessageWriter
from opgraph.formats.onnx.edit.textual import TextualWriter


def writer_for(analysis: Analysis) -> Writer:
    return TextualWriter(analysis) if analysis.model.syntax == "text" else OnnxMessageWriter(analysis)
