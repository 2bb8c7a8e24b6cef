"""Follows one stored number downstream, through calls and bodies, until it does harm or is absorbed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.numerics import HALF_OVERFLOW, HALF_UNDERFLOW, Effect
from opgraph.checks.numbers.stored import effect_of
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.interruption import interruptible
from opgraph.shapes.tensors import scalar_of

# Many numbers may enter one long chain of sums, so each is followed only through so many values.
_LONGEST_TRACE = 1_000


class Harm(Enum):
    COMPUTED_WITH = auto()
    TIMES_ZERO = auto()
    RETURNED = auto()
    NO_GUARD = auto()
    """A zero stands where an epsilon should keep a divisor from zero."""
    DIVIDED_BY = auto()
    SCALED_BY = auto()


class Carried(NamedTuple):
    """A special number, as some value holds it."""

    number: float
    is_everywhere: bool
    """Every element of the value has it."""
    is_deliberate: bool
    """It comes from a single number or a mask, and not from among the results of training."""
    is_rounded: bool = False
    """It is stored as float16, or a cast to float16 has changed it. So a zero may be an epsilon."""
    is_computed: bool = False
    """It has been added to other data, or is their bound."""


class Fault(NamedTuple):
    harm: Harm
    node: Node
    position: int
    """Which of the node's inputs has the number."""
    carried: Carried


class _Holder(NamedTuple):
    value: Value
    carried: Carried
    calls: tuple[Node, ...] = ()
    """The nodes whose blocks the number has entered. It leaves by the same ones."""


def first_fault(analysis: Analysis, source: Value, carried: Carried) -> Fault | None:
    holders = [_Holder(source, carried)]
    seen = {(source, repr(carried))}
    for holder in interruptible(holders):
        for outcome in _outcomes(analysis, holder):
            if isinstance(outcome, Fault):
                return outcome
            # A NaN is not equal to itself, but its text is.
            key = outcome.value, repr(outcome.carried)
            if key not in seen and len(holders) < _LONGEST_TRACE:
                seen.add(key)
                holders.append(outcome)
    return None


def _outcomes(analysis: Analysis, holder: _Holder) -> Iterator[_Holder | Fault]:
    value, carried, calls = holder
    uses = analysis.consumers(value)
    # A graph that declares no outputs gives whichever value is asked for.
    if not uses and _spoils_result(carried) and not analysis.model.main.outputs and not analysis.uses(value.node):
        yield Fault(Harm.RETURNED, value.node, 0, carried)
    for node, part in uses:
        index = int(part.key)
        if node.kind is Kind.OUTPUT and node.graph.is_block:
            yield from _leaving(analysis, node, holder)
        elif node.kind is Kind.OUTPUT:
            if _spoils_result(carried):
                yield Fault(Harm.RETURNED, node, index, carried)
        elif blocks := analysis.index.blocks(node):
            for link in (link for block in blocks for link in analysis.conventions.links(node, block)):
                if link.argument == index and link.placeholder.outputs:
                    yield _Holder(Value(link.placeholder, 0), carried, (*calls, node))
        elif node.outputs and not node.broken:
            step = _finite_step if math.isfinite(carried.number) else _non_finite_step
            outcome = step(analysis, node, index, carried)
            if isinstance(outcome, Carried):
                yield from (_Holder(result, outcome, calls) for result in analysis.results(node))
            elif outcome is not None and not (carried.is_deliberate and _is_only_chosen_from(analysis, node)):
                yield Fault(outcome, node, index, carried)


def _leaving(analysis: Analysis, output: Node, holder: _Holder) -> Iterator[_Holder]:
    callers, calls = analysis.index.calls.get(output.graph, []), holder.calls
    if calls and calls[-1] in callers:
        callers, calls = [calls[-1]], calls[:-1]
    # Another branch or another turn may give other elements.
    carried = holder.carried._replace(is_everywhere=False) if output.graph.owner else holder.carried
    for call in callers:
        for returned, port in analysis.conventions.result_links(call, output.graph):
            if returned is output and Value(call, port) in analysis.results(call):
                yield _Holder(Value(call, port), carried, calls)


def _spoils_result(carried: Carried) -> bool:
    """A model may give a fill value on purpose, or logits of which a mask has ruled some out."""
    if math.isfinite(carried.number):
        return False
    if not carried.is_deliberate:
        return True
    return carried.is_computed and (carried.is_everywhere or carried.number > 0)


def _is_only_chosen_from(analysis: Analysis, node: Node) -> bool:
    """Tells whether a node computes one side of a choice, which can pass over the elements that are spoilt."""
    effects = _effects_on(analysis, Value(node, 0))
    return bool(effects) and effects <= {Effect.CHOOSE, Effect.IGNORE}


def _is_tested(analysis: Analysis, node: Node, index: int) -> bool:
    """Tells whether an operand of a choice is also compared, as it is where its missing values are replaced."""
    operand = analysis.operand(node, index)
    return operand is not None and Effect.IGNORE in _effects_on(analysis, operand)


def _effects_on(analysis: Analysis, value: Value) -> set[Effect]:
    return {effect_of(analysis, use.node, int(use.part.key)) for use in analysis.consumers(value)}


