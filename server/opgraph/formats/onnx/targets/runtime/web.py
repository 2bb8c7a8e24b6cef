"""The target `onnxruntime-web`: the WebAssembly build, which has the kernels of the same release for the CPU.

Its inputs and outputs must also be tensors that JavaScript can hold. The table lists the element types that cannot.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.analysis.targets import Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Problem
from opgraph.formats.onnx.targets.runtime.cpu import OnnxRuntime
from opgraph.formats.onnx.targets.tables import read_table
from opgraph.graph.model import Kind, Node
from opgraph.inference.results import FrameResults
from opgraph.text.names import quoted


class OnnxRuntimeWeb(OnnxRuntime):
    def boundary_problems(self, frame: FrameResults) -> Iterator[tuple[Node, Problem]]:
        yield from super().boundary_problems(frame)
        refused = read_table("onnxruntime-web")[self.version]
        for node in frame.scope.graph.inputs + frame.scope.graph.outputs:
            type_ = frame.result(node).type(0)
            is_collection = type_.container not in ((), ("optional",), ("sparse_tensor",))
            if not is_collection and type_.dtype not in refused:
                continue
            name = "".join(node.outputs or node.inputs)
            # An input that has a weight of its name need not be fed.
            if node.kind is Kind.INPUT and name in frame.scope.definitions.duplicates:
                continue
            if is_collection:
                cause = "containers"
                message = f"{self.label} passes only tensors in and out, and {quoted(name)} is {type_}."
                message += " The model loads, and fails at its first run. Use tensors: export without ZipMap, say."
            else:
                cause = type_.dtype or ""
                message = f"{self.label} has no {type_.dtype} inputs or outputs, such as {quoted(name)}."
                message += " Make it float32, with a Cast inside the graph."
            yield node, Problem(codes.UNSUPPORTED_BY_TARGET, message, DECLARED, group=f"{self.label} {cause}")


def versions(name: str) -> Sequence[str]:
    return list(read_table("onnxruntime-web"))


def target(name: str, version: str) -> Target:
    return OnnxRuntimeWeb(name, version)
