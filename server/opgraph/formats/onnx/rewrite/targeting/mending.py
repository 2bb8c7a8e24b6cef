"""Choosing among the ways to mend a model for a target, and saying what is left."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from onnx import ModelProto

from opgraph.analysis.targets import Target
from opgraph.checks.findings import Finding
from opgraph.checks.report import report
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity
from opgraph.errors import RefusalError
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.inlining import inline_functions
from opgraph.formats.onnx.rewrite.opsets.conversion import convert_opset
from opgraph.formats.onnx.rewrite.replacing.tally import Deed, tell_deeds
from opgraph.formats.onnx.rewrite.targeting.header import mend_imports, mend_ir_version
from opgraph.formats.onnx.rewrite.targeting.trials import Trials
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.targets.remedies import rewrite_advice
from opgraph.text.names import quoted

_MOST_OPSETS_TRIED = 4
_MOST_LEFT_SHOWN = 5


class _State(NamedTuple):
    """A draft at one moment, to go back to."""

    model: ModelProto
    changes: list[str]
    notes: list[str]

    @classmethod
    def of(cls, draft: Draft) -> _State:
        return cls(copy_of(draft.model), [*draft.changes], [*draft.notes])

    def restore(self, draft: Draft) -> None:
        draft.replace_model(copy_of(self.model))
        draft.changes[:], draft.notes[:] = self.changes, self.notes


class _Outcome(NamedTuple):
    """What came of mending the nodes of one form of the model."""

    state: _State
    deeds: list[Deed]
    shortfall: tuple[int, int]
    """These are the numbers of nodes that are still refused, and of those that lose precision. Less is better."""
    other_opsets: set[int]
    """In each of them, the target takes some of those nodes as they are."""
    is_short_in_functions: bool


def mend_for_target(draft: Draft, target: Target, may_change_opset: bool) -> None:
    """Raises RefusalError if the target refuses the model, and this run has changed nothing in it."""
    count = len(draft.changes)
    mend_imports(draft, target, may_change_opset)
    if draft.model.functions and not target.calls_functions:
        inline_functions(draft, f"{target.label} cannot call them")
    start = _State.of(draft)
    best = _mend_nodes(draft, target)
    if best.is_short_in_functions:
        start.restore(draft)
        with suppress(RefusalError):
            inline_functions(draft, "what their nodes need depends on each call")
            inlined, outcome = _State.of(draft), _mend_nodes(draft, target)
            if outcome.shortfall[0] < best.shortfall[0]:
                start, best = inlined, outcome
    if may_change_opset:
        best = _in_best_opset(draft, target, start, best)
    best.state.restore(draft)
    tell_deeds(draft, best.deeds)
    mend_ir_version(draft, target)
    _tell_what_is_left(draft, target, is_changed=len(draft.changes) > count)


def _mend_nodes(draft: Draft, target: Target) -> _Outcome:
    trials = Trials(draft, target)
    deeds = trials.mend(may_lose_precision=False)
    opsets = {verdict.other_version for verdict in trials.refused.values()} - {0}
    deeds += trials.mend(may_lose_precision=True)
    lossy = sum(1 for deed in deeds if deed.substitution and deed.substitution.loses_precision)
    is_in_functions = any(node.graph.root.is_block for node in trials.refused)
    return _Outcome(_State.of(draft), deeds, (len(trials.refused), lossy), opsets, is_in_functions)


def _in_best_opset(draft: Draft, target: Target, start: _State, best: _Outcome) -> _Outcome:
    """Tries the opsets that the target's verdicts suggest, the nearest first."""
    start.restore(draft)
    own = draft.opset
    tried, waiting = {own}, best.other_opsets - {own}
    while waiting and any(best.shortfall) and len(tried) <= _MOST_OPSETS_TRIED:
        opset = min(waiting, key=lambda each: (abs(each - own), -each))
        tried.add(opset)
        start.restore(draft)
        with suppress(RefusalError):
            convert_opset(draft, opset)
            outcome = _mend_nodes(draft, target)
            waiting |= outcome.other_opsets
            best = min(best, outcome, key=lambda each: each.shortfall)
        waiting -= tried
    return best


def _tell_what_is_left(draft: Draft, target: Target, is_changed: bool) -> None:
    findings = report(draft.analyse(targets=(target,))).findings
    left = [each for each in findings if each.code == codes.UNSUPPORTED_BY_TARGET or each.severity is Severity.ERROR]
    left.sort(key=lambda each: each.severity is not Severity.ERROR)
    lines = [_located(each).replace(f" {rewrite_advice(target)}", "") for each in left[:_MOST_LEFT_SHOWN]]
    if len(left) > _MOST_LEFT_SHOWN:
        lines.append(f"`opgraph check --target {target.id}` lists {len(left) - _MOST_LEFT_SHOWN} more.")
    is_refused = any(each.severity is Severity.ERROR for each in left)
    if is_refused and not draft.changes:
        raise RefusalError(" ".join([f"Cannot mend the model for {target.label}.", *lines]))
    if is_refused:
        draft.notes.append(f"The model will still fail in {target.label}.")
    draft.notes += [f"Not mended: {line}" for line in lines]
    if not left and not is_changed:
        draft.notes.append(f"The model needs no change for {target.label}.")


def _located(finding: Finding) -> str:
    name = next(filter(None, finding.node.outputs), "") if finding.node else ""
    is_named = not name or finding.message.startswith(quoted(name))
    return finding.message if is_named else f"{quoted(name)}: {finding.message}"
