"""onnxruntime runs onnx's shape inference as it loads a model, and refuses the model if any node fails it.

That includes the faults that opgraph lets off with a warning, such as those in a branch that may never run.
"""

from __future__ import annotations

from opgraph.analysis.targets import NodeInFrame, frame_of
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.onnx.fallback import inference as fallback
from opgraph.formats.onnx.runtime_schemas import RuntimeSchema
from opgraph.formats.onnx.schemas import STANDARD_DOMAINS
from opgraph.formats.onnx.targets.runtime.limitations import is_negative_pad
from opgraph.formats.onnx.targets.runtime.neighbours import is_stored
from opgraph.graph.model import Kind, Node
from opgraph.graph.types import UNKNOWN, Shape
from opgraph.inference.results import FrameResults
from opgraph.operators.context import RuleContext
from opgraph.shapes.declarations import contradiction
from opgraph.text.names import quoted

# The search is repeated on each keystroke. A fault that lies deeper in the graph stays a warning.
_LONGEST_SEARCH = 24
# onnxruntime makes a weight of a Constant unchecked. For the others, the onnx in some releases checks less than ours.
_LAXER_THAN_ONNX = ("Constant", "ConvTranspose", "DFT", "GatherND", "GroupNormalization", "STFT")


def fails_inference(ctx: RuleContext, fault: Problem) -> bool:
    schema = ctx.signature.schema
    if schema is None or isinstance(schema, RuntimeSchema) or is_negative_pad(ctx, fault):
        return False
    if schema.name == "Loop":
        # The condition is the only operand whose shape is held against the body's declaration.
        return fault.where == Part("input", 1) and fault.severity is Severity.WARNING
    return schema.name not in _LAXER_THAN_ONNX and fallback.is_refused(ctx, schema)


def misdeclared_placeholder(judged: NodeInFrame) -> str:
    """Gives a sentence about an input of a node's body whose declared shape contradicts what the node passes."""
    for block, _ in judged.frame.result(judged.node).blocks:
        for node in block.scope.graph.inputs:
            if problem := contradiction(quoted(node.outputs[0]), node.declared_type, block.result(node).type(0)):
                return problem.message
    return ""


def sees_same_shapes(node: Node, frame: FrameResults) -> bool:
    """Tells whether onnxruntime knows a node's operands as well as opgraph does, when it first infers them.

    It does not yet compute with shapes then, so every size upstream must come from a declaration or a constant.
    """
    waiting, seen = [(node, frame)], {node}
    for current, here in waiting:
        if len(waiting) > _LONGEST_SEARCH or current.operation.domain not in STANDARD_DOMAINS:
            return False
        for index, name in enumerate(current.inputs):
            source = here.scope.producer(name, current) if name else None
            if source is None or is_stored(source):
                continue
            type_ = here.input_type(current, index) or UNKNOWN
            if source.kind is Kind.INPUT:
                # The user or a call may have given it sizes that the file does not.
                if _fixed_sizes(source.declared_type.shape) != _fixed_sizes(type_.shape):
                    return False
            elif type_.values is not None or source.bodies:
                return False
            elif source not in seen:
                seen.add(source)
                waiting.append((source, frame_of(source, here)))
    return True


def _fixed_sizes(shape: Shape | None) -> list[int | None] | None:
    return None if shape is None else [size if isinstance(size, int) else None for size in shape]
