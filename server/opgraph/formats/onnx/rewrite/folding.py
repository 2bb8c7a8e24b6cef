"""Replacing arithmetic on shapes that are known by its results."""

from __future__ import annotations

from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, numpy_helper

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.rewrite.constants import Constants, NotConstantError
from opgraph.formats.onnx.rewrite.draft import Draft, NodeWriter
from opgraph.formats.onnx.rewrite.inlining import inline_branch
from opgraph.formats.onnx.rewrite.wiring import prune, with_bodies
from opgraph.formats.onnx.roundtrip.traversal import Block
from opgraph.graph.model import Graph, Node, Value
from opgraph.graph.types import TensorType
from opgraph.shapes.tensors import element_count

MEASURING = ("Shape", "Size")
_EXACT_TYPES = ("int32", "int64", "bool")


def fold_shape_arithmetic(draft: Draft) -> int:
    """Folds what follows from shapes that are numbers, and each If that it decides. Gives the nodes that this saves.

    A function's nodes are left alone, since their shapes differ between calls.
    """
    before = _node_count(draft.model.graph)
    while _fold_once(draft):
        prune(draft.model.graph)
    return before - _node_count(draft.model.graph)


def _node_count(block: Block) -> int:
    return sum(len(each.node) for each in with_bodies(block))


def _fold_once(draft: Draft) -> bool:
    analysis = draft.analyse()
    pairs = [(block, graph) for block, graph in draft.blocks_in(analysis) if graph.root is analysis.model.main]
    # Writing a block copies its nodes, so the bodies in it must be done first.
    changed = [_Folder(draft, analysis, block).fold(graph) for block, graph in reversed(pairs)]
    return any(changed)


class _Folder:
    def __init__(self, draft: Draft, analysis: Analysis, block: Block) -> None:
        self._analysis = analysis
        self._block = block
        self._writer = NodeWriter(draft, block)
        self._constants = Constants(draft, block)
        self._from_shapes: set[str] = set()

    def fold(self, graph: Graph) -> bool:
        changed, results = False, {name for output in graph.outputs for name in output.inputs}
        for message, node in zip(self._block.node, graph.nodes, strict=True):
            self._writer.serve(message)
            if (branch := self._taken_branch(message, node)) is not None:
                inline_branch(self._writer, self._block, message, branch)
            elif (array := self._result(message, node)) is None:
                self._writer.nodes.append(message)
                continue
            elif message.output[0] in results:
                # Not every runtime takes an initializer as an output.
                self._writer.add("Constant", output=message.output[0], value=numpy_helper.from_array(array))
            else:
                self._writer.store(array, message.output[0])
            changed = True
        if changed:
            self._writer.finish()
        return changed

    def _taken_branch(self, message: NodeProto, node: Node) -> GraphProto | None:
        condition = exact_array(self._analysis.input_type(node, 0)) if str(node.operation) == "If" else None
        if condition is None or condition.size != 1:
            return None
        slot = "then_branch" if condition.item() else "else_branch"
        return next((attribute.g for attribute in message.attribute if attribute.name == slot), None)

    def _result(self, message: NodeProto, node: Node) -> NDArray[Any] | None:
        """Gives the one result of a node that can be folded."""
        if str(node.operation) not in MEASURING and self._from_shapes.isdisjoint(message.input):
            return None
        type_ = self._analysis.type_of(Value(node, 0))
        count = element_count(type_)
        if not isinstance(count, int) or count > limits.TRACKED_ELEMENTS or type_.container or node.bodies:
            return None
        self._from_shapes.update(message.output)
        if len(message.output) != 1:
            return None
        array = exact_array(type_)
        if array is None and all(map(self._constants.is_small, filter(None, message.input))):
            with suppress(NotConstantError):
                array = self._constants.value(message.output[0])
        if array is not None:
            self._constants.known[message.output[0]] = array
        return array


def exact_array(type_: TensorType) -> NDArray[Any] | None:
    """Gives the integers or booleans that inference has found for a tensor. It rounds floats in its own way."""
    shape = [size for size in type_.shape or () if isinstance(size, int)]
    values = [value for value in type_.values or () if isinstance(value, int)]
    is_whole = type_.values is not None and len(shape) == type_.rank and len(values) == prod(shape)
    return np.array(values, type_.dtype).reshape(shape) if is_whole and type_.dtype in _EXACT_TYPES else None
