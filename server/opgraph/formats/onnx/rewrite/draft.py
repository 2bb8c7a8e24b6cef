"""A model that is being rewritten. Its large tensors stay in their files, and it has references to them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.targets import Target
from opgraph.errors import RefusalError
from opgraph.formats.base.format import Format
from opgraph.formats.onnx.read.tensor_data import ENCODING
from opgraph.formats.onnx.roundtrip.binary import byte_range_of
from opgraph.formats.onnx.roundtrip.payloads import reference_of
from opgraph.formats.onnx.roundtrip.traversal import Block, blocks
from opgraph.graph.model import Graph
from opgraph.graph.tensors.sources import Sources
from opgraph.inference.overrides import Overrides
from opgraph.text.names import quoted

_FREE_INITIALIZERS = 4


class FreedAxis(NamedTuple):
    """An axis that a rewrite has made dynamic."""

    name: str
    size: int
    """This is the size that it had."""
    inputs: Mapping[str, int]
    """For each input that has the axis, this is its position."""
    outputs: Mapping[str, int] | None
    """For a batch, it is the axis of each output along which the samples' results are joined. Else it is None."""


class Draft:
    def __init__(self, format_: Format, model: ModelProto, sources: Sources, path: Path) -> None:
        """`path` is the file that the model was read from."""
        self.model = model
        self.sources = sources
        self.path = path
        self.changes: list[str] = []
        self.notes: list[str] = []
        self.freed_axes: list[FreedAxis] = []
        self._format = format_
        self._taken: set[str] = set()

    @property
    def opset(self) -> int:
        return next((entry.version for entry in self.model.opset_import if entry.domain in ("", "ai.onnx")), 0)

    @property
    def has_free_initializers(self) -> bool:
        """Tells whether an initializer need not be an input too."""
        return self.model.ir_version >= _FREE_INITIALIZERS

    def replace_model(self, model: ModelProto) -> None:
        """Takes a model that onnx has made of this one, and that may have new names."""
        self.model = model
        self._taken.clear()

    def analyse(self, overrides: Overrides | None = None, targets: tuple[Target, ...] = ()) -> Analysis:
        """Reads and infers the model as it stands now. Later changes to the draft do not reach the analysis."""
        model = self._format.read_binary(self.model.SerializeToString(), self.path)
        analysis = Analysis(self._format.name, model, self._format.semantics(model), overrides, targets=targets)
        analysis.advance()
        return analysis

    def blocks_in(self, analysis: Analysis) -> Iterator[tuple[Block, Graph]]:
        """Pairs each graph, function and body with its counterpart in a fresh analysis, outermost first."""
        pairs: list[tuple[Block, Graph]] = list(
            zip([self.model.graph, *self.model.functions], analysis.model.roots, strict=True)
        )
        for block, graph in pairs:
            for message, node in zip(block.node, graph.nodes, strict=True):
                bodies = {each.name: each.g for each in message.attribute if each.HasField("g")}
                pairs += [(bodies[body.slot], body) for body in node.bodies if body.slot in bodies]
        return iter(pairs)

    def fresh_name(self, hint: str) -> str:
        """Gives a name that no value or node has. It knows the names at its first use, and those that it has given."""
        if not self._taken:
            for block in blocks(self.model):
                self._taken.update(name for node in block.node for name in (node.name, *node.input, *node.output))
                if isinstance(block, GraphProto):
                    self._taken.update(each.name for each in (*block.input, *block.value_info))
                    self._taken.update(each.name for each in block.initializer)
                else:
                    self._taken.update(block.input)
        name, number = hint, 1
        while name in self._taken:
            number += 1
            name = f"{hint}_{number}"
        self._taken.add(name)
        return name

    def array(self, tensor: TensorProto) -> NDArray[Any]:
        """Reads all of a tensor's elements, from its file if need be."""
        if tensor.data_location != TensorProto.EXTERNAL:
            return numpy_helper.to_array(tensor)
        data = BytesIO()
        self.sources.copy(byte_range_of(tensor, self.sources), data)
        whole = TensorProto(dims=tensor.dims, data_type=tensor.data_type)
        if ENCODING in reference_of(tensor):
            whole.MergeFromString(data.getvalue())
        else:
            whole.raw_data = data.getvalue()
        return numpy_helper.to_array(whole)


class NodeWriter:
    """Collects a block's nodes in their new order: those that stay, and new ones before and after them."""

    def __init__(self, draft: Draft, block: Block) -> None:
        self.draft = draft
        self.nodes: list[NodeProto] = []
        self.label = ""
        """New nodes get this module path, so that they stand with the node that they serve."""
        self._block = block
        self._constants: dict[Hashable, str] = {}

    def serve(self, node: NodeProto) -> None:
        """Says for which node the next ones are added."""
        self.label = node.name.rpartition("/")[0] + "/" if node.name.startswith("/") else ""

    def add(self, operator: str, *inputs: str, hint: str = "", output: str = "", **attributes: Any) -> str:
        """Adds a node with one result, and gives that result's name: `output`, or else a new one."""
        output = output or self.draft.fresh_name(hint or f"{inputs[0]}_{operator.lower()}")
        name = self.draft.fresh_name(self.label + operator)
        self.nodes.append(helper.make_node(operator, inputs, [output], name, **attributes))
        return output

    def constant(self, value: ArrayLike, hint: str, dtype: Any = np.int64) -> str:
        """Gives the name of a constant. Equal ones are shared."""
        array = np.asarray(value, dtype)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = self.store(array, self.draft.fresh_name(hint))
        return self._constants[key]

    def store(self, array: NDArray[Any], name: str) -> str:
        """Defines a name as a constant."""
        if isinstance(self._block, GraphProto) and self.draft.has_free_initializers:
            self._block.initializer.append(numpy_helper.from_array(array, name))
            return name
        return self.add("Constant", output=name, value=numpy_helper.from_array(array))

    def finish(self) -> None:
        replace_nodes(self._block, self.nodes)


def replace_nodes(block: Block, nodes: Sequence[NodeProto]) -> None:
    """The nodes are copied, so those that the caller holds are no longer the block's."""
    del block.node[:]
    block.node.extend(nodes)


def refusal_at(node: NodeProto, opening: str, reason: str) -> RefusalError:
    """Gives an error such as: Cannot follow 'batch' through the Softmax node 'attention/probs': it mixes samples."""
    name = node.name or next(filter(None, node.output), "")
    return RefusalError(f"{opening} the {node.op_type} node {quoted(name)}: {reason}.")
