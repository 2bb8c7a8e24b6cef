"""Whether two models' results are the same, but for rounding."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.edit.seeds import seed_kind
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.tensors.dtypes import DTYPES


class Tolerance(NamedTuple):
    relative: float
    absolute: float


_SINGLE, _HALF, _COARSE = Tolerance(1e-3, 1e-6), Tolerance(2e-2, 1e-3), Tolerance(1e-1, 1e-2)


class Difference(NamedTuple):
    largest: float = 0.0
    fault: str = ""
    """It says how the results differ, if they do by more than rounding explains."""


def tolerance_of(analysis: Analysis) -> Tolerance:
    """Rounding is that of the coarsest type which the model computes in."""
    tolerance = _SINGLE
    for node in (node for graph in analysis.model.graphs() for node in graph.nodes):
        for dtype in (DTYPES.get(analysis.type_of(value).dtype or "") for value in analysis.results(node)):
            if dtype and dtype.kind == "float" and dtype.bits <= 16:
                tolerance = max(tolerance, _HALF if dtype.name == "float16" else _COARSE)
        # A difference in the last bit can move a number to the next step.
        if node.operation.name in ("QuantizeLinear", "DynamicQuantizeLinear"):
            tolerance = max(tolerance, _HALF)
    return tolerance


def random_outputs(analysis: Analysis) -> set[str]:
    """Gives the outputs that depend on a random node. Even its seed gives other numbers for another shape."""
    blocks: dict[Graph, bool] = {}

    def draws(node: Node) -> bool:
        for block in analysis.index.blocks(node):
            if block not in blocks:
                # A function may call itself.
                blocks[block] = False
                blocks[block] = any(map(draws, block.nodes))
        return bool(seed_kind(analysis, node)) or any(blocks[block] for block in analysis.index.blocks(node))

    scope, random = analysis.scope(analysis.model.main), set[Node]()
    for node in analysis.index.ordering(scope).statements():
        if node.kind is Kind.NODE and (draws(node) or not random.isdisjoint(scope.producers(node))):
            random.add(node)
    return {node.inputs[0] for node in analysis.model.main.outputs if not random.isdisjoint(scope.producers(node))}


def compare(found: Any, expected: Any, tolerance: Tolerance | None) -> Difference:
    """Compares the values of one output. With no tolerance, the output is random and only its rank must agree."""
    ours, theirs = list(_arrays(found)), list(_arrays(expected))
    if tolerance is not None and len(ours) != len(theirs):
        return Difference(fault=f"has {len(ours)} tensors, and had {len(theirs)}")
    differences = [_compare_arrays(one, other, tolerance) for one, other in zip(ours, theirs, strict=False)]
    return max(differences, key=lambda each: (bool(each.fault), each.largest), default=Difference())


def _arrays(value: Any) -> Iterator[NDArray[Any]]:
    """A value may be a tensor, or a sequence, a map or an optional of them."""
    if isinstance(value, dict):
        yield from (np.asarray(sorted(value)), np.asarray([value[key] for key in sorted(value)]))
    elif isinstance(value, list):
        yield from (array for item in value for array in _arrays(item))
    elif value is not None:
        yield np.asarray(value)


def _compare_arrays(found: NDArray[Any], expected: NDArray[Any], tolerance: Tolerance | None) -> Difference:
    if found.ndim != expected.ndim or (tolerance is not None and found.shape != expected.shape):
        return Difference(fault=f"has the shape {list(found.shape)}, and had {list(expected.shape)}")
    if tolerance is None:
        return Difference()
    if expected.dtype.kind in "biuOSU":
        unequal = np.count_nonzero(found != expected)
        return Difference(fault=f"differs in {unequal:,} of {expected.size:,} elements" if unequal else "")
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    found, expected = found.astype(wide), expected.astype(wide)
    finite = np.isfinite(found) & np.isfinite(expected)
    if not np.array_equal(found[~finite], expected[~finite], equal_nan=True):
        return Difference(fault="has NaN or infinity in other places")
    gaps, sizes = np.abs(found[finite] - expected[finite]), np.abs(expected[finite])
    # A small element may be what is left of a sum of large ones, so the usual size counts too. The largest would not
    # do, since one masked score of -1e9 would then excuse anything.
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0.0
    largest = float(gaps.max(initial=0))
    if np.any(gaps > tolerance.relative * (sizes + usual) + tolerance.absolute):
        return Difference(largest, f"differs by up to {largest:.3g}, where its usual size is {usual:.3g}")
    return Difference(largest)
