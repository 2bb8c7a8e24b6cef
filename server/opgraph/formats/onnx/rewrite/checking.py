"""The check of a rewritten model, before anything is written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes
from opgraph.checks.findings import Finding
from opgraph.checks.report import report
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity
from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import RewriteRequest
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.graph.dimensions import symbol
from opgraph.graph.model import Kind, Value
from opgraph.graph.types import UNKNOWN, show_shape
from opgraph.text.names import counted, quoted


def check_result(draft: Draft, before: Analysis, request: RewriteRequest) -> None:
    """Raises RefusalError if the draft has an error that the model did not have, or is not what was asked for."""
    after = draft.analyse()
    findings = report(after).findings
    errors = _errors(findings)
    old_errors = _errors(report(before).findings) if errors else []
    for code in Counter(each.code for each in errors) - Counter(each.code for each in old_errors):
        old_messages = {each.message for each in old_errors}
        new = min((each for each in errors if each.code == code), key=lambda each: each.message in old_messages)
        raise RefusalError(f"The result would have a new error{_place(after, new)}: {new.message} Nothing was written.")
    for fault in (*_lost_interface(before, after, request), *_unmet_sizes(draft, after, findings, request)):
        raise RefusalError(f"The result would not be what was asked for: {fault} Nothing was written.")
    if errors:
        draft.notes.append(f"The model still has {counted(len(errors), 'error')}, which `opgraph check` shows.")


def _errors(findings: list[Finding]) -> list[Finding]:
    return [each for each in findings if each.severity is Severity.ERROR]


def _place(analysis: Analysis, finding: Finding) -> str:
    node = finding.node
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
                yield f"{quoted(axis.name)} would still have only one size{_place(after, finding)}."
