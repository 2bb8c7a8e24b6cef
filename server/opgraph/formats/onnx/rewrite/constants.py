"""The values of a block that can be computed without its inputs."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto

from opgraph import limits
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.wiring import bodies_of
from opgraph.formats.onnx.roundtrip.traversal import Block

# These give other results at each run, or would interpret a pattern or a file that the model holds.
_NEVER_RUN = ("Random", "Bernoulli", "Multinomial", "Dropout", "Regex", "ImageDecoder")


class NotConstantError(Exception):
    """The value depends on an input, or cannot be computed here."""


class Constants:
    """It computes values with onnx's reference implementation, and remembers them."""

    def __init__(self, draft: Draft, block: Block) -> None:
        self._draft = draft
        self.known: dict[str, NDArray[Any]] = {}
        self._producers = {name: node for node in block.node for name in node.output if name}
        self._stored: dict[str, TensorProto] = {
            node.output[0]: attribute.t
            for node in block.node
            if node.op_type == "Constant" and node.output
            for attribute in node.attribute
            if attribute.HasField("t")
        }
        if isinstance(block, GraphProto):
            # From IR 4 on, a weight that is also an input is only a default.
            fed = {each.name for each in block.input} if draft.has_free_initializers else set()
            self._stored |= {each.name: each for each in block.initializer if each.name not in fed}

    def is_small(self, name: str) -> bool:
        """Tells whether a value is known already, or is a constant of a few elements."""
        if name in self._stored:
            return prod(self._stored[name].dims) <= limits.TRACKED_ELEMENTS
        return name in self.known or (name in self._producers and self._producers[name].op_type == "Constant")

    def value(self, name: str) -> NDArray[Any]:
        """Raises NotConstantError."""
        waiting = [name]
        while waiting:
            wanted = waiting[-1]
            node = self._producers.get(wanted)
            if wanted in self.known:
                waiting.pop()
            elif wanted in self._stored:
                self.known[wanted] = self._draft.array(self._stored[wanted])
            elif node is None or node.domain or node.op_type.startswith(_NEVER_RUN) or any(bodies_of(node)):
                raise NotConstantError
            elif missing := [each for each in node.input if each and each not in self.known]:
                waiting += missing
            else:
                self.known |= zip(node.output, self._run(node), strict=False)
                if wanted not in self.known:
                    raise NotConstantError
        return self.known[name]

    def _run(self, node: NodeProto) -> list[NDArray[Any]]:
        from onnx.reference import ReferenceEvaluator

        operands = {name: self.known[name] for name in node.input if name}
        try:
            with np.errstate(all="ignore"):
                results = ReferenceEvaluator(node, opsets={"": self._draft.opset}).run(None, operands)
        except Exception as error:  # The reference implementation raises whatever NumPy does.
            raise NotConstantError from error
        return [np.asarray(result) for result in results]
