"""onnxruntime runs onnx's shape inference as it loads a model, and refuses the model if any node fails it.

That includes the faults that opgraph lets off with a warning, such as those in a branch that may never run.
"""

from __future__ import annotations

from dataclasses import replace

from opgraph.analysis.targets import frame_of
from opgraph.formats.onnx.fallback import inference as fallback
from opgraph.formats.onnx.schemas import STANDARD_DOMAINS
from opgraph.graph.model import Kind, Node
from opgraph.graph.types import UNKNOWN, Shape
from opgraph.inference.results import FrameResults
from opgraph.operators.context import RuleContext
from opgraph.shapes.errors import ShapeError

_LONGEST_SEARCH = 200


def inference_failure(ctx: RuleContext) -> str:
    """Gives a sentence that says how a node fails onnx's inference, or nothing if it passes."""
    schema = ctx.signature.schema
    if schema is None or schema.domain not in STANDARD_DOMAINS or not fallback.can_infer(schema):
        return ""
    trial = replace(ctx, problems=[])
    try:
        fallback.infer(trial, schema)
    except ShapeError as error:
        return error.problem.message
    return next((problem.message for problem in trial.problems), "")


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
            if source is None or source.is_weight:
                continue
            type_ = here.input_type(current, index) or UNKNOWN
            if source.kind is Kind.INPUT:
                # The user or a call may have given it sizes that the file does not.
                declared = next(iter(source.declared), None) or UNKNOWN
                if _fixed_sizes(declared.shape) != _fixed_sizes(type_.shape):
                    return False
            elif type_.values is not None or source.bodies:
                return False
            elif source not in seen:
                seen.add(source)
                waiting.append((source, frame_of(source, here)))
    return True


def _fixed_sizes(shape: Shape | None) -> list[int | None] | None:
    return None if shape is None else [size if isinstance(size, int) else None for size in shape]
