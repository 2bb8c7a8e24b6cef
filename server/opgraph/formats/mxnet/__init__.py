"""MXNet: symbol JSON, and the text that `dump --style mxnet` prints."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.formats.base.format import Format
from opgraph.formats.mxnet.read.recognition import JSON, syntax_of
from opgraph.graph.conventions import Conventions
from opgraph.graph.model import Model
from opgraph.operators.docs import OperatorDocs
from opgraph.operators.driver import Driver

if TYPE_CHECKING:
    from opgraph.analysis.analysis import Analysis
    from opgraph.formats.base.writing import Writer


class Mxnet(Format):
    name = "mxnet"
    usual_suffixes = ("-symbol.json",)

    def text_syntax(self, text: str) -> str | None:
        return syntax_of(text)

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        from opgraph.formats.mxnet.read.dump_reader import read_dump
        from opgraph.formats.mxnet.read.json_reader import read_json

        return read_json(text, path) if syntax == JSON else read_dump(text, path)

    def stored_beside(self, model: Model) -> Sequence[str]:
        return ["*.params"]

    def conventions(self, model: Model) -> Conventions:
        from opgraph.formats.mxnet.conventions import MxnetConventions

        return MxnetConventions(model)

    def driver(self, model: Model) -> Driver:
        from opgraph.formats.mxnet.driver import MxnetDriver

        return MxnetDriver(model)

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
