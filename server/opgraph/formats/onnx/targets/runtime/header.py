"""The IR versions and opsets that a release reads. One that is too high refuses the model, used or not."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.analysis.targets import Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.formats.onnx.checks.header import ir_version_of, landmark
from opgraph.formats.onnx.schemas import show_opset
from opgraph.formats.onnx.targets.remedies import rewrite_advice
from opgraph.formats.onnx.targets.runtime.releases import Release
from opgraph.formats.onnx.versions import IMPORT, IR_VERSION, allows_ir_version
from opgraph.graph.model import Model


def header_problems(release: Release, target: Target, model: Model) -> Iterator[Problem]:
    label, advice = target.label, rewrite_advice(target)
    later = next((each.version for each in release.later() if _reads(each, model)), "")
    ir_version, limit = ir_version_of(model) or 0, release.ir_version
    too_new = _too_new_imports(release, model)
    if ir_version > limit:
        lowering = ""
        if not too_new and allows_ir_version(model, limit):
            lowering = f"with ir_version {limit}, which this model allows"
        message = f"{label} reads IR up to {limit}; this is {ir_version}. {_way_out(later, lowering)}"
        if lowering or too_new or any(function.overload for function in model.functions):
            message += f" {advice}"
        where = landmark(model, "ir_version")
        yield Problem(codes.UNSUPPORTED_BY_TARGET, message, where, subject=IR_VERSION, suggestion=str(limit))
    for domain, limit in too_new.items():
        lowering = f"if it is exported with opset {limit}"
        if domain:
            lowering = f"with version {limit} of that domain, or without the import if no node needs it"
        version, where = model.main.imports[domain], landmark(model, "opset_import")
        message = f"{label} reads up to {show_opset(domain, limit)}; this is {version}. {_way_out(later, lowering)}"
        message += f" {advice}"
        yield Problem(codes.UNSUPPORTED_BY_TARGET, message, where, subject=IMPORT + domain, suggestion=str(limit))


def _too_new_imports(release: Release, model: Model) -> dict[str, int]:
    """Gives the release's limit for each domain that the model imports past it."""
    imports = model.main.imports
    return {domain: limit for domain, limit in release.opsets.items() if imports.get(domain, 0) > limit}


def _reads(release: Release, model: Model) -> bool:
    return (ir_version_of(model) or 0) <= release.ir_version and not _too_new_imports(release, model)


def _way_out(later: str, lowering: str) -> str:
    if later:
        return f"It loads from {later}, or {lowering}." if lowering else f"It loads from {later}."
    return f"It loads {lowering}." if lowering else "No release that opgraph knows reads it."
