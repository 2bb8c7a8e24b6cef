"""Mends a declared element type that is not the computed one: in the declaration, or in the cast that computes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.diagnostics.problems import DECLARED
from opgraph.edits.fix import Fix
from opgraph.edits.writers import require_writer
from opgraph.graph.model import Node, Value
from opgraph.interruption import interruptible
from opgraph.text.names import quoted
from opgraph.text.spans import Edit


def fixes_on_declaration(analysis: Analysis, finding: Finding, node: Node) -> Iterator[Fix]:
    is_declaration = finding.where == DECLARED and not node.outputs and not node.ports
    if is_declaration and (value := analysis.operand(node, 0)) is not None:
        yield from _fixes(analysis, value)


def fixes_on_cast(analysis: Analysis, node: Node) -> Iterator[Fix]:
    """The mark is on the declaration, which may be far from the cast."""
    if _wanted_type(analysis, node):
        yield from _fixes(analysis, Value(node, 0))


def _fixes(analysis: Analysis, value: Value) -> Iterator[Fix]:
    """Which of the two is meant cannot be told, so none is preferred."""
    name, writer = quoted(analysis.conventions.value_name(value)), require_writer(analysis)
    if wanted := _wanted_type(analysis, value.node):
        yield Fix(f"Cast {name} to {wanted}, as it is declared", partial(writer.recast, value.node, wanted))
        casts = analysis.derived(_contradicted_casts)
        if len(casts) > 1:
            yield Fix(
                f"Make all {len(casts):,} such casts give their declared types", partial(_recast, analysis, casts)
            )
    computed, wrong = analysis.type_of(value).dtype, _wrong_declarations(analysis, value)
    if computed and (edits := [edit for each in wrong for edit in writer.redeclare_element(each, computed)]):
        yield Fix(f"Declare {name} as {computed}", lambda: edits)


def _wrong_declarations(analysis: Analysis, value: Value) -> list[Node]:
    computed = analysis.type_of(value).dtype
    declarations = analysis.scope(value.node.graph).declaring(value.node.outputs[value.port])
    return [each for each in declarations if computed and each.declared_type.dtype not in (None, computed)]


def _wanted_type(analysis: Analysis, node: Node) -> str | None:
    """Gives the element type that is declared for a cast's result, if the cast gives another."""
    if not node.outputs or not require_writer(analysis).is_cast(node):
        return None
    declared = {each.declared_type.dtype for each in analysis.scope(node.graph).declaring(node.outputs[0])} - {None}
    return declared.pop() if len(declared) == 1 and _wrong_declarations(analysis, Value(node, 0)) else None


def _contradicted_casts(analysis: Analysis) -> list[tuple[Node, str]]:
    writer = require_writer(analysis)
    nodes = (node for graph in analysis.model.graphs() for node in interruptible(graph.nodes) if writer.is_cast(node))
    return [(node, wanted) for node in nodes if (wanted := _wanted_type(analysis, node))]


def _recast(analysis: Analysis, casts: Sequence[tuple[Node, str]]) -> list[Edit]:
    writer = require_writer(analysis)
    return [edit for node, dtype in interruptible(casts) for edit in writer.recast(node, dtype)]
