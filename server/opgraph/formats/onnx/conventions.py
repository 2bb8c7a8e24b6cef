"""How an ONNX graph hangs together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from opgraph.formats.onnx import bodies
from opgraph.formats.onnx.functions import LocalFunctions
from opgraph.graph.conventions import Conventions, PlaceholderLink
from opgraph.graph.model import Graph, Model, Node
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType

if TYPE_CHECKING:
    from numpy.typing import NDArray

_CHANNEL_COUNTS = (1, 3, 4)


class OnnxConventions(Conventions):
    has_unique_labels = True
    reshaping_operators = ("Reshape",)
    type_copying_operators = ("CastLike",)
    size_operators = ("Shape", "Size")
    shape_operators = (*size_operators, "EyeLike", "RandomNormalLike", "RandomUniformLike")
    rearranging_operators = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile")
    joining_operators = ("Concat",)
    slicing_operators = ("Slice",)
    lookup_operators = (
        "Gather",
        "GatherElements",
        "ScatterElements",
        "com.microsoft.EmbedLayerNormalization",
        "com.microsoft.QEmbedLayerNormalization",
    )

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._functions = LocalFunctions(model)

    def callees(self, operation: Operation) -> Sequence[Graph]:
        return self._functions.callees(operation)

    def compute_integers(
        self, node: Node, operands: Sequence[NDArray[Any] | None], shape: tuple[int, ...]
    ) -> NDArray[Any] | None:
        from opgraph.formats.onnx.integer_arithmetic import compute

        return compute(node.operation, operands, shape)

    def carries_own_type(self, node: Node) -> bool:
        """Runtimes turn a Constant into a weight."""
        return super().carries_own_type(node) or (node.operation.name == "Constant" and not node.operation.domain)

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        return bodies.links(call, block)

    def result_links(self, call: Node, block: Graph) -> Sequence[tuple[Node, int]]:
        return bodies.result_links(call, block)

    def spatial_axes(self, type_: TensorType, readers: Sequence[Node]) -> tuple[int, int] | None:
        """Operators take channels first, but a converted model takes them last and starts with a Transpose."""
        if type_.rank not in (4, None):
            return None
        for reader in readers:
            if reader.operation.name.startswith("Conv") or reader.operation.name.endswith("Pool"):
                return 2, 3
            perm = reader.operation.by_name.get("perm") if reader.operation.name == "Transpose" else None
            if perm is not None and perm.value == (0, 3, 1, 2):
                return 1, 2
        shape = type_.shape or (None,) * 4
        return (1, 2) if shape[3] in _CHANNEL_COUNTS and shape[1] not in _CHANNEL_COUNTS else (2, 3)
