"""A node that is being changed: what is known of it, and a way to write nodes in its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, helper

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.rewrite.constants import Constants, NotConstantError
from opgraph.formats.onnx.rewrite.defaults import fix_defaults_behind
from opgraph.formats.onnx.rewrite.draft import NodeWriter
from opgraph.formats.onnx.rewrite.folding import exact_array
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.schemas import schema_at
from opgraph.graph.model import Node, Value
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.text.names import quoted

END = 2**63 - 1
"""A slice that ends here runs to the end of its axis."""


class CannotRewriteError(Exception):
    """The node cannot be changed in this way with certainty. The message is a clause that says why."""


class NoEquivalentError(CannotRewriteError):
    """No way is known to write such a node with other operators. It has no message."""


class NodeRewriter:
    """Rewrites one node. Its `node` is a copy to change, and types and values go by the original's positions."""

    def __init__(
        self, message: NodeProto, statement: Node, analysis: Analysis, writer: NodeWriter, constants: Constants
    ) -> None:
        self.original = message
        self.statement = statement
        self.writer = writer
        self.opset = statement.graph.root.imports.get("", 0)
        """New nodes are written for this opset."""
        self.is_replaced = False
        self._analysis = analysis
        self._constants = constants
        self._copy: NodeProto | None = None

    @property
    def node(self) -> NodeProto:
        if self._copy is None:
            self._copy = copy_of(self.original)
        return self._copy

    @property
    def operator(self) -> str:
        return self.original.op_type

    @property
    def is_changed(self) -> bool:
        return self.is_replaced or (self._copy is not None and self._copy != self.original)

    def start_again(self) -> None:
        """Forgets the changes to `node`. The nodes that were added for it are dropped later, as nothing reads them."""
        self._copy = None

    # What is known of the node

    def input(self, index: int) -> str:
        """Gives "" for an input that is left out."""
        return self.original.input[index] if index < len(self.original.input) else ""

    def output(self, index: int) -> str:
        return self.original.output[index] if index < len(self.original.output) else ""

    def type(self, index: int) -> TensorType:
        return self._analysis.input_type(self.statement, index) if self.input(index) else UNKNOWN

    def types_in_calls(self, index: int) -> list[TensorType]:
        """Gives an input's type in each call of the node's function, where `type` gives what they share."""
        visits = self._analysis.visits(self.statement.graph) if self.input(index) else []
        return [visit.frame.input_type(self.statement, index) or UNKNOWN for visit in visits]

    def output_type(self, index: int) -> TensorType:
        return self._analysis.type_of(Value(self.statement, index)) if self.output(index) else UNKNOWN

    def is_read(self, output: int) -> bool:
        return bool(self.output(output) and self._analysis.consumers(Value(self.statement, output)))

    def dtype(self, index: int) -> str:
        dtype = self.type(index).dtype
        if dtype not in BY_DTYPE:
            raise CannotRewriteError(f"the type of {quoted(self.input(index))} is not known")
        return dtype

    def rank(self, index: int) -> int:
        rank = self.type(index).rank
        if rank is None:
            raise CannotRewriteError(f"the rank of {quoted(self.input(index))} is not known")
        return rank

    def known_array(self, index: int) -> NDArray[Any] | None:
        source = self._analysis.operand(self.statement, index) if self.input(index) else None
        if source is None:
            return None
        if (array := exact_array(self.type(index))) is not None:
            fix_defaults_behind(self.writer.draft, self._analysis, source)
            return array
        try:
            return self._constants.value(self.input(index))
        except NotConstantError:
            return None

    def array(self, index: int) -> NDArray[Any]:
        """Gives the elements of an input that has to be a constant."""
        array = self.known_array(index)
        if array is None:
            raise CannotRewriteError(f"{quoted(self.input(index))} would have to be a constant")
        return array

    def integers(self, index: int) -> list[int]:
        """Gives nothing for an input that is left out."""
        if not self.input(index) or self.type(index).shape == (0,):
            return []
        return [int(each) for each in self.array(index).ravel()]

    def attribute(self, name: str, default: Any = None) -> Any:
        found = next((each for each in self.node.attribute if each.name == name), None)
        if found is None:
            return default
        if found.ref_attr_name:
            raise CannotRewriteError(f"its attribute {quoted(name)} is given by each call")
        value = helper.get_attribute_value(found)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    # Changing the node

    def drop(self, *names: str) -> None:
        for index in reversed(range(len(self.node.attribute))):
            if self.node.attribute[index].name in names:
                del self.node.attribute[index]

    def pop(self, name: str, default: Any = None) -> Any:
        value = self.attribute(name, default)
        self.drop(name)
        return value

    def set(self, name: str, value: Any) -> None:
        if self.attribute(name) != value:
            self.drop(name)
            self.node.attribute.append(helper.make_attribute(name, value))

    def set_input(self, index: int, name: str) -> None:
        inputs = self.node.input
        inputs.extend([""] * (index + 1 - len(inputs)))
        inputs[index] = name
        while inputs and not inputs[-1]:
            inputs.pop()

    # Writing other nodes

    def fresh_name(self, role: str) -> str:
        return self.writer.draft.fresh_name(f"{next(filter(None, self.original.output), '')}_{role}")

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.writer.add(operator, *inputs, output=self.fresh_name(operator.lower()), **attributes)

    def add_node(self) -> str:
        """Writes `node` itself with a new first result, for other nodes to read. `give` must follow."""
        self.node.output[0] = self.fresh_name(self.operator.lower())
        self.writer.nodes.append(self.node)
        return self.node.output[0]

    def give(self, *results: str) -> None:
        """Makes these values the node's outputs. Each is one of its inputs, or comes from a node added here."""
        results = tuple(
            self.add("Identity", each) if each and each in self.original.input else each for each in results
        )
        names = {result: name for result, name in zip(results, self.original.output, strict=False) if name}
        waiting = set(names)
        for node in reversed(self.writer.nodes):
            waiting.difference_update(node.output)
            for listed in (node.input, node.output):
                listed[:] = [names.get(name, name) for name in listed]
            if not waiting:
                break
        self.is_replaced = True

    def constant(self, value: ArrayLike, role: str, dtype: str = "int64") -> str:
        numpy_type = helper.tensor_dtype_to_np_dtype(BY_DTYPE[dtype].number)
        return self.writer.constant(np.asarray(value), f"{self.writer.label}{role}", numpy_type)

    def cast(self, value: str, source: str | None, dtype: str) -> str:
        return value if source == dtype else self.add("Cast", value, to=BY_DTYPE[dtype].number)

    def along(self, operator: str, value: str, axes: Sequence[int], **attributes: Any) -> str:
        """Adds a reduction, Squeeze or Unsqueeze, whose axes are an attribute or an input as the opset has it."""
        if not axes:
            return value
        schema = schema_at("", operator, self.opset)
        if schema is not None and "axes" in schema.attributes:
            return self.add(operator, value, axes=list(axes), **attributes)
        return self.add(operator, value, self.constant(axes, "axes"), **attributes)

    def transpose(self, value: str, order: Sequence[int]) -> str:
        return value if list(order) == sorted(order) else self.add("Transpose", value, perm=list(order))

    def slice(self, value: str, start: int, end: int, axis: int = 0) -> str:
        bounds = self.constant([start], "start"), self.constant([end], "end")
        return self.add("Slice", value, *bounds, self.constant([axis], "axes"))

    def sizes(self, value: str, start: int, end: int = END) -> str:
        """Gives a part of a value's shape."""
        return self.slice(self.add("Shape", value), start, end)
