"""Einsum, written with transposes, sums and matrix products. The operands' sizes need not be known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter


class _Term(NamedTuple):
    value: str
    axes: list[str]
    """Each axis has its letter. Those of an ellipsis are numbered from the last, as ".1"."""


def write_einsum(rewriter: NodeRewriter) -> None:
    terms, wanted = _parse(rewriter)
    stretched = _stretched(rewriter, terms)
    result = _summed(rewriter, terms[0], _axes_of(terms[1:]) | set(wanted))
    for position, term in enumerate(terms[1:], 2):
        needed = _axes_of(terms[position:]) | set(wanted)
        result = _product(rewriter, result, _summed(rewriter, term, needed | set(result.axes)), needed, stretched)
    rewriter.give(_arranged(rewriter, result, wanted))


def _parse(rewriter: NodeRewriter) -> tuple[list[_Term], list[str]]:
    left, arrow, right = rewriter.attribute("equation", "").replace(" ", "").partition("->")
    terms = []
    for index, text in enumerate(left.split(",")):
        hidden = rewriter.rank(index) - len(text.replace("...", "")) if "..." in text else 0
        terms.append(_Term(rewriter.input(index), _labels(text, hidden)))
        if len(set(terms[-1].axes)) < len(terms[-1].axes):
            raise CannotRewriteError("it takes a diagonal")
    if not arrow:
        right = "..." + "".join(sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1))
    return terms, _labels(right, sum(axis.startswith(".") for axis in _axes_of(terms)))


def _labels(text: str, hidden: int) -> list[str]:
    before, ellipsis, after = text.partition("...")
    return [*before, *(f".{number}" for number in range(hidden if ellipsis else 0, 0, -1)), *after]


def _axes_of(terms: Sequence[_Term]) -> set[str]:
    return {axis for term in terms for axis in term.axes}


def _stretched(rewriter: NodeRewriter, terms: Sequence[_Term]) -> set[str]:
    """Gives the axes that have the size 1 in some operand. They may be broadcast, which MatMul's inner axis is not."""
    pairs = (zip(term.axes, rewriter.type(index).shape or (), strict=False) for index, term in enumerate(terms))
    return {axis for sizes in pairs for axis, size in sizes if size == 1}


def _summed(rewriter: NodeRewriter, term: _Term, needed: set[str]) -> _Term:
    positions = [position for position, axis in enumerate(term.axes) if axis not in needed]
    value = rewriter.along("ReduceSum", term.value, positions, keepdims=0)
    return _Term(value, [axis for axis in term.axes if axis in needed])


def _arranged(rewriter: NodeRewriter, term: _Term, axes: Sequence[str]) -> str:
    """Puts a term's axes in this order, with a size of 1 for each that it lacks."""
    value = rewriter.transpose(term.value, [term.axes.index(axis) for axis in axes if axis in term.axes])
    return rewriter.along("Unsqueeze", value, [position for position, axis in enumerate(axes) if axis not in term.axes])


def _product(rewriter: NodeRewriter, first: _Term, second: _Term, needed: set[str], stretched: set[str]) -> _Term:
    """MatMul sums along one axis. It broadcasts over the other shared ones, which are summed afterwards."""
    axes = list(dict.fromkeys([*first.axes, *second.axes]))
    inner = next((axis for axis in reversed(axes) if axis not in needed | stretched), None)
    if inner is None:
        value = rewriter.add("Mul", _arranged(rewriter, first, axes), _arranged(rewriter, second, axes))
        return _summed(rewriter, _Term(value, axes), needed)
    row = next((axis for axis in reversed(first.axes) if axis not in second.axes), "no row")
    column = next((axis for axis in reversed(second.axes) if axis not in first.axes), "no column")
    outer = [axis for axis in axes if axis not in (inner, row, column)]
    operands = _arranged(rewriter, first, [*outer, row, inner]), _arranged(rewriter, second, [*outer, inner, column])
    made = [*outer, row, column]
    added = [position for position, axis in enumerate(made) if axis not in axes]
    value = rewriter.along("Squeeze", rewriter.add("MatMul", *operands), added)
    return _summed(rewriter, _Term(value, [axis for axis in made if axis in axes]), needed)
