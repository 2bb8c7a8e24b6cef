"""Compares what lies outside the graphs, and tells whether each file could be read in full."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from opgraph.comparison.changes import Change
from opgraph.comparison.structure import Structure
from opgraph.comparison.vertices import Role, Vertex
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.base.comparing import CALL
from opgraph.graph.model import Kind, Model
from opgraph.text.names import quoted

_UNREADABLE = (codes.SYNTAX, codes.TOO_LARGE)


def header_changes(old: Structure, new: Structure) -> Iterator[Change]:
    for name in old.comparing.settings:
        before, after = (side.analysis.model.properties.get(name) for side in (old, new))
        if before != after and None not in (before, after):
            yield Change("header", f"{name} {before} became {after}", field=name)
    yield from _opset_changes(old.main, new.main, used_imports(old, old.main), used_imports(new, new.main))
    for function in old.functions:
        if (partner := function.partner) is not None:
            yield from _opset_changes(function, partner, used_imports(old, function), used_imports(new, partner))


def used_imports(structure: Structure, root: Vertex) -> dict[str, int]:
    """Gives the opsets that are in use. onnxruntime's optimiser imports every domain that it knows."""
    if not root.graph.imports:
        return {}
    vertices = structure.vertices
    if root is not structure.main:
        vertices = [vertex for member in root.members for vertex in (member, *member.inner_vertices())]
    nodes = (each.node for each in vertices if each.role is Role.NODE and each.operator != CALL)
    used = {node.operation.domain for node in nodes if node}
    return {domain: version for domain, version in root.graph.imports.items() if domain in used or not domain}


def _opset_changes(old: Vertex, new: Vertex, before: Mapping[str, int], after: Mapping[str, int]) -> Iterator[Change]:
    for domain in {**before, **after}:
        versions = old.graph.imports.get(domain), new.graph.imports.get(domain)
        title = f"opset of {quoted(domain)}" if domain else "opset"
        if versions[0] == versions[1]:
            continue
        if None not in versions:
            message = f"The {title} went from {versions[0]} to {versions[1]}"
        else:
            message = f"The {title} is {'now' if versions[0] is None else 'no longer'} imported"
        if old.graph.is_block:
            yield Change("function", message, [old], [new])
        else:
            yield Change("opset", message, field=domain)


def metadata_differences(old: Structure, new: Structure) -> dict[str, tuple[str | None, str | None]]:
    """Gives the fields that only describe a model, such as its producer, where the two files have other values."""
    before, after = _metadata(old), _metadata(new)
    return {name: (before.get(name), after.get(name)) for name in before | after if before.get(name) != after.get(name)}


def _metadata(structure: Structure) -> dict[str, str]:
    model, settings = structure.analysis.model, structure.comparing.settings
    fields = {name: value for name, value in model.properties.items() if value and name not in settings}
    notes = (note for note in model.main.notes if note.text not in model.properties.values())
    return {note.title: note.text for note in notes} | fields


def is_damaged(model: Model) -> bool:
    """Tells whether a syntax error may have hidden a part of the model."""
    if model.damaged or any(_hides_text(problem, (*_UNREADABLE, codes.INVALID_FIELD)) for problem in model.problems):
        return True
    return any(
        graph.damaged
        or any(node.broken or node.kind is Kind.UNREADABLE for node in graph.statements)
        or any(_hides_text(problem, _UNREADABLE) for node in graph.statements for problem in node.problems)
        for graph in model.graphs()
    )


def _hides_text(problem: Problem, hiding: tuple[str, ...]) -> bool:
    return problem.code in hiding and problem.severity in (None, Severity.ERROR)
