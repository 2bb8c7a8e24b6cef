"""The commands on one model, and the requests for its status and for the known targets."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

from pygls.exceptions import JsonRpcInvalidParams

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes, model_inputs, why_no_axis
from opgraph.errors import RefusalError
from opgraph.formats.registry import format_named
from opgraph.graph.model import Value
from opgraph.inference.overrides import Overrides
from opgraph.lsp import uris
from opgraph.lsp.answering import read_model, read_model_at_once
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.text.names import quoted
from opgraph.workspace.given_shapes import parse_axis, parse_override
from opgraph.workspace.targets import known_targets

_NAMES_SUGGESTED = 10


def register(session: Session) -> None:
    session.feature("opgraph/status")(status)
    session.feature("opgraph/targets")(targets)
    session.command("opgraph.server.setInput")(set_input)


async def status(ls: Session, params: Any) -> Json | None:
    uri = getattr(params, "uri", None)
    if not isinstance(uri, str):
        raise JsonRpcInvalidParams("The request needs 'uri', a string.")
    try:
        return await read_model(ls, uri, lambda view: _status(view.analysis))
    except RefusalError:
        return None


def _status(analysis: Analysis) -> Json:
    model = analysis.model
    unusable = analysis.unusable_overrides()
    assumed = dict.fromkeys(value for name, value in analysis.overridden().items() if name not in unusable)
    unmatched = [f"Nothing in this model is named {quoted(name)}." for name in analysis.unmatched_overrides()]
    given, axes = analysis.overrides, dynamic_axes(analysis)
    unmatched += [why_no_axis(name, axes) for name in given.axis_names if name not in axes]
    sizes = {name: str(size) for name, size in given.axes.items()}
    sizes |= {name: f"{low}..{high}" for name, (low, high) in given.ranges.items()}
    return {
        "format": analysis.format_name,
        "syntax": model.syntax,
        "nodes": sum(len(graph.nodes) for graph in model.graphs()),
        "inputs": [_name_and_type(analysis, value) for value in model_inputs(analysis)],
        "assumed": [_name_and_type(analysis, value) for value in assumed],
        "axes": [{"name": name, "sizes": sizes[name]} for name in sizes if name in axes and name not in unusable],
        "unusedShapes": [*unusable.values(), *unmatched],
        "suspendedChecks": [{"code": code, "reason": reason} for code, reason in analysis.suspended_checks().items()],
        "takesTargets": bool(format_named(analysis.format_name).target_names()),
        "targets": [{"id": target.id, "label": target.label} for target in analysis.targets],
    }


async def targets(ls: Session, params: Any) -> list[Json]:
    known = await asyncio.to_thread(known_targets)
    return [{"name": name, "versions": list(versions)} for name, versions in known.items()]


def _name_and_type(analysis: Analysis, value: Value) -> Json:
    conventions = analysis.conventions
    return {"name": conventions.value_name(value), "type": analysis.notation.show_type(analysis.type_of(value))}


async def set_input(ls: Session, arguments: Json) -> None:
    uri, text = text_argument(arguments, "uri"), text_argument(arguments, "text").strip()
    key = uris.path_of(uri) or uri
    async with ls.giving_input:
        if text:
            given = await _checked_override(ls, uri, text)
            ls.given_inputs[key] = ls.given_inputs.get(key, Overrides()) | given
        else:
            ls.given_inputs.pop(key, None)
        ls.apply_settings()
    ls.checker.amend(ls.terms(), [key] if isinstance(key, Path) else [])


async def _checked_override(session: Session, uri: str, text: str) -> Overrides:
    try:
        given = parse_override(text)
    except ValueError as error:
        raise RefusalError(str(error)) from error
    return await read_model_at_once(session, uri, lambda view: _override_by_id(view.analysis, given, text))


def _override_by_id(analysis: Analysis, given: Overrides, text: str) -> Overrides:
    (name,) = (*given.inputs, *given.resolutions, *given.ranges)
    value, axes = analysis.find_value(name), dynamic_axes(analysis)
    if given.ranges and name not in axes:
        raise RefusalError(why_no_axis(name, axes))
    # One number for the name of both an axis and a value is the value's shape. `N..N` is then the axis.
    if given.ranges or (value is None and name in axes):
        try:
            return parse_axis(text)
        except ValueError as error:
            raise RefusalError(f"{quoted(name)} is an axis. {error}") from error
    if value is None:
        inputs = [quoted(analysis.conventions.value_name(v)) for v in model_inputs(analysis)[:_NAMES_SUGGESTED]]
        hint = f" Its inputs include {', '.join(inputs)}." if inputs else ""
        if axes:
            hint += f" Its dynamic axes include {', '.join(map(quoted, list(axes)[:_NAMES_SUGGESTED]))}."
        raise RefusalError(f"Nothing in this model is named {quoted(name)}.{hint}")
    value_id = analysis.conventions.value_id(value)
    if given.resolutions:
        if reason := analysis.why_no_resolution(name, value):
            raise RefusalError(reason)
        return Overrides(resolutions={value_id: given.resolutions[name]})
    # Clients fill in `NAME=` for the user to complete, so it means a scalar only where the model has one.
    if text.endswith("=") and analysis.as_declared.type_of(value).rank != 0:
        raise RefusalError(f"No sizes were given for {quoted(name)}. Write NAME=1,3,224,224, or NAME=[] for a scalar.")
    return Overrides(inputs={value_id: given.inputs[name]})
