"""Mending the IR version and the imports for a target."""

from __future__ import annotations

from opgraph.analysis.targets import Target
from opgraph.errors import RefusalError
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.inlining import inline_functions
from opgraph.formats.onnx.rewrite.opsets.conversion import convert_opset, importers
from opgraph.formats.onnx.rewrite.opsets.ir_versions import least_ir_version
from opgraph.formats.onnx.schemas import show_opset
from opgraph.formats.onnx.versions import IMPORT, IR_VERSION, allows_opset, operators_of
from opgraph.graph.model import Model
from opgraph.text.names import quoted


def mend_imports(draft: Draft, target: Target, may_change_opset: bool) -> None:
    """Raises RefusalError if the default opset cannot be changed, since nothing else is then of any use."""
    model = draft.analyse().model
    for subject, limit in _limits(target, model).items():
        if subject == IMPORT and not may_change_opset:
            raise RefusalError(
                f"{target.label} does not read opset {draft.opset}. The nearest that it reads is {limit}."
            )
        if subject == IMPORT:
            convert_opset(draft, limit)
        elif subject != IR_VERSION:
            _lower_import(draft, model, subject.removeprefix(IMPORT), limit)


def mend_ir_version(draft: Draft, target: Target) -> None:
    limit = _limits(target, draft.analyse().model).get(IR_VERSION)
    if limit is None:
        return
    if least_ir_version(draft.model, with_functions=False) <= limit < least_ir_version(draft.model):
        inline_functions(draft, f"IR {limit} has no overloads")
    if least_ir_version(draft.model) <= limit:
        draft.changes.append(f"Lowered the IR version from {draft.model.ir_version} to {limit}.")
        draft.model.ir_version = limit


def _limits(target: Target, model: Model) -> dict[str, int]:
    """Gives the nearest version that the target reads, for each subject in the header that it refuses."""
    return {each.subject: int(each.suggestion) for each in target.header_problems(model) if each.suggestion}


def _lower_import(draft: Draft, model: Model, domain: str, limit: int) -> None:
    is_used = bool(operators_of(model, domain))
    if is_used and not allows_opset(model, domain, limit):
        return
    for root in importers(draft.model):
        for index in reversed(range(len(root.opset_import))):
            if root.opset_import[index].domain != domain:
                continue
            if is_used:
                root.opset_import[index].version = limit
            else:
                del root.opset_import[index]
    if is_used:
        draft.changes.append(f"Lowered the import to {show_opset(domain, limit)}, which defines its nodes alike.")
    else:
        draft.changes.append(f"Dropped the import of {quoted(domain)}, which no node uses.")
