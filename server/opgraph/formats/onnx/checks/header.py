"""ONNX's rules for a model's header, and for its functions' domains and imports."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.schemas import (
    STANDARD_DOMAINS,
    is_known_ir_version,
    is_known_opset,
    newest_ir_version,
    newest_version,
    schema_at,
    show_opset,
)
from opgraph.formats.onnx.signatures.availability import missing_import
from opgraph.graph.model import Graph, Kind, Model, Node
from opgraph.text.names import quoted
from opgraph.text.spans import Span

_FIRST_IR_WITH_OPSETS = 3


def model_problems(model: Model) -> Iterator[tuple[Node | None, Problem]]:
    problems: list[Problem] = []
    if not model.damaged:
        problems += (*_ir_problems(model), *_opset_problems(model))
    if not model.main.damaged:
        problems += _graph_problems(model.main)
    yield from ((None, problem) for problem in problems)


def _name_span(graph: Graph) -> Span:
    return graph.name_span or Span(graph.span.start, min(graph.span.start + 1, graph.span.end))


def landmark(model: Model, name: str) -> Span:
    return model.landmarks.get(name) or model.landmarks.get("header") or _name_span(model.main)


def _warning(message: str, where: Span, group: str = "") -> Problem:
    return Problem(codes.INVALID_FIELD, message, where, Severity.WARNING, group)


def ir_version_of(model: Model) -> int | None:
    text = model.properties.get("ir_version", "")
    return int(text) if len(text) < 20 and text.removeprefix("-").isdecimal() else None


def _ir_problems(model: Model) -> Iterator[Problem]:
    version, where = ir_version_of(model), landmark(model, "ir_version")
    if version is None:
        yield Problem(codes.INVALID_FIELD, "The model needs an ir_version, such as 10.", where)
    elif version < _FIRST_IR_WITH_OPSETS:
        if model.main.imports:
            yield _warning(f"IR version {version} has no opset imports. Use {_FIRST_IR_WITH_OPSETS} or later.", where)
    elif not is_known_ir_version(version):
        message = f"IR version {version} is newer than {newest_ir_version()}, the newest that the installed onnx knows."
        yield _warning(message, where)


def _opset_problems(model: Model) -> Iterator[Problem]:
    where = landmark(model, "opset_import")
    # Where there are nodes, the first of them carries the mark.
    if not model.main.imports and not any(node.kind is Kind.NODE for node in model.main.statements):
        yield missing_import("", "model", Severity.ERROR)._replace(where=where)
    for domain, version in model.main.imports.items():
        if domain in STANDARD_DOMAINS and not is_known_opset(domain, version):
            message = (
                f"The model imports {show_opset(domain, version)}, but the installed onnx knows only those up to "
                f"{newest_version(domain)}. Operators that do not fit that one are left unchecked."
            )
            yield _warning(message, where)


def function_problems(model: Model, function: Graph) -> Iterator[Problem]:
    if not function.domain and not function.damaged:
        message = f"The function {quoted(function.name)} needs a domain: in the default one, runtimes do not find it."
        yield _warning(message, _name_span(function))
    for domain, own in function.imports.items():
        outer = model.main.imports.get(domain, own)
        if own == outer or domain not in STANDARD_DOMAINS:
            continue
        operations = (node.operation for graph in function.walk() for node in graph.nodes)
        names = dict.fromkeys(operation.name for operation in operations if operation.domain == domain)
        changed = next((n for n in names if schema_at(domain, n, own) is not schema_at(domain, n, outer)), None)
        if changed is not None:
            message = (
                f"The function {quoted(function.name)} imports {show_opset(domain, own)} and the model imports "
                f"opset {outer}, but {changed} differs between them. Import the same opset in both."
            )
            where = function.landmark("opset_import") or _name_span(function)
            yield _warning(message, where, group=f"function {domain} {own}")


def _graph_problems(main: Graph) -> Iterator[Problem]:
    if not main.name:
        message = "The graph's name is empty. onnxruntime allows that, but onnx's checker does not."
        yield _warning(message, _name_span(main))
    if not main.outputs and not main.of_kind(Kind.UNREADABLE):
        yield _warning("The graph has no outputs, so there is nothing to compute.", _name_span(main))
