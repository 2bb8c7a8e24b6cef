"""`constant-output`: no output depends on any input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem
from opgraph.checks.registry import check
from opgraph.checks.unused import dead_nodes, unsound_scopes
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.graph.model import Kind, Node
from opgraph.graph.scope import Scope
from opgraph.text.names import quoted

# The searches are repeated on each keystroke, so they give up after so many statements. Every model has the first.
_MOST_DOWNSTREAM = 50
_MOST_UPSTREAM = 1_000


@check
def constant_output(analysis: Analysis) -> Iterator[PlacedProblem]:
    scope = analysis.scope(analysis.model.main)
    outputs, inputs = scope.graph.outputs, analysis.validation.fed_inputs(scope)
    if not outputs or not (inputs or analysis.validation.may_have_lost_inputs()):
        return
    # A mistyped name or a missing operand cuts the way from the inputs too, and has a mark of its own.
    if analysis.model.damaged or unsound_scopes(analysis) or _may_reach_output(analysis, scope, inputs):
        return
    if _has_errors(analysis, scope) or _may_vary(analysis, scope, outputs):
        return
    if inputs:
        message = "No output depends on any input, so the model gives the same results whatever it is fed."
    else:
        message = "The model has no inputs, so it always gives the same results."
    advice = "If it was traced, look for a tensor that went through NumPy or a Python number."
    related = [
        (f"{quoted(analysis.conventions.node_name(node))} reaches no output.", Place(node, Part("output")))
        for node in inputs[:MOST_RELATED]
    ]
    yield PlacedProblem(outputs[0], Problem(codes.CONSTANT_OUTPUT, f"{message} {advice}", Part("input")), related)


def _may_reach_output(analysis: Analysis, scope: Scope, inputs: Sequence[Node]) -> bool:
    """Follows the inputs downstream. A long way counts as one to an output, unless it is known to be unused."""
    dead = set(dead_nodes(scope)) if analysis.validation.reports_unused else set()
    waiting, seen = list(inputs), set[Node]()
    while waiting:
        for name in waiting.pop().outputs:
            for user in scope.users.get(name, ()):
                if user.kind is Kind.OUTPUT or len(seen) > _MOST_DOWNSTREAM:
                    return True
                if user not in seen and user not in dead and not _ignores(analysis, user, name):
                    seen.add(user)
                    waiting.append(user)
    return False


def _ignores(analysis: Analysis, call: Node, name: str) -> bool:
    """Tells whether a node hands a value to a function that never reads it."""
    callees = analysis.conventions.callees(call.operation)
    if len(callees) != 1 or call.bodies or name in call.controls:
        return False
    function = callees[0]
    placeholders = [
        link.placeholder
        for link in analysis.conventions.links(call, function)
        if link.argument is not None and call.inputs[link.argument] == name
    ]
    unread = analysis.scope(function).unread
    return len(placeholders) == call.inputs.count(name) and all(
        unread.issuperset(each.outputs) for each in placeholders
    )


def _has_errors(analysis: Analysis, scope: Scope) -> bool:
    frame = analysis.main_frame
    problems = chain(
        analysis.model.problems,
        (problem for node in scope.noted for problem in node.problems),
        (problem for node in frame.nodes_with_problems for problem in frame.result(node).problems),
    )
    return any(PlacedProblem(None, problem).severity is Severity.ERROR for problem in problems)


def _may_vary(analysis: Analysis, scope: Scope, outputs: Sequence[Node]) -> bool:
    """Tells whether the outputs come from a generator, which needs no input to give new results."""
    found = [(scope, node) for node in outputs[:_MOST_UPSTREAM]]
    seen = set(outputs)
    for its_scope, node in found:
        if analysis.validation.is_generator(node):
            return True
        if len(found) < _MOST_UPSTREAM:
            upstream = [(its_scope, producer) for producer in its_scope.producers(node)]
            for block in analysis.index.blocks(node):
                upstream += [(analysis.scope(block), result) for result in block.outputs]
            for pair in upstream:
                if pair[1] not in seen:
                    seen.add(pair[1])
                    found.append(pair)
    return False