def _is_one_number(analysis: Analysis, node: Node, index: int) -> bool:
    shape = analysis.input_type(node, index).shape
    return shape is not None and all(size == 1 for size in shape)


def _non_finite_step(analysis: Analysis, node: Node, index: int, carried: Carried) -> Carried | Harm | None:
    """Gives what the node's results carry, or the harm that is done there, or None if the number is absorbed."""
    effect = effect_of(analysis, node, index)
    if effect is Effect.CAST:
        result = DTYPES.get(analysis.type_of(Value(node, 0)).dtype or "float32")
        if result is not None and result.kind == "bool":
            return None
        effect = Effect.MOVE if result is not None and result.kind == "float" else Effect.UNKNOWN
    match effect:
        case Effect.IGNORE:
            return None
        case Effect.MOVE:
            return carried
        case Effect.MIX:
            return carried._replace(is_everywhere=False)
        case Effect.CHOOSE:
            is_meant = carried.is_deliberate or carried.is_everywhere or _is_tested(analysis, node, index)
            return None if is_meant else carried
        case Effect.UNKNOWN:
            return None if carried.is_deliberate else Harm.COMPUTED_WITH
        case Effect.SCALE | Effect.BLOCK_SCALE:
            return Harm.SCALED_BY
    if math.isnan(carried.number):
        return Harm.COMPUTED_WITH
    return _infinite_step(analysis, node, index, effect, carried)


def _infinite_step(
    analysis: Analysis, node: Node, index: int, effect: Effect, carried: Carried
) -> Carried | Harm | None:
    number, computed = carried.number, carried._replace(is_computed=True)
    match effect:
        case Effect.ADD:
            return computed
        case Effect.SUBTRACT:
            return carried._replace(number=-number, is_computed=carried.is_computed or len(node.inputs) > 1)
        case Effect.MULTIPLY | Effect.DIVIDEND:
            return _times(analysis, node, index, effect, carried)
        case Effect.MAXIMUM:
            return None if number < 0 else computed
        case Effect.MINIMUM:
            return None if number > 0 else computed
        case Effect.SOFTMAX if number < 0 and not carried.is_everywhere:
            return None
        case Effect.RANK if number < 0 or carried.is_deliberate:
            return None
        case Effect.SQUASH if carried.is_deliberate:
            return None
    return Harm.COMPUTED_WITH


def _times(analysis: Analysis, node: Node, index: int, effect: Effect, carried: Carried) -> Carried | Harm | None:
    other = 1 if index == 0 else 0
    factors = [each for each in analysis.input_type(node, other).values or () if isinstance(each, int | float)]
    if factors and 0 not in factors:
        return carried._replace(number=math.copysign(1, factors[0]) * carried.number)
    # What multiplies a whole mask, or scores that are masked already, is a scale or a temperature and is positive.
    is_scaled = not carried.is_everywhere and (carried.is_computed or _is_one_number(analysis, node, other))
    if effect is Effect.DIVIDEND or (is_scaled and not factors):
        return carried
    return Harm.TIMES_ZERO


def _finite_step(analysis: Analysis, node: Node, index: int, carried: Carried) -> Carried | Harm | None:
    """Does the same for a zero, or for a number that float16 cannot hold."""
    number, effect = carried.number, effect_of(analysis, node, index)
    may_be_epsilon = carried.is_deliberate and carried.is_everywhere and 0 <= number <= HALF_UNDERFLOW
    if effect is Effect.BASE and carried.is_computed:
        exponent = scalar_of(analysis.input_type(node, 1))
        if isinstance(exponent, int | float) and exponent < 0:
            effect = Effect.POLE
        elif exponent == 0.5:
            effect = Effect.ROOT
    match effect:
        case Effect.MOVE:
            return carried
        case Effect.CAST:
            return _cast(carried, analysis.type_of(Value(node, 0)).dtype)
        case Effect.ADD if number == 0 and not _is_one_number(analysis, node, index):
            # A tensor of zeros is where a sum starts.
            return None
        case Effect.ADD | Effect.MAXIMUM if may_be_epsilon and not carried.is_computed:
            # A zero that was never anything else is no epsilon.
            return carried._replace(is_computed=True) if number or carried.is_rounded else None
        case Effect.ROOT if may_be_epsilon:
            return carried._replace(number=math.sqrt(number))
        case Effect.POLE if number == 0 and may_be_epsilon and carried.is_rounded:
            return Harm.NO_GUARD if carried.is_computed else Harm.DIVIDED_BY
        case Effect.SCALE if number == 0 and not carried.is_computed:
            return Harm.SCALED_BY
        case Effect.BLOCK_SCALE if number == 0 and carried.is_everywhere and not carried.is_computed:
            return Harm.SCALED_BY
    return None


def _cast(carried: Carried, dtype: str | None) -> Carried | None:
    size = abs(carried.number)
    if dtype == "float16" and size >= HALF_OVERFLOW:
        return carried._replace(number=math.copysign(math.inf, carried.number), is_rounded=True)
    if dtype == "float16" and 0 < size <= HALF_UNDERFLOW:
        return carried._replace(number=0.0, is_rounded=True)
    return carried if dtype is not None and "float" in dtype else None
