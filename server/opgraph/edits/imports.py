"""Imports the operator sets that a graph uses."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.edits.writers import require_writer
from opgraph.text.spans import Edit


def add_imports(analysis: Analysis, domain: str) -> list[Edit]:
    """Imports a domain in the top-level graph and in each function that uses it and lacks it."""
    writer = require_writer(analysis)
    version = writer.import_version(domain)
    return [
        edit
        for root in analysis.model.roots
        if version is not None and domain not in root.imports
        if any(node.operation.domain == domain for graph in root.walk() for node in graph.nodes)
        for edit in writer.add_import(root, domain, version)
    ]
