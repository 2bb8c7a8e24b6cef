"""Trying remedies on the nodes that a target refuses. The target's own check says which have helped."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.targets import Target
from opgraph.checks.targets import refused_nodes
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.replacing.casts import substitutions_at, surround_with_casts
from opgraph.formats.onnx.rewrite.replacing.equivalents import write_with_other_operators
from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter
from opgraph.formats.onnx.rewrite.replacing.tally import Deed
from opgraph.formats.onnx.rewrite.replacing.walk import rewrite_nodes
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.targets.remedies import Substitution
from opgraph.graph.model import Node
from opgraph.operators.verdicts import Verdict

_Key: TypeAlias = tuple[str, str]
"""A node is known from one analysis to the next by its function and its first result."""
_Remedy: TypeAlias = Callable[[NodeRewriter], Substitution | None]
# An operator's function may use operators that are functions too.
_DEEPEST = 2
_MOST_SUBSTITUTIONS = 4


class _Mended(NamedTuple):
    """What stands in the place of one node."""

    nodes: set[_Key]
    deeds: list[Deed]


class Trials:
    def __init__(self, draft: Draft, target: Target) -> None:
        self._draft = draft
        self._target = target
        self.analysis: Analysis
        self.refused: dict[Node, Verdict]
        self._look()

    def _look(self) -> None:
        self.analysis = self._draft.analyse(targets=(self._target,))
        self.refused = refused_nodes(self.analysis)

    def _refused_keys(self) -> set[_Key]:
        return {_key(node, name) for node in self.refused for name in node.outputs}

    def mend(self, may_lose_precision: bool) -> list[Deed]:
        """Mends each node that a remedy helps, and leaves the others as they are."""
        mended = self._mend(self._refused_keys(), may_lose_precision, _DEEPEST)
        return [deed for each in mended.values() for deed in each.deeds]

    def _mend(self, keys: set[_Key], may_lose_precision: bool, depth: int) -> dict[_Key, _Mended]:
        mended: dict[_Key, _Mended] = {}
        remedies: list[_Remedy] = [partial(_cast, may_lose_precision, choice) for choice in range(_MOST_SUBSTITUTIONS)]
        if depth:
            remedies.append(write_with_other_operators)
        for remedy in remedies:
            mended |= self._try(remedy, keys & self._refused_keys(), may_lose_precision, depth)
        return mended

    def _try(self, remedy: _Remedy, keys: set[_Key], may_lose_precision: bool, depth: int) -> dict[_Key, _Mended]:
        """Applies a remedy to all the nodes at once. If it fails for some, it is undone and applied to the rest."""
        draft, analysis, refused = self._draft, self.analysis, self.refused
        while keys:
            before = copy_of(draft.model)
            mended = self._apply(remedy, keys)
            if mended:
                self._look()
            if mended and remedy is write_with_other_operators:
                written = {key for each in mended.values() for key in each.nodes}
                mended = _composed(mended, self._mend(written, may_lose_precision, depth - 1))
            still_refused = self._refused_keys()
            helped = {key for key, each in mended.items() if each.nodes.isdisjoint(still_refused)}
            if len(helped) == len(mended):
                return mended
            draft.replace_model(before)
            self.analysis, self.refused, keys = analysis, refused, helped
        return {}

    def _apply(self, remedy: _Remedy, keys: Collection[_Key]) -> dict[_Key, _Mended]:
        deeds: dict[Node, Deed] = {}

        def visit(rewriter: NodeRewriter) -> None:
            with suppress(CannotRewriteError):
                deeds[rewriter.statement] = Deed(rewriter.operator, remedy(rewriter))
                return
            rewriter.start_again()

        wanted = {node for node in self.refused if _key(node) in keys}
        mended: dict[_Key, _Mended] = {}
        for node, results in rewrite_nodes(self._draft, self.analysis, wanted.__contains__, visit).items():
            # The branches of an If may each have a value of one name.
            entry = mended.setdefault(_key(node), _Mended(set(), []))
            entry.nodes.update(_key(node, name) for name in results)
            entry.deeds.append(deeds[node])
        return mended


def _key(node: Node, result: str = "") -> _Key:
    root = node.graph.root
    return root.qualified_name if root.is_block else "", result or next(filter(None, node.outputs), "")


def _cast(may_lose_precision: bool, choice: int, rewriter: NodeRewriter) -> Substitution:
    changes: Sequence[Substitution] = [
        each for each in substitutions_at(rewriter) if may_lose_precision or not each.loses_precision
    ]
    if choice >= len(changes):
        raise CannotRewriteError("it can compute in no other type")
    surround_with_casts(rewriter, changes[choice])
    return changes[choice]


def _composed(outer: dict[_Key, _Mended], inner: dict[_Key, _Mended]) -> dict[_Key, _Mended]:
    """`inner` has mended some of the nodes that `outer` wrote."""
    composed = {}
    for key, each in outer.items():
        parts = [inner[node] for node in sorted(each.nodes) if node in inner]
        deeds = [*each.deeds, *(deed for part in parts for deed in part.deeds)]
        composed[key] = _Mended(each.nodes.union(*(part.nodes for part in parts)), deeds)
    return composed
