"""The check of a rewritten model, before anything is written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes
from opgraph.checks.findings import Finding, PlacedProblem
from opgraph.checks.report import every_problem, report
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity
from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import RewriteRequest
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.graph.dimensions import symbol
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import UNKNOWN, show_shape
from opgraph.text.names import counted, quoted


def check_result(draft: Draft, before: Analysis, request: RewriteRequest) -> None:
    """Raises RefusalError if the draft has an error that the model did not have, or is not what was asked for."""
    after = draft.analyse()
    findings = report(after).findings
    if new := _new_error(before, after, request.renames):
        message = f"The result would have a new error{_place(after, new.node)}: {new.problem.message}"
        advice = " Mend the errors that `opgraph check` shows first." if _errors(before) else ""
        raise RefusalError(f"{message} Nothing was written.{advice}")
    for fault in (*_lost_interface(before, after, request), *_unmet_sizes(draft, after, findings, request)):
        raise RefusalError(f"The result would not be what was asked for: {fault} Nothing was written.")
    if errors := [each for each in findings if each.severity is Severity.ERROR]:
        draft.notes.append(f"The model still has {counted(len(errors), 'error')}, which `opgraph check` shows.")


def _new_error(before: Analysis, after: Analysis, renames: Mapping[str, str]) -> PlacedProblem | None:
    """Each old error excuses one error of the result: the same fault in the same statement."""
    errors = _errors(after)
    if not errors:
        return None
    old = Counter(_identity(each, renames) for each in _errors(before))
    for error in sorted(errors, key=lambda each: each.place.rough_offset):
        identity = _identity(error, {})
        if not old[identity]:
            return error
        old[identity] -= 1
    return None


def _errors(analysis: Analysis) -> list[PlacedProblem]:
    return [each for each in every_problem(analysis) if each.severity is Severity.ERROR]


def _identity(error: PlacedProblem, renames: Mapping[str, str]) -> Hashable:
    """The message is no part of it, since it shows sizes and opsets, which a rewrite changes."""
    node, problem = error.node, error.problem
    fault = problem.code, renames.get(problem.subject, problem.subject)
    if node is None:
        return fault
    function = node.graph.root.qualified_name if node.graph.root.is_block else ""
    # An output or a declaration defines no value, and is known by the one that it names.
    name = next(filter(None, (*node.outputs, *node.inputs)), "")
    return fault, function, node.kind, node.operation.name, renames.get(name, name)


def _place(analysis: Analysis, node: Node | None) -> str:
    if node is None or not node.operation.name:
        return ""
    return f" in the {node.operation.name} node {quoted(analysis.conventions.node_name(node))}"


def fed_inputs(analysis: Analysis) -> list[Value]:
    """An input that has a default is left out, since the IR version decides whether it is listed."""
    main = analysis.model.main
    stored = {node.outputs[0] for node in main.of_kind(Kind.WEIGHT)}
    return [Value(node, 0) for node in main.inputs if node.outputs[0] not in stored]


def _lost_interface(before: Analysis, after: Analysis, request: RewriteRequest) -> Iterator[str]:
    """Programs pass the inputs and take the outputs by name or by position, so both must stay."""
    old, new = ([value.node.outputs[0] for value in fed_inputs(each)] for each in (before, after))
    if [request.renames.get(name, name) for name in old] != new:
        yield "it would have other inputs."
    old, new = ([node.inputs[0] for node in each.model.main.outputs] for each in (before, after))
    if [request.renames.get(name, name) for name in old] != new[: len(old)]:
        yield "it would have other outputs."


def _unmet_sizes(draft: Draft, after: Analysis, findings: list[Finding], request: RewriteRequest) -> Iterator[str]:
    dynamic = dynamic_axes(after)
    yield from (f"{quoted(name)} would still be dynamic." for name in request.axes if name in dynamic)
    values = {value.node.outputs[value.port]: value for value in after.values(after.model.main)}
    for axis in draft.freed_axes:
        wanted = request.axes.get(axis.name, symbol(axis.name))
        for name, position in (*axis.inputs.items(), *(axis.outputs or {}).items()):
            value = values.get(request.renames.get(name, name))
            shape = (after.type_of(value) if value else UNKNOWN).shape or ()
            size = shape[position] if position < len(shape) else None
            is_fixed = isinstance(size, int) and not isinstance(wanted, int)
            if is_fixed or (name in axis.inputs and size != wanted):
                yield f"{quoted(name)} would be {show_shape(shape)}, which does not follow {quoted(axis.name)}."
        for finding in findings:
            if finding.code == codes.FIXED_DYNAMIC_AXIS and finding.subject == axis.name:
                yield f"{quoted(axis.name)} would still have only one size{_place(after, finding.node)}."
