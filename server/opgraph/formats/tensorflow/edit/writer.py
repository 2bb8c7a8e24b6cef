"""Edits of a GraphDef, MetaGraphDef or SavedModel in textproto."""

from __future__ import annotations

import re
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from opgraph.diagnostics.problems import LABEL, Part
from opgraph.errors import RefusalError
from opgraph.formats.base.completion import Completer
from opgraph.formats.base.seeding import Seeder
from opgraph.formats.base.text_lists import TextList
from opgraph.formats.protobuf.writing import MessageWriter
from opgraph.formats.tensorflow import opencv
from opgraph.formats.tensorflow.edit.completion import TensorFlowCompleter
from opgraph.formats.tensorflow.library import Function, Library
from opgraph.formats.tensorflow.operators.randomness import CUDNN_RECURRENT, SEEDS, is_unseeded
from opgraph.formats.tensorflow.read.recognition import GRAPH
from opgraph.formats.tensorflow.read.statements import COLOCATION, NODE_NAME, OUTPUT_SHAPES
from opgraph.formats.tensorflow.schemas import message_type
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.types import Shape, TensorType
from opgraph.syntax.parser import parse
from opgraph.syntax.tree import Field, Message
from opgraph.text.names import quoted
from opgraph.text.spans import Edit

_ARGUMENT_NAME = re.compile(r"[a-z][a-z0-9_]*")
_LOCATION = "loc:@"
# Nodes that agree in one of these are the same variable, table or queue, or belong to the same loop.
_IDENTITIES = ("shared_name", "frame_name")
_TENSOR_NAMES = ("filename_tensor_name", "save_tensor_name", "restore_op_name")
_FUNCTION_NAMES = {
    ("signature", "name"), ("func", "name"), ("gradient", "function_name"), ("gradient", "gradient_func"),
    ("registered_gradients", "gradient_func"), ("concrete_functions", "key"), ("function", "concrete_functions"),
    ("bare_concrete_function", "concrete_function_name"), ("captured_tensor", "concrete_function"),
    ("node", "op"), ("node_def", "op"),
}  # fmt: skip


