"""The text that Theano's `debugprint` and PyTensor's `dprint` write."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.analysis.analysis import Analysis, Semantics
from opgraph.formats.base.format import Format
from opgraph.graph.model import Model

if TYPE_CHECKING:
    from opgraph.formats.base.comparing import Comparing


class Theano(Format):
    name = "theano"

    def text_syntax(self, text: str) -> str | None:
        from opgraph.formats.theano.read.recognition import is_dump

        return "dump" if is_dump(text) else None

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        from opgraph.formats.theano.read.reader import read_dump

        return read_dump(text, path)

    def semantics(self, model: Model) -> Semantics:
        from opgraph.formats.theano.conventions import TheanoConventions, TheanoNotation, TheanoValidation
        from opgraph.formats.theano.driver import TheanoDriver

        return Semantics(TheanoConventions(model), TheanoDriver(model), TheanoValidation(model), TheanoNotation())

    def comparing(self, analysis: Analysis) -> Comparing:
        from opgraph.formats.theano.comparing import TheanoComparing

        return TheanoComparing(analysis)


FORMAT = Theano()
