"""How a binary's listing shows what is particular to ONNX."""

from __future__ import annotations

from opgraph.formats.base.listing import Spelling, literals
from opgraph.graph.model import Graph, Model


class OnnxSpelling(Spelling):
    def header(self, model: Model, graph: Graph) -> dict[str, str]:
        fields = super().header(model, graph)
        for key in ("ir_version", "model_version"):
            if key in fields and model.properties[key].isdecimal():
                fields[key] = model.properties[key]
        entries = list(fields.items())
        if graph.imports:
            entries.insert(1, ("opset_import", literals.imports(graph.imports.items())))
        return dict(entries)