class TensorFlowWriter(MessageWriter):
    syntaxes: Mapping[str, str] = {".pb": "binary", ".meta": "binary"}

    def completer(self) -> Completer:
        return TensorFlowCompleter(self.analysis, self.spell)

    def seeder(self) -> Seeder:
        return TensorFlowSeeder(self)

    @property
    def _is_bare_graph(self) -> bool:
        return self.model.properties["container"] == GRAPH

    def _settings(self, node: Node) -> dict[str, Field]:
        """Gives each attribute's `value`, by its key."""
        entries = self.parsed(node.start, message_type("NodeDef")).value.values("attr")
        return {entry.get("key", ""): value for entry in entries if (value := entry.field("value"))}

    def set_integers(self, node: Node, values: Mapping[str, int]) -> list[Edit]:
        """Sets attributes of a node, whether it has them or not."""
        settings, message = self._settings(node), self.parsed(node.start, message_type("NodeDef")).value
        edits = [edit for key in values if key in settings for edit in self.set_field(settings[key], "i", values[key])]
        missing = [{"key": key, "value": {"i": value}} for key, value in values.items() if key not in settings]
        return edits + (self.append(message, "attr", missing) if missing else [])

    def check_name(self, name: str, graph: Graph) -> None:
        if not NODE_NAME.fullmatch(name.lstrip("_") if isinstance(graph, Function) else name):
            raise RefusalError(
                f"TensorFlow refuses the name {quoted(name)}: a name begins with a letter, a digit or '.', "
                "and goes on with those and '_', '-', '/' and '>'."
            )

    def respell(self, node: Node, part: Part, name: str) -> Edit:
        if node.kind is Kind.WEIGHT:
            raise RefusalError(f"{quoted(node.label or node.outputs[0])} is in the file of weights, not in this text.")
        if node.kind is Kind.INPUT and not _ARGUMENT_NAME.fullmatch(name):
            raise RefusalError("The name of a function's argument has only small letters, digits and _.")
        span = self.place(node, part)
        if part.kind == "control":
            name = f"^{name}" if node.kind is Kind.NODE else name
        elif part.kind == "input" and node.ports:
            port = node.ports[int(part.key)]
            name += f":{port}" if port or self.text[span.start : span.end - 1].endswith(":0") else ""
        return Edit(*span, self.spell(name))

    def other_mentions(self, definer: Node, old: str, new: str) -> list[Edit]:
        edits = [
            edit
            for node in definer.graph.statements
            if any(note.title == COLOCATION and note.text == old for note in node.notes)
            for edit in self._relocated(node, {old: new})
        ]
        if not self._is_bare_graph and not isinstance(definer.graph, Function):
            edits += self._outside_mentions(definer.graph, old, new)
        return edits

    def _relocated(self, node: Node, names: Mapping[str, str]) -> Iterator[Edit]:
        setting = self._settings(node).get("_class")
        for field in setting.value.child("list").all("s") if setting else ():
            if name := names.get(field.loaded.decode(errors="replace").removeprefix(_LOCATION)):
                yield self.set_value(field, _LOCATION + name)

    def _outside_mentions(self, graph: Graph, old: str, new: str) -> Iterator[Edit]:
        """Renames the mentions in the saver, the collections and the assets."""
        mention = re.compile(rf"{re.escape(old)}(:[0-9]+)?")
        packed = re.compile(rf"(?<![\w/]){re.escape(old)}(?![A-Za-z0-9_/])")
        for path, field in self.strings_in_document():
            if not graph.span.touches(field.start):
                continue
            if "node_list" in path or "asset_file_def" in path[:-2] or path[-1] in _TENSOR_NAMES:
                if found := mention.fullmatch(field.value):
                    yield self.set_value(field, new + (found[1] or ""))
            elif "bytes_list" in path and (f"{old}:" in field.value or packed.search(field.value)):
                raise RefusalError(
                    f"A collection holds {quoted(old)} in serialised form, as it does for variables, "
                    "so renaming it here would break the model."
                )

    def rename_result(self, result: Node, name: str) -> list[Edit]:
        """Inside a function, the result of a direct call is read by its name, as in `call:probabilities:0`."""
        function = result.graph
        if not isinstance(function, Function):
            return super().rename_result(result, name)
        if not result.controls and not _ARGUMENT_NAME.fullmatch(name):
            raise RefusalError("The name of a function's result has only small letters, digits and _.")
        spans = filter(None, (self.place(result, LABEL), function.declaration_of(result)))
        edits = [Edit(*span, self.spell(name)) for span in spans]
        calls = [call for call in self.analysis.index.calls.get(function, ()) if call.operation.name == function.name]
        for reader, part in (use for call in calls for use in self.analysis.uses(call) if not result.controls):
            port = reader.ports[int(part.key)] if part.kind == "input" and reader.ports else 0
            old, colon, member = str(port).partition(":")
            if isinstance(port, str) and old == result.label:
                written = f"{reader.inputs[int(part.key)]}:{name}{colon}{member}"
                edits.append(Edit(*self.place(reader, part), self.spell(written)))
        return edits

    def rename_function(self, function: Graph, name: str, calls: Sequence[Node]) -> list[Edit]:
        """Attributes, gradients and a SavedModel's objects name functions too."""
        if not calls and sum(each.name == function.name for each in self.model.functions) > 1 and function.name_span:
            return [Edit(*function.name_span, self.spell(name))]
        return [
            self.set_value(field, name)
            for path, field in self.strings_in_document()
            if field.value == function.name and path[-2:] in _FUNCTION_NAMES
        ]

    def obstacle_to_moving(self) -> str:
        if opencv.is_opencv(self.model):
            return "OpenCV takes this graph's weights from another file, so its nodes are not moved."
        return ""

    def lists_of(self, graph: Graph, statements: Collection[Node]) -> list[TextList]:
        if reason := self.obstacle_to_moving():
            raise RefusalError(reason)
        return super().lists_of(graph, statements)

    def copy_extras(self, original: Node, names: Mapping[str, str]) -> list[Edit]:
        edits = list(self._relocated(original, names)) if any(self.colocated(original)) else []
        for key in _IDENTITIES:
            attribute = original.operation.by_name.get(key)
            if attribute and attribute.value and (field := self._settings(original)[key].value.field("s")):
                identity = str(attribute.value)
                edits.append(self.set_value(field, names.get(identity) or self._fresh_identity(identity)))
        return edits

    def _fresh_identity(self, identity: str) -> str:
        while identity in self._identities:
            identity += "_copy"
        return identity

    @cached_property
    def _identities(self) -> set[object]:
        operations = {node.operation for graph in self.model.graphs() for node in graph.statements}
        return {each.value for operation in operations for each in operation.attributes if each.name in _IDENTITIES}

    def colocated(self, node: Node) -> Iterable[Node]:
        defined = self.analysis.scope(node.graph).definitions.first
        return [defined[note.text] for note in node.notes if note.title == COLOCATION and note.text in defined]

    def cut_down(self, removed: Collection[Node], functions: Collection[Graph], outputs: Sequence[Value]) -> list[Edit]:
        """A GraphDef lists no outputs. What is around one describes the whole model, so it is left out."""
        root = parse(self.text, self.model.syntax, message_type(self.model.properties["container"])).root
        holder = next(iter(root.values("meta_graphs")), root)
        graph = holder.field("graph_def")
        library: Message = (graph.value if graph else root).child("library")
        # A function that is only some other's gradient is called by nothing.
        unused = () if library.field("gradient") or library.field("registered_gradients") else functions
        edits = super().cut_down(removed, [each for each in unused if isinstance(each, Function)], outputs)
        if graph is not None:
            edits += [Edit(0, graph.value_start + 1, ""), Edit(graph.end - 1, len(self.text), "")]
        return edits

    def redeclare(self, node: Node, port: int, declared: TensorType, shape: Shape) -> list[Edit]:
        if node.kind is Kind.NODE:
            fields = self._settings(node)[OUTPUT_SHAPES].value.child("list").all("shape")[port : port + 1]
        else:
            entry = message_type("SignatureDef").by_name["inputs"].message
            fields = self.parsed(node.start, entry).value.child("value").all("tensor_shape") if entry else []
        dims = [{"size": -1 if size is None else size} for size in shape]
        return [self.set_value(field, {"dim": dims}) for field in fields]

    def reshape_target(self, node: Node) -> int | None:
        return 1 if node.operation.name == "Reshape" else None

    def set_element(self, constant: Node, values: Sequence[int], index: int, value: int) -> list[Edit]:
        setting = self._settings(constant).get("value") if constant.operation.name == "Const" else None
        if setting is None:
            return []
        tensor: Message = setting.value.child("tensor")
        is_wide, changed = tensor.get("dtype") == "DT_INT64", [*values[:index], value, *values[index + 1 :]]
        if (content := tensor.field("tensor_content")) is not None:
            return [self.set_value(content, struct.pack(f"<{len(changed)}{'q' if is_wide else 'i'}", *changed))]
        name = "int64_val" if is_wide else "int_val"
        # The last value that is written stands for all that follow it.
        elements = tensor.all(name)
        edits = [
            self.set_value(field, new) for field, new in zip(elements, changed, strict=False) if field.value != new
        ]
        return edits + (self.append(tensor, name, changed[len(elements) :]) if len(elements) < len(changed) else [])


class TensorFlowSeeder(Seeder):
    def __init__(self, writer: TensorFlowWriter) -> None:
        self._writer = writer
        self._library = Library(writer.model)

    def lacks_seed(self, node: Node) -> bool:
        return is_unseeded(self._library.signature(node.operation))

    def add_seed(self, node: Node, seed: int) -> list[Edit]:
        return self._writer.set_integers(node, dict.fromkeys(SEEDS, seed))

    def stays_random(self, node: Node) -> str:
        if node.operation.name in CUDNN_RECURRENT:
            return "it runs in cuDNN, whose results may differ between runs"
        return ""
