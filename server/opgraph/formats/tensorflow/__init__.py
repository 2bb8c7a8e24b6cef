"""TensorFlow: GraphDef, MetaGraphDef and SavedModel, as textproto and as binaries."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.analysis.analysis import Analysis, Semantics
from opgraph.formats.base.format import Bytes, Format
from opgraph.graph.model import Model
from opgraph.operators.docs import OperatorDocs

if TYPE_CHECKING:
    from opgraph.formats.base.comparing import Comparing
    from opgraph.formats.base.writing import Writer


class TensorFlow(Format):
    name = "tensorflow"
    suffixes = ("saved_model.pb", "saved_model.pbtxt")
    usual_suffixes = (".pb", ".pbtxt", ".meta")

    def text_syntax(self, text: str) -> str | None:
        from opgraph.formats.tensorflow.read.recognition import text_container

        return text_container(text) and "textproto"

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        from opgraph.formats.tensorflow.read.reader import read_text

        return read_text(text, path)

    def is_binary_model(self, data: Bytes) -> bool:
        from opgraph.formats.tensorflow.read.recognition import binary_container

        return binary_container(data) is not None

    def read_binary(self, data: Bytes, path: Path) -> Model:
        from opgraph.formats.base.listing import list_model
        from opgraph.formats.tensorflow.read.reader import read_binary
        from opgraph.formats.tensorflow.read.spelling import TensorFlowSpelling

        model = read_binary(data, path)
        list_model(model, TensorFlowSpelling())
        return model

    def stored_beside(self, model: Model) -> Sequence[str]:
        """The values of variables are in a checkpoint, which a SavedModel keeps in a folder."""
        return ["*.index", "*.data-*-of-*", "checkpoint", "variables/*", "assets/*"]

    def semantics(self, model: Model) -> Semantics:
        from opgraph.formats.tensorflow.conventions import TensorFlowConventions, TensorFlowNotation
        from opgraph.formats.tensorflow.driver import TensorFlowDriver
        from opgraph.formats.tensorflow.validation import TensorFlowValidation

        return Semantics(
            TensorFlowConventions(model), TensorFlowDriver(model), TensorFlowValidation(model), TensorFlowNotation()
        )

    def comparing(self, analysis: Analysis) -> Comparing:
        from opgraph.formats.tensorflow.comparing import TensorFlowComparing

        return TensorFlowComparing(analysis)

    def operator_docs(self, model: Model) -> OperatorDocs:
        from opgraph.formats.tensorflow.docs import TensorFlowDocs

        return TensorFlowDocs(model)

    def writer(self, analysis: Analysis) -> Writer:
        from opgraph.formats.tensorflow.edit.writer import TensorFlowWriter

        return TensorFlowWriter(analysis)


FORMAT = TensorFlow()
