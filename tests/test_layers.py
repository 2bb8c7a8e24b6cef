"""The invariants of docs/architecture.md that can be read off the imports."""

import ast
import re
from pathlib import Path

import networkx as nx

import opgraph
from opgraph.formats.registry import formats

SOURCE = Path(opgraph.__file__).parent
LAYERS = [
    *(
        "limits",
        "interruption",
        "files",
        "stamps",
        "text",
        "diagnostics",
        "errors",
        "syntax",
        "graph",
        "incremental",
        "shapes",
        "operators",
        "inference",
    ),
    *(
        "analysis",
        "checks",
        "formats",
        "workspace",
        "summary",
        "comparison",
        "edits",
        "picture",
        "ide",
        "api",
        "lsp",
        "cli",
    ),
]
FRAMEWORKS = [format_.name for format_ in formats()]


def imports_in(node):
    """Imports inside functions, and those for type checkers alone, count like any other."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield f"{node.module}.{alias.name}" if f"{node.module}.{alias.name}" in TREES else node.module
    else:
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


TREES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in SOURCE.rglob("*.py")
}
IMPORTS = [(module, imported) for module, tree in TREES.items() for imported in imports_in(tree)]
INNER = [pair for pair in IMPORTS if pair[1] in TREES and pair[0] not in ("opgraph", "opgraph.__main__")]


def test_each_layer_imports_only_those_below():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    assert [(module, imported) for module, imported in INNER if layer(imported) > layer(module)] == []


def test_no_imports_go_round():
    assert [component for component in nx.strongly_connected_components(nx.DiGraph(INNER)) if len(component) > 1] == []


def test_only_lsp_knows_the_protocol():
    knowing = {module.split(".")[1] for module, imported in IMPORTS if re.match("pygls|lsprotocol", imported)}
    assert knowing == {"lsp"}


def test_a_framework_is_known_only_inside_its_folder():
    """Prose may name one; an import, an identifier or a string to compare with may not."""
    named = re.compile("|".join(FRAMEWORKS), re.IGNORECASE)
    words = [*IMPORTS]
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            words += [(module, getattr(node, field)) for field in ("id", "attr", "name") if getattr(node, field, None)]
            if isinstance(node, ast.Constant) and node.value in FRAMEWORKS:
                words.append((module, node.value))
    strays = [
        (module, word)
        for module, word in words
        if (found := named.search(word)) and not module.startswith(f"opgraph.formats.{found[0].lower()}")
    ]
    assert strays == []
