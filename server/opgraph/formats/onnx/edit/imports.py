"""Which version to import, of an operator set that a graph uses without saying so."""

from __future__ import annotations

from opgraph.formats.onnx.schemas import STANDARD_DOMAINS, newest_version, schema_at
from opgraph.formats.onnx.signatures.check import OnnxCheck
from opgraph.graph.model import Model
from opgraph.graph.operations import Operation
from opgraph.graph.types import UNKNOWN

_Use = tuple[Operation, tuple[bool, ...], tuple[bool, ...]]


def version_to_import(model: Model, domain: str) -> int:
    """Gives the version that another graph imports or, failing that, the one that suits the most nodes.

    Of several such, it is the newest that existed at the model's IR version.
    """
    if found := next((root.imports[domain] for root in model.roots if domain in root.imports), None):
        return found
    if domain not in STANDARD_DOMAINS:
        return 1
    uses = {
        (node.operation, tuple(map(bool, node.inputs)), tuple(map(bool, node.outputs)))
        for graph in model.graphs()
        for node in graph.nodes
        if node.operation.domain == domain
    }
    current = _current_version(model, domain)
    return max(
        range(1, newest_version(domain) + 1),
        key=lambda version: (sum(_suits(use, version) for use in uses), version <= current, -abs(version - current)),
    )


def _current_version(model: Model, domain: str) -> int:
    from onnx.helper import OP_SET_ID_VERSION_MAP

    stated = model.properties.get("ir_version", "")
    ir_version = int(stated) if stated.isdecimal() and len(stated) < 20 else 0
    versions = (
        v for (name, v), ir in OP_SET_ID_VERSION_MAP.items() if name == (domain or "ai.onnx") and ir <= ir_version
    )
    return max(versions, default=1)


def _suits(use: _Use, version: int) -> bool:
    operation, inputs, outputs = use
    schema = schema_at(operation.domain, operation.name, version)
    if schema is None or schema.is_deprecated:
        return False
    # Only the names are known here, and not the types.
    operands = [UNKNOWN if is_named else None for is_named in inputs]
    return not OnnxCheck(schema, version, operation, operands, outputs).problems()
