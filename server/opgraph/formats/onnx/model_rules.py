"""ONNX's rules for a model's header, for the boundary of its top-level graph, and for its functions' imports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from opgraph.formats.onnx.schemas import STANDARD_DOMAINS, newest_ir_version, newest_version, schema_at, show_opset
from opgraph.formats.onnx.signatures.availability import missing_import
from opgraph.graph.model import Graph, Kind, Model, Node
from opgraph.graph.problems import Part, Problem, Severity
from opgraph.graph.types import UNKNOWN
from opgraph.text.names import quoted
from opgraph.text.spans import Span

Found: TypeAlias = Iterator[tuple[Node | None, Problem]]

_FIRST_IR_WITH_OPSETS = 3
_FIRST_IR_WITH_CONSTANT_WEIGHTS = 4
# Every onnx that we accept knows these, so most headers are judged without the time it takes to import it.
_SURELY_KNOWN_IR = 14
_SURELY_KNOWN_OPSETS = {"": 29, "ai.onnx.ml": 5}


def model_problems(model: Model) -> Found:
    if not model.damaged:
        yield from ((None, problem) for problem in (*_ir_problems(model), *_opset_problems(model)))
        for function in model.functions:
            yield from _function_problems(model, function)
    if not model.main.damaged:
        yield from _boundary_problems(model)


def _name_span(graph: Graph) -> Span:
    return graph.name_span or Span(graph.span.start, min(graph.span.start + 1, graph.span.end))


def _landmark(model: Model, name: str) -> Span:
    return model.landmarks.get(name) or model.landmarks.get("header") or _name_span(model.main)


def _warning(message: str, where: Part | Span, group: str = "") -> Problem:
    return Problem("invalid-field", message, where, Severity.WARNING, group)


def _ir_version(model: Model) -> int | None:
    text = model.properties.get("ir_version", "")
    return int(text) if len(text) < 20 and text.removeprefix("-").isdecimal() else None


def _ir_problems(model: Model) -> Iterator[Problem]:
    version, where = _ir_version(model), _landmark(model, "ir_version")
    if version is None:
        yield Problem("invalid-field", "The model needs an ir_version, such as 10.", where)
    elif version < _FIRST_IR_WITH_OPSETS:
        if model.main.imports:
            yield _warning(f"IR version {version} has no opset imports. Use {_FIRST_IR_WITH_OPSETS} or later.", where)
    elif version > _SURELY_KNOWN_IR and version > newest_ir_version():
        message = f"IR version {version} is newer than {newest_ir_version()}, the newest that the installed onnx knows."
        yield _warning(message, where)


def _opset_problems(model: Model) -> Iterator[Problem]:
    where = _landmark(model, "opset_import")
    # Where there are nodes, the first of them carries the mark.
    if not model.main.imports and not any(node.kind is Kind.NODE for node in model.main.statements):
        yield missing_import("", "model", Severity.ERROR)._replace(where=where)
    for domain, version in model.main.imports.items():
        if (
            domain in STANDARD_DOMAINS
            and version > _SURELY_KNOWN_OPSETS.get(domain, 1)
            and version > newest_version(domain)
        ):
            message = (
                f"The model imports {show_opset(domain, version)}, but the installed onnx knows only those up to "
                f"{newest_version(domain)}. Operators that do not fit that one are left unchecked."
            )
            yield _warning(message, where)


def _function_problems(model: Model, function: Graph) -> Found:
    if not function.domain and not function.damaged:
        message = f"The function {quoted(function.name)} needs a domain: in the default one, runtimes do not find it."
        yield None, _warning(message, _name_span(function))
    returned: set[tuple[str, ...]] = set()
    for output in function.outputs:
        if output.inputs in returned:
            message = f"The function {quoted(function.name)} gives {quoted(''.join(output.inputs))} twice."
            yield output, _warning(f"{message} Copy it with Identity.", Part("input", 0))
        returned.add(output.inputs)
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
            where = model.landmarks.get(f"opset_import:{function.qualified_name}") or _name_span(function)
            yield None, _warning(message, where, group=f"function {domain} {own}")


def _boundary_problems(model: Model) -> Found:
    main, node_kind = model.main, Kind.NODE
    others = [node for node in main.statements if node.kind is not node_kind]
    weights = {name: node for node in others if node.kind is Kind.WEIGHT for name in node.outputs}
    if not main.name:
        message = "The graph's name is empty. onnxruntime allows that, but onnx's checker does not."
        yield None, _warning(message, _name_span(main))
    for node in others:
        if node.kind in (Kind.INPUT, Kind.OUTPUT) and not (node.broken or node.problems):
            yield from _type_problems(node, has_default=any(name in weights for name in node.outputs))
    if not any(node.kind in (Kind.OUTPUT, Kind.UNREADABLE) for node in others):
        yield None, _warning("The graph has no outputs, so there is nothing to compute.", _name_span(main))

    if (version := _ir_version(model)) is not None and 0 < version < _FIRST_IR_WITH_CONSTANT_WEIGHTS:
        inputs = {name for node in others if node.kind is Kind.INPUT for name in node.outputs}
        for name, weight in weights.items():
            if name not in inputs:
                message = (
                    f"In IR version {version} the weight {quoted(name)} must also be an input of the graph. "
                    f"Set ir_version to {_FIRST_IR_WITH_CONSTANT_WEIGHTS} or later."
                )
                yield weight, _warning(message, Part("output", 0), group="weights as inputs")


def _type_problems(node: Node, *, has_default: bool) -> Found:
    is_input = node.kind is Kind.INPUT
    subject = f"The {node.kind.value} {quoted(''.join(node.outputs if is_input else node.inputs))}"
    where = Part("output" if is_input else "input", 0)
    declared = next(iter(node.declared), None) or UNKNOWN
    if declared.container:
        return
    if declared.dtype is None and is_input and not has_default:
        yield node, Problem("invalid-field", f"{subject} needs a type.", where)
    elif declared.dtype is None or declared.shape is None:
        lacking = "shape" if declared.dtype else "type"
        message = f"{subject} declares no {lacking}. onnxruntime allows that, but onnx's checker does not."
        yield node, _warning(message, where, group=f"boundary without {lacking}")
