"""Sizes of the dynamic axes at which to show a cost as a number."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice, product

import numpy as np

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.conditions.clauses import axes_of
from opgraph.analysis.conditions.collecting import conditions_of
from opgraph.analysis.conditions.evaluation import Points
from opgraph.analysis.inputs import batch_axes, dynamic_axes, model_inputs
from opgraph.graph.dimensions import Expr, substitute
from opgraph.graph.dimensions.terms import Known, from_terms, terms_of

_IMAGE_SIZE, _LENGTH = 224, 128
_OTHER_SIZES = (256, 64, 32, 28, 16, 8, 512, 384, 4, 2, 1, 1024, 16_000)
_MOST_TRIED = 50_000


def example_sizes(analysis: Analysis, costs_axes: Iterable[Expr], batch: int = 1) -> dict[Expr, int]:
    """Gives usual sizes for some axes, or others where the model's conditions exclude those."""
    wanted, solution = set(costs_axes), conditions_of(analysis).everywhere
    clauses = [need.clause for need in solution.essential_needs()]
    constrained = set[Expr]().union(*map(axes_of, clauses))
    inputs = [axis for axis in dynamic_axes(analysis).values() if axis in wanted | constrained]
    others = sorted((wanted | constrained).difference(inputs), key=lambda axis: axis.name)
    sizes = {axis: _usual_size(analysis, axis, batch) for axis in (*inputs, *others)}
    for axis, size in sizes.items():
        low, high = analysis.overrides.ranges.get(axis.name, (size, size))
        sizes[axis] = max(min(size, high), low, 1)
    free = [axis for axis in sizes if axis in constrained]
    if free:
        options = [dict.fromkeys((sizes[axis], *_OTHER_SIZES, max(solution.least.get(axis, 1), 1))) for axis in free]
        tried = np.array(list(islice(product(*options), _MOST_TRIED)))
        points = Points(dict(zip(free, tried.T, strict=True)), len(tried))
        fitting = tried[np.logical_and.reduce([points.truth(clause) for clause in clauses])]
        if len(fitting):
            distance = np.abs(np.log(fitting / [sizes[axis] for axis in free])).sum(axis=1)
            sizes |= dict(zip(free, fitting[distance.argmin()].tolist(), strict=True))
    return {axis: size for axis, size in sizes.items() if axis in wanted}


def _usual_size(analysis: Analysis, axis: Expr, batch: int) -> int:
    if axis in batch_axes(analysis):
        return batch
    images = (shape for value in model_inputs(analysis) if len(shape := analysis.type_of(value).shape or ()) == 4)
    return _IMAGE_SIZE if any(axis in shape and {1, 3} & {shape[1], shape[3]} for shape in images) else _LENGTH


def cost_at(cost: Known, sizes: Mapping[Expr, int]) -> int:
    """Evaluates a cost term by term, since the whole may be longer than a dimension is allowed to be."""
    values = (substitute(from_terms({factors: n}), sizes) for factors, n in terms_of(cost).items())
    return sum(value for value in values if isinstance(value, int))
