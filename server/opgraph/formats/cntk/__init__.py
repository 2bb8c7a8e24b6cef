"""CNTK v2 models, shown as listings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.formats.base.format import Bytes, Format
from opgraph.graph.conventions import Conventions
from opgraph.graph.model import Model
from opgraph.operators.context import Rule

if TYPE_CHECKING:
    from opgraph.analysis.analysis import Analysis


class Cntk(Format):
    name = "cntk"
    usual_suffixes = (".model", ".dnn", ".cmf")

    def is_binary_model(self, data: Bytes) -> bool:
        from opgraph.formats.cntk.read.container import is_cntk_file

        return is_cntk_file(data)

    def read_binary(self, data: Bytes, path: Path) -> Model:
        from opgraph.formats.cntk.read.reader import read_model

        return read_model(data, path)

    def conventions(self, model: Model) -> Conventions:
        from opgraph.formats.cntk.conventions import CntkConventions

        return CntkConventions(model)

    def rule(self, model: Model) -> Rule:
        from opgraph.formats.cntk.driver import CntkRule

        return CntkRule(model)

    def dump_styles(self) -> Mapping[str, Callable[[Analysis], str]]:
        return {"cntk": _dump}


def _dump(analysis: Analysis) -> str:
    from opgraph.formats.cntk.dump import dump_function

    return dump_function(analysis)


FORMAT = Cntk()
