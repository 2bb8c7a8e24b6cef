"""MXNet: symbol JSON, and the text that `dump --style mxnet` prints."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.analysis.analysis import Analysis, Semantics
from opgraph.formats.base.format import Format
from opgraph.graph.model import Model
from opgraph.operators.docs import OperatorDocs

if TYPE_CHECKING:
    from opgraph.formats.base.comparing import Comparing
    from opgraph.formats.base.writing import Writer


class Mxnet(Format):
    name = "mxnet"
    usual_suffixes = ("-symbol.json",)

    def text_syntax(self, text: str) -> str | None:
        from opgraph.formats.mxnet.read.recognition import syntax_of

        return syntax_of(text)

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        from opgraph.formats.mxnet.read.dump_reader import read_dump
        from opgraph.formats.mxnet.read.json_reader import read_json
        from opgraph.formats.mxnet.read.recognition import JSON

        return read_json(text, path) if syntax == JSON else read_dump(text, path)

    def has_trailing_comments(self, syntax: str) -> bool:
        return False

    def stored_beside(self, model: Model) -> Sequence[str]:
        return ["*.params"]

    def semantics(self, model: Model) -> Semantics:
        from opgraph.formats.mxnet.conventions import MxnetConventions, MxnetNotation
        from opgraph.formats.mxnet.driver import MxnetDriver
        from opgraph.formats.mxnet.validation import MxnetValidation

        conventions = MxnetConventions(model)
        return Semantics(conventions, MxnetDriver(model), MxnetValidation(model), MxnetNotation(conventions))

    def comparing(self, analysis: Analysis) -> Comparing:
        from opgraph.formats.mxnet.comparing import MxnetComparing

        return MxnetComparing(analysis)

    def operator_docs(self, model: Model) -> OperatorDocs:
        from opgraph.formats.mxnet.docs import MxnetDocs

        return MxnetDocs(model)

    def writer(self, analysis: Analysis) -> Writer:
        from opgraph.formats.mxnet.edit.writer import writer_for

        return writer_for(analysis)

    def dump_styles(self) -> Mapping[str, Callable[[Analysis], str]]:
        return {"mxnet": _dump}


def _dump(analysis: Analysis) -> str:
    from opgraph.formats.mxnet.dump import dump_nodes

    return dump_nodes(analysis)


FORMAT = Mxnet()
