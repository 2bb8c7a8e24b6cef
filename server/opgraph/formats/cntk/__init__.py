"""CNTK v2 models, shown as listings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.analysis.analysis import Analysis, Semantics
from opgraph.formats.base.format import Bytes, Format
from opgraph.graph.model import Model
from opgraph.operators.docs import OperatorDocs

if TYPE_CHECKING:
    from opgraph.formats.base.comparing import Comparing


class Cntk(Format):
    name = "cntk"
    usual_suffixes = (".model", ".dnn", ".cmf")

    def is_binary_model(self, data: Bytes) -> bool:
        from opgraph.formats.cntk.read.container import is_cntk_file

        return is_cntk_file(data)

    def read_binary(self, data: Bytes, path: Path) -> Model:
        from opgraph.formats.cntk.read.reader import read_model

        return read_model(data, path)

    def semantics(self, model: Model) -> Semantics:
        from opgraph.formats.cntk.conventions import CntkConventions, CntkValidation
        from opgraph.formats.cntk.driver import CntkDriver
        from opgraph.formats.cntk.notation import CntkNotation

        return Semantics(CntkConventions(model), CntkDriver(model), CntkValidation(model), CntkNotation(model))

    def comparing(self, analysis: Analysis) -> Comparing:
        from opgraph.formats.cntk.comparing import CntkComparing

        return CntkComparing(analysis)

    def operator_docs(self, model: Model) -> OperatorDocs:
        from opgraph.formats.cntk.docs import CntkDocs

        return CntkDocs(model)

    def dump_styles(self) -> Mapping[str, Callable[[Analysis], str]]:
        return {"cntk": _dump}


def _dump(analysis: Analysis) -> str:
    from opgraph.formats.cntk.dump import dump_function

    return dump_function(analysis)


FORMAT = Cntk()
