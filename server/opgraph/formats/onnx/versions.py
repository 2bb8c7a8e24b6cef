"""Whether a model means the same under a lower IR version or opset, which an older runtime may need."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.formats.onnx.checks.boundaries import FIRST_IR_VERSIONS
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.schemas import STANDARD_DOMAINS, newest_version, schema_at
from opgraph.graph.model import Model

# The subjects of problems with the header. The second is followed by the domain.
IR_VERSION, IMPORT = "ir_version", "opset_import:"

# For each IR version that a runtime stops at, the last opset of the default domain that was released with it.
_LAST_OPSETS = {8: 18, 9: 20, 10: 22, 11: 23, 12: 24, 13: 27}
_FIRST_IR_WITH_OVERLOADS = 10


def allows_ir_version(model: Model, ir_version: int) -> bool:
    """Tells whether the model needs nothing that came after this IR version."""
    opset = model.main.imports.get("", 0)
    if model.damaged or opset > _LAST_OPSETS.get(ir_version, opset):
        return False
    if ir_version < _FIRST_IR_WITH_OVERLOADS and any(function.overload for function in model.functions):
        return False
    # The standard operators of such an opset take no later element type, which spares most models a search.
    return "com.microsoft" not in model.main.imports or all(each <= ir_version for each in _needs_of_types(model))


def _needs_of_types(model: Model) -> Iterator[int]:
    declared = {type_ for graph in model.graphs() for node in graph.statements for type_ in node.declared}
    for type_ in declared:
        if type_ is not None and type_.dtype in BY_DTYPE:
            yield FIRST_IR_VERSIONS.get(BY_DTYPE[type_.dtype].number, 0)


def operators_of(model: Model, domain: str) -> set[str]:
    operations = {node.operation for graph in model.graphs() for node in graph.nodes}
    return {operation.name for operation in operations if operation.domain == domain}


def allows_opset(model: Model, domain: str, version: int) -> bool:
    """Tells whether each of the model's operators has the same definition in this opset as in those imported."""
    imported = {root.imports[domain] for root in model.roots if domain in root.imports}
    return domain in STANDARD_DOMAINS and all(
        schema_at(domain, name, version) is schema_at(domain, name, opset) and opset <= newest_version(domain)
        for name in operators_of(model, domain)
        for opset in imported
    )
