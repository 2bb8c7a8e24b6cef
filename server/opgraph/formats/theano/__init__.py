"""The text that Theano's `debugprint` and PyTensor's `dprint` write."""

from __future__ import annotations

from pathlib import Path

from opgraph.formats.base.format import Format
from opgraph.graph.conventions import Conventions
from opgraph.graph.model import Model
from opgraph.operators.driver import Driver


class Theano(Format):
    name = "theano"

    def text_syntax(self, text: str) -> str | None:
        from opgraph.formats.theano.read.recognition import is_dump

        return "dump" if is_dump(text) else None

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        from opgraph.formats.theano.read.reader import read_dump

        return read_dump(text, path)

    def conventions(self, model: Model) -> Conventions:
        from opgraph.formats.theano.conventions import TheanoConventions

        return TheanoConventions(model)

    def driver(self, model: Model) -> Driver:
        from opgraph.formats.theano.driver import TheanoDriver

        return TheanoDriver(model)


FORMAT = Theano()
