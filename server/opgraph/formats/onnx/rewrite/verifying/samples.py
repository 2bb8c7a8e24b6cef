"""Seeded inputs on which a model is likely to run."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.examples import example_sizes
from opgraph.analysis.inputs import dynamic_axes
from opgraph.errors import RefusalError
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.rewrite.checking import fed_inputs
from opgraph.graph.dimensions import substitute
from opgraph.graph.model import Value
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.text.names import quoted

_WORDS = ("a", "b", "c")


class Recipe(NamedTuple):
    batch: int
    """This is the size of a batch that is dynamic in both models."""
    is_positive: bool = False
    integer: int | None = None
    """If this is given, every integer has this value."""


RECIPES = (Recipe(2), Recipe(1, is_positive=True), Recipe(1, True, integer=1), Recipe(1, True, integer=0))
"""The most telling comes first. The others are for models that fail on it, or give NaN."""


class Sampler:
    def __init__(self, analysis: Analysis, recipe: Recipe) -> None:
        """Raises RefusalError for an input that it cannot make."""
        self._recipe = recipe
        self._chance = np.random.default_rng(0)
        self._inputs = {value.node.outputs[0]: value for value in fed_inputs(analysis)}
        self._types = {name: analysis.type_of(value) for name, value in self._inputs.items()}
        self._tables = {name: _smallest_table(analysis, value) for name, value in self._inputs.items()}
        sizes = example_sizes(analysis, dynamic_axes(analysis).values(), recipe.batch)
        self._shapes = {}
        for name, type_ in self._types.items():
            if type_.dtype not in BY_DTYPE or type_.shape is None or not set(type_.container) <= {"seq", "optional"}:
                shown = analysis.notation.show_type(type_)
                raise RefusalError(f"Cannot verify, since no sample can be made of the input {quoted(name)}, {shown}.")
            shape = (substitute(size, sizes) for size in type_.shape)
            self._shapes[name] = [size if isinstance(size, int) else 1 for size in shape]
            if prod(self._shapes[name]) > limits.SAMPLE_ELEMENTS:
                raise RefusalError(f"Cannot verify, since the input {quoted(name)} is too large to make a sample of.")

    def feed(self, sizes: Mapping[str, tuple[int, int]]) -> dict[str, Any]:
        """Gives new values for all the inputs. `sizes` has, for some of them, an axis and another size for it."""
        feed = {}
        for name, type_ in self._types.items():
            shape = self._shapes[name].copy()
            if name in sizes:
                position, size = sizes[name]
                shape[position] = size
            array = self._array(type_.dtype or "", shape, self._tables[name])
            feed[name] = [array] if "seq" in type_.container else array
        return feed

    def _array(self, dtype: str, shape: list[int], table: int | None) -> NDArray[Any]:
        chance, numbers = self._chance, DTYPES[dtype].integer_range if dtype in DTYPES else None
        values: Any
        if dtype == "string":
            values = chance.choice(_WORDS, shape)
        elif numbers is None:
            values = chance.uniform(0.1, 1, shape) if self._recipe.is_positive else chance.standard_normal(shape)
        elif self._recipe.integer is not None:
            values = np.full(shape, self._recipe.integer)
        elif table is not None or dtype == "uint8":
            values = chance.integers(0, min(table or numbers.stop, numbers.stop), shape)
        elif len(shape) > 1 and shape[-1] > 0:
            # It may be a mask, and a row that is all masked gives only rounding noise.
            values = chance.integers(0, 2, shape)
            values[..., 0] = 1
        else:
            values = np.ones(shape)
        return np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(BY_DTYPE[dtype].number))


def _smallest_table(analysis: Analysis, source: Value) -> int | None:
    """Gives the number of rows of the smallest table that an input's own values index, if they index any."""
    conventions = analysis.conventions
    passing = ("Cast", *conventions.rearranging_operators, *conventions.slicing_operators, "Gather")
    reached, rows = [source], []
    for value in reached:
        for use in analysis.consumers(value):
            node, operator = use.node, str(use.node.operation)
            if operator in passing and use.part.key == 0 and Value(node, 0) not in reached:
                reached.append(Value(node, 0))
            elif operator in ("Gather", "GatherElements") and use.part.key == 1:
                shape, given = analysis.input_type(node, 0).shape or (), node.operation.by_name.get("axis")
                axis = given.value if given else 0
                rows.append(shape[axis] if isinstance(axis, int) and -len(shape) <= axis < len(shape) else None)
    known = [count for count in rows if isinstance(count, int) and count > 0]
    return min(known) if rows and len(known) == len(rows) else None
