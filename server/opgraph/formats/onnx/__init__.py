"""ONNX: the textual syntax, textproto, JSON and binaries."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.analysis.analysis import Analysis, Semantics
from opgraph.analysis.targets import Target
from opgraph.formats.base.format import Bytes, EditableText, Format
from opgraph.graph.model import Model, Node
from opgraph.operators.docs import OperatorDocs

if TYPE_CHECKING:
    from opgraph.formats.base.comparing import Comparing
    from opgraph.formats.base.completion import Template
    from opgraph.formats.base.leads import Lead
    from opgraph.formats.base.rewriting import RewriteRequest, Rewritten
    from opgraph.formats.base.writing import Writer
    from opgraph.graph.tensors.sources import Progress
    from opgraph.text.spans import Edit


class Onnx(Format):
    name = "onnx"
    suffixes = (".onnx", ".onnxtxt", ".onnxtext", ".onnxjson")
    usual_runtime = "onnxruntime"
    has_editable_binaries = True
    has_rewrites = True

    def skeleton(self, suffix: str) -> Template | None:
        from opgraph.formats.onnx.edit.templates import SKELETON

        return SKELETON if suffix in (".onnxtxt", ".onnxtext") else None

    def text_syntax(self, text: str) -> str | None:
        from opgraph.formats.onnx.read.recognition import text_syntax

        return text_syntax(text)

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        if syntax == "text":
            from opgraph.formats.onnx.read.textual.reader import read_textual

            return read_textual(text, path)
        from opgraph.formats.onnx.read.messages.reader import read_message_text

        return read_message_text(text, syntax, path)

    def is_binary_model(self, data: Bytes) -> bool:
        from opgraph.formats.onnx.read.binary_recognition import is_binary_model

        return is_binary_model(data)

    def read_binary(self, data: Bytes, path: Path) -> Model:
        from opgraph.formats.onnx.read.messages.reader import read_binary

        return read_binary(data, path)

    def editable_text(self, path: Path) -> EditableText:
        from opgraph.formats.onnx.roundtrip.editable import editable_text

        return editable_text(path)

    def build(
        self, text: str, syntax: str, folder: Path, output: Path, *, in_place: bool = False, allow_absent: bool = False
    ) -> tuple[str, ...]:
        from opgraph.formats.onnx.roundtrip.build import build

        return build(text, syntax, folder, output, in_place=in_place, allow_absent=allow_absent)

    def reorder_binary(self, model: Model, nodes: Sequence[Node], output: Path) -> tuple[str, ...]:
        from opgraph.formats.onnx.roundtrip.binary import reorder_binary

        return reorder_binary(model, nodes, output)

    def rewrite(
        self, model: Model, request: RewriteRequest, output: Path, progress: Progress | None = None
    ) -> Rewritten:
        from opgraph.formats.onnx.rewrite.run import rewrite

        return rewrite(self, model, request, output, progress)

    def rewrite_text(self, model: Model, request: RewriteRequest) -> tuple[list[Edit], Rewritten]:
        from opgraph.formats.onnx.rewrite.run import rewrite_text

        return rewrite_text(self, model, request)

    def semantics(self, model: Model) -> Semantics:
        from opgraph.formats.onnx.checks.validation import OnnxValidation
        from opgraph.formats.onnx.conventions import OnnxConventions
        from opgraph.formats.onnx.driver import OnnxDriver
        from opgraph.formats.onnx.notation import OnnxNotation

        return Semantics(OnnxConventions(model), OnnxDriver(model), OnnxValidation(model), OnnxNotation())

    def target_names(self) -> Sequence[str]:
        from opgraph.formats.onnx.targets import MODULES

        return list(MODULES)

    def target_versions(self, name: str) -> Sequence[str]:
        from opgraph.formats.onnx.targets import family

        return family(name).versions(name)

    def target(self, name: str, version: str) -> Target:
        from opgraph.formats.onnx.targets import family

        return family(name).target(name, version)

    def error_leads(self, analysis: Analysis, message: str) -> Sequence[Lead]:
        from opgraph.formats.onnx.runtime_errors.leads import leads_in

        return leads_in(analysis, message)

    def comparing(self, analysis: Analysis) -> Comparing:
        from opgraph.formats.onnx.comparing import OnnxComparing

        return OnnxComparing(analysis)

    def operator_docs(self, model: Model) -> OperatorDocs:
        from opgraph.formats.onnx.docs import OnnxDocs

        return OnnxDocs(model)

    def writer(self, analysis: Analysis) -> Writer:
        from opgraph.formats.onnx.edit import writer_for

        return writer_for(analysis)


FORMAT = Onnx()
