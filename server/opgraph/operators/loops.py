"""The types that a loop carries between iterations, settled so that they hold at every iteration."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from opgraph.graph.dimensions import Dim, Expr, add, multiply, subtract, symbols_of
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import BlockResult, RuleContext
from opgraph.shapes.joining import join
from opgraph.shapes.symbols import substituted, symbols_in

# Runs of a body before the shapes are given up. Two are usual: one that finds what changes, one that confirms it.
_MOST_RUNS = 5


class Settled(NamedTuple):
    carried: list[TensorType]
    """What holds at the start of every iteration, and so after any number of iterations."""
    outcome: BlockResult
    """Of the body, on those types."""


class LoopState:
    """The state of one looping node. It tells the sizes that hold throughout from those of one iteration."""

    def __init__(self, ctx: RuleContext) -> None:
        self._app = ctx
        self._outer = set[Expr]().union(*(symbols_in(each) for each in ctx.inputs if each))
        self._changing: set[Dim] = set()

    def settle(
        self, initial: Sequence[TensorType], run: Callable[[Sequence[TensorType]], BlockResult], first_result: int = 0
    ) -> Settled:
        """`run` infers the body, whose outputs from `first_result` on are the next iteration's carried values."""
        carried = list(initial)
        for _ in range(_MOST_RUNS):
            outcome = run(carried)
            following = outcome.outputs[first_result : first_result + len(carried)]
            if outcome.faulty:
                # Widening by the unknown results would hide the fault from the next run.
                return Settled([UNKNOWN] * len(carried), outcome._replace(outputs=(UNKNOWN,) * len(outcome.outputs)))
            widened = [self._widened(*pair) for pair in zip(carried, following, strict=True)]
            if widened == carried:
                return Settled(carried, outcome)
            carried = widened
        carried = [TensorType(each.dtype, container=each.container) for each in carried]
        return Settled(carried, run(carried))

    def _widened(self, before: TensorType, after: TensorType) -> TensorType:
        if before.container and before.items == () and after.container == before.container:
            # An empty sequence has no members to disagree with the later ones.
            joined = self.members(after)
        else:
            joined = join(before, after.replace(container=before.container))
        # The element type cannot change, or the body is at fault.
        joined = joined.replace(dtype=before.dtype or after.dtype)
        if before.length != after.length:
            joined = joined.replace(length=None if before.length is None else self._varying(before.length))
        if joined.container or joined.shape is None or before.shape is None:
            return joined
        shape = (
            self._varying(old) if new is None and old is not None else new
            for old, new in zip(before.shape, joined.shape, strict=True)
        )
        return joined.replace(shape=tuple(shape))

    def _varying(self, old: Dim) -> Dim:
        if old in self._changing:
            return old
        self._changing.add(size := self._app.fresh("carried"))
        return size

    def is_steady(self, dim: Dim) -> bool:
        """Tells whether a size is the same at every iteration. A size that the body takes from data need not be."""
        return dim is not None and not self._per_iteration(symbols_of(dim))

    def _per_iteration(self, symbols: Iterable[Expr]) -> list[Expr]:
        return [each for each in symbols if each.origin == "data" and each not in self._outer]

    def without_varying_sizes(self, type_: TensorType) -> TensorType:
        """Makes every size unknown that may differ between iterations."""
        varying = self._per_iteration(symbols_in(type_))
        return substituted(type_, dict.fromkeys(varying)) if varying else type_

    def members(self, type_: TensorType) -> TensorType:
        """Gives what the values of all iterations have in common."""
        return self.without_varying_sizes(type_).replace(items=None)

    def leaving(self, type_: TensorType) -> TensorType:
        """Gives one iteration's value as the graph outside sees it. Each varying size gets a symbol of its own."""
        steady = self.without_varying_sizes(type_)
        if steady.shape is None or "seq" in steady.container:
            return steady
        return steady.replace(shape=tuple(self._app.fresh() if dim is None else dim for dim in steady.shape))

    def final(self, initial: TensorType, carried: TensorType, result: TensorType, trips: Dim, ran: bool) -> TensorType:
        """Gives a carried value after the loop. `ran` is whether there is surely one iteration."""
        last = result.replace(dtype=result.dtype or carried.dtype) if ran else carried
        if not last.container and initial.rank == carried.rank == result.rank and last.shape is not None:
            axes = zip(initial.shape or (), carried.shape or (), result.shape or (), last.shape, strict=True)
            last = last.replace(shape=tuple(self._grown(*sizes, trips) for sizes in axes))
        length = self._grown(initial.length, carried.length, result.length, last.length, trips)
        return self.leaving(last.replace(length=length))

    def _grown(self, initial: Dim, before: Dim, after: Dim, otherwise: Dim, trips: Dim) -> Dim:
        """An axis that gains the same amount at each iteration has a closed form."""
        gain = subtract(after, before)
        if before in self._changing and self.is_steady(gain) and trips is not None:
            return add(initial, multiply(trips, gain))
        return otherwise
