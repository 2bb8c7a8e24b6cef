"""What edits of an ONNX model have in common, whatever its syntax."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.formats.base.seeding import Seeder
from opgraph.formats.base.text_lists import Piece
from opgraph.formats.base.writing import Writer
from opgraph.formats.onnx.checks.header import ir_version_of
from opgraph.formats.onnx.edit.imports import version_to_import
from opgraph.formats.onnx.edit.seeds import OnnxSeeder
from opgraph.formats.onnx.roundtrip.stamp import find_stamp
from opgraph.formats.onnx.schemas import show_opset
from opgraph.formats.onnx.versions import IMPORT, IR_VERSION, allows_ir_version, allows_opset, operators_of
from opgraph.graph.dimensions import Dim, Expr
from opgraph.graph.model import Graph, Node, Value
from opgraph.graph.types import TensorType
from opgraph.shapes.declarations import filled
from opgraph.text.names import quoted
from opgraph.text.spans import Edit

_LAST_IR_WITH_WEIGHTS_AS_INPUTS = 3


class OnnxWriter(Writer):
    can_cut_inputs = True
    syntaxes: Mapping[str, str] = {
        ".onnx": "binary",
        ".pb": "binary",
        **dict.fromkeys((".onnxtxt", ".onnxtext"), "text"),
        **dict.fromkeys((".textproto", ".txtpb", ".pbtxt", ".prototxt"), "textproto"),
        **dict.fromkeys((".json", ".onnxjson"), "json"),
    }

    def cut_down(self, removed: Collection[Node], functions: Collection[Graph], outputs: Sequence[Value]) -> list[Edit]:
        main = self.model.main
        if not (old := main.outputs):
            raise RefusalError("The graph lists no outputs. Give it one first.")
        pieces = [
            self.declaration(old[0], node.outputs[port], stated_type(self.analysis, Value(node, port)))
            for node, port in outputs
        ]
        return super().cut_down(removed, functions, outputs) + self.replace_statements(main, old, pieces)

    def cut_between(
        self, removed: Collection[Node], functions: Collection[Graph], outputs: Sequence[Value], inputs: Sequence[Value]
    ) -> list[Edit]:
        main = self.model.main
        if not (old := main.inputs):
            raise RefusalError("The graph lists no inputs. Give it one first.")
        pieces = []
        for value in inputs:
            name, type_ = value.node.outputs[value.port], stated_type(self.analysis, value)
            if not type_.dtype:
                raise RefusalError(f"The type of {quoted(name)} is unknown, and an input needs one. Declare it first.")
            pieces.append(self.declaration(old[0], name, type_))
        # The list of inputs loses and gains members in one edit, which keeps its commas right.
        gone, listed = {node.start for node in removed}, {node.start for node in old}
        first, *others = self.lists_of(main, old)
        edits = []
        for found in (first, *others):
            staying = [index for index, member in enumerate(found.members) if member.start not in gone]
            edits += found.rewrite([*(pieces if found is first else ()), *staying], keep_comments=False)
        return edits + self.cut_down([node for node in removed if node.start not in listed], functions, outputs)

    @abstractmethod
    def declaration(self, sibling: Node, name: str, type_: TensorType) -> Piece:
        """Writes one more input or output, for the list that `sibling` is in."""

    @abstractmethod
    def add_attribute(self, node: Node, name: str, value: int | float) -> list[Edit]: ...

    def seeder(self) -> Seeder:
        return OnnxSeeder(self.analysis, self.add_attribute)

    def declarable(self, dim: Dim) -> Dim:
        return _declarable(dim)

    def must_list_weights_as_inputs(self) -> bool:
        return 0 < (ir_version_of(self.model) or 0) <= _LAST_IR_WITH_WEIGHTS_AS_INPUTS

    def import_version(self, domain: str) -> int | None:
        return version_to_import(self.model, domain)

    def lower_header(self, subject: str, limit: int) -> Iterator[tuple[str, Callable[[], list[Edit]]]]:
        domain = subject.removeprefix(IMPORT)
        if subject == IR_VERSION:
            if allows_ir_version(self.model, limit):
                yield f"Lower the IR version to {limit}", partial(self.set_ir_version, limit)
        elif domain and not operators_of(self.model, domain) and len(self.model.main.imports) > 1:
            yield f"Drop the unused import of {quoted(domain)}", partial(self.set_import, self.model.main, domain, None)
        elif limit < self.model.main.imports.get(domain, 0) and allows_opset(self.model, domain, limit):
            title = f"Import {show_opset(domain, limit)}, in which the model's operators are the same"
            yield title, partial(self._set_imports, domain, limit)

    def _set_imports(self, domain: str, version: int) -> list[Edit]:
        roots = (root for root in self.model.roots if root.imports.get(domain, 0) > version)
        return [edit for root in roots for edit in self.set_import(root, domain, version)]

    @abstractmethod
    def set_ir_version(self, version: int) -> list[Edit]: ...

    @abstractmethod
    def set_import(self, root: Graph, domain: str, version: int | None) -> list[Edit]:
        """Changes the version at which a graph imports a domain. None drops the import."""

    def is_cast(self, node: Node) -> bool:
        if node.operation.name != "Cast" or node.operation.domain:
            return False
        target = node.operation.by_name.get("to")
        return target is not None and not target.reference and isinstance(target.value, int)

    def reshape_target(self, node: Node) -> int | None:
        return 1 if (node.operation.domain, node.operation.name, len(node.inputs)) == ("", "Reshape", 2) else None

    def zero_keeps_size(self, reshape: Node) -> bool:
        allowed = reshape.operation.by_name.get("allowzero")
        return allowed is None or allowed.value == 0

    def depends_on_folder(self, folder: Path) -> bool:
        return find_stamp(self.text) is not None or super().depends_on_folder(folder)

    def convert(self, text: str, syntax: str, folder: Path, output: Path) -> tuple[str, ...]:
        from opgraph.formats.onnx.edit.conversion import convert

        return convert(text, self.model.syntax, syntax, folder, output)


def stated_type(analysis: Analysis, value: Value) -> TensorType:
    """Gives the type to declare for a value that becomes an input or an output."""
    declared, inferred = analysis.declared_type(value), analysis.type_of(value)
    type_ = filled(inferred.replace(shape=inferred.shape and tuple(map(_declarable, inferred.shape))), declared)
    return type_.replace(container=()) if type_.container == ("sparse_tensor",) else type_


def _declarable(dim: Dim) -> Dim:
    """Gives a number or a name. An expression of names would be taken for one more name."""
    return None if isinstance(dim, Expr) and dim.origin != "named" else dim
