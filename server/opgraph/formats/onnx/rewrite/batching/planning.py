"""Following the batch from the inputs to the outputs, and choosing its place in every value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onnx import GraphProto, NodeProto

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.rewrite.batching import indexing, layers, products, rearranging
from opgraph.formats.onnx.rewrite.batching.mending import BatchPlace
from opgraph.formats.onnx.rewrite.batching.search import NoAgreementError, agree
from opgraph.formats.onnx.rewrite.batching.steps import Choice, Freedom, Step
from opgraph.formats.onnx.rewrite.folding import MEASURING
from opgraph.formats.onnx.rewrite.sizes import CannotMendError
from opgraph.formats.onnx.rewrite.wiring import bodies_of, names_read
from opgraph.graph.types import Shape
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.text.names import quoted

_RULES = indexing.RULES | layers.RULES | products.RULES | rearranging.RULES

_MIXES = "it mixes samples, or picks some of them by their positions"
_ALWAYS_MIXING = ("DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM", "MeanVarianceNormalization")
_COMBINING = ("Reduce", "Arg", "Softmax", "LogSoftmax", "Hardmax", "Cum", "TopK", "LpNorm", "LayerNorm", "RMSNorm")
_PICKING = ("Gather", "Slice")


class LostBatchError(Exception):
    def __init__(self, node: NodeProto, reason: str) -> None:
        super().__init__(reason)
        self.node = node


class Plan(NamedTuple):
    steps: dict[int, tuple[Step, Choice]]
    """These are the nodes that read samples, by their positions in the graph."""
    places: dict[str, BatchPlace]


def plan(graph: GraphProto, analysis: Analysis, inputs: Mapping[str, int], samples: int) -> Plan:
    """`inputs` gives the batch's axis in each input that has it. It raises LostBatchError."""
    steps = _steps(graph, analysis, inputs, samples)
    for freedom in Freedom if samples == 1 else [Freedom.NONE]:
        try:
            return _planned(graph, analysis, steps, inputs, freedom)
        except LostBatchError as error:
            failure = error
            if str(error) == _MIXES and _means_to_mix(
                next(each for each in steps.values() if each.message is error.node)
            ):
                break
    raise failure


def _means_to_mix(step: Step) -> bool:
    """Tells whether a node's failure is its own, and no sign of a Transpose that an optimiser has dropped.

    With enough freedom, an earlier Reshape could move a batch of 1 out of the way of any reduction.
    """
    operator = step.message.op_type
    if operator.startswith(_COMBINING) and step.freedom is Freedom.SPLITS:
        return True
    # Nothing but the batch is a reason to combine or to pick along an axis of size 1.
    is_whole_axis = step.places.keys() == {0} and all(step.shape()[place.axis] == 1 for place in step.places[0])
    return is_whole_axis and (operator.startswith(_COMBINING) or operator in _PICKING)


def _steps(graph: GraphProto, analysis: Analysis, inputs: Mapping[str, int], samples: int) -> dict[int, Step]:
    holding, steps = set(inputs), {}
    for position, (message, node) in enumerate(zip(graph.node, analysis.model.main.nodes, strict=True)):
        operator = str(node.operation)
        # CastLike reads only the type of its second operand.
        read = set(message.input[:1]) if operator == "CastLike" else names_read(message)
        if holding.isdisjoint(read) and operator.startswith(("Random", "Bernoulli", "Multinomial")):
            raise LostBatchError(message, "it draws its numbers once, so all samples would share them")
        if holding.isdisjoint(read) or operator in MEASURING:
            continue
        if message.op_type in _ALWAYS_MIXING:
            raise LostBatchError(message, "it takes statistics from the whole batch, and so mixes samples")
        if any(bodies_of(message)):
            raise LostBatchError(message, "the batch is not followed into branches and loops")
        if operator not in _RULES:
            raise LostBatchError(message, "it is not known whether this operator treats each sample by itself")
        steps[position] = Step(analysis, message, node, samples)
        holding.update(message.output)
    return steps


def _planned(
    graph: GraphProto, analysis: Analysis, steps: Mapping[int, Step], inputs: Mapping[str, int], freedom: Freedom
) -> Plan:
    possible = {name: [BatchPlace(axis)] for name, axis in inputs.items()}
    choices = {position: _choices(step, possible, freedom) for position, step in steps.items()}
    producers = {name: step for step in steps.values() for name in step.message.output}
    outputs = [each.name for each in graph.output if each.name in producers]
    # The outputs choose first, since callers see where their batch is.
    options = [[{name: place} for place in _for_output(producers[name], name, possible[name])] for name in outputs]
    options += [[_places(step, choice) for choice in choices[position]] for position, step in steps.items()]
    try:
        picked = agree(options)
    except NoAgreementError as error:
        blamed = [*(producers[name] for name in outputs), *steps.values()][error.position]
        raise LostBatchError(blamed.message, "the nodes around it need the batch on different axes") from None
    places = {name: BatchPlace(axis) for name, axis in inputs.items()}
    for each, pick in zip(options, picked, strict=True):
        places |= each[pick]
    chosen = zip(steps.items(), picked[len(outputs) :], strict=True)
    return Plan({position: (step, choices[position][pick]) for (position, step), pick in chosen}, places)


def _choices(step: Step, possible: dict[str, list[BatchPlace]], freedom: Freedom) -> list[Choice]:
    """Gives a node's choices for the places that its operands may have, and adds those of its results to `possible`."""
    message = step.message
    operands = message.input[:1] if message.op_type == "CastLike" else message.input
    step.places = {index: possible[name] for index, name in enumerate(operands) if name in possible}
    step.freedom = freedom
    try:
        found = list(_RULES[str(step.ctx.operation)](step))
    except CannotMendError as error:
        raise LostBatchError(message, str(error)) from None
    except (ShapeError, UndecidedError):
        raise LostBatchError(message, "its attributes or shapes are at fault") from None
    fitting = [choice for choice in found if _fits(step, choice)]
    if not fitting:
        raise LostBatchError(message, _MIXES)
    for port, name in enumerate(message.output):
        if name:
            possible[name] = list(dict.fromkeys(choice.results[port] for choice in fitting))
    return fitting


def _fits(step: Step, choice: Choice) -> bool:
    places = _places(step, choice) if step.places.keys() <= choice.operands.keys() else {}
    # A value that is two of the operands must have one place for both.
    return all(
        (place := choice.operands.get(index)) in possible and places.get(step.message.input[index]) == place
        for index, possible in step.places.items()
    )


def _places(step: Step, choice: Choice) -> dict[str, BatchPlace]:
    read = {step.message.input[index]: choice.operands[index] for index in step.places}
    return read | {name: place for name, place in zip(step.message.output, choice.results, strict=False) if name}


def _for_output(producer: Step, name: str, places: Sequence[BatchPlace]) -> list[BatchPlace]:
    """An output has the batch as an axis of its own or else has one sample after another on its first axis."""
    try:
        shape: Shape = producer.result_shape(list(producer.message.output).index(name))
    except CannotMendError as error:
        raise LostBatchError(producer.message, str(error)) from None
    alone = sorted(place for place in places if place.outer == 1 and shape[place.axis] == producer.samples)
    allowed = list(dict.fromkeys([*alone, *(place for place in places if place == BatchPlace(0))]))
    if not allowed:
        raise LostBatchError(producer.message, f"the output {quoted(name)} would have its samples interleaved")
    return allowed
