"""The rule for any node: check it against its operator's signature, then infer its results."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.meaning import meaning_of
from opgraph.graph.model import Model
from opgraph.graph.types import TensorType
from opgraph.shapes.application import Application


class MxnetOperators:
    def __init__(self, model: Model) -> None:
        self._model = model

    def __call__(self, app: Application) -> Sequence[TensorType]:
        if meaning := meaning_of(app.operation):
            app.problems += meaning.problems
        return ()
