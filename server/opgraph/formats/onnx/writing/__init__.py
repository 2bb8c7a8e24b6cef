"""Editing ONNX's three text syntaxes."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.writing.messages import OnnxMessageWriter
from opgraph.formats.onnx.writing.textual import TextualWriter
from opgraph.formats.writing import Writer


def writer_for(analysis: Analysis) -> Writer:
    return TextualWriter(analysis) if analysis.model.syntax == "text" else OnnxMessageWriter(analysis)
