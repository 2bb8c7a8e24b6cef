"""Forces determinism: gives each random node that has no seed one of its own, derived from one number."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.checks.inferred import inferred_problems
from opgraph.diagnostics import codes
from opgraph.edits.soundness import require_sound
from opgraph.edits.writers import require_writer
from opgraph.graph.model import Node
from opgraph.text.names import quoted
from opgraph.text.spans import Edit

# Some formats keep a seed as a float32, which is exact up to here.
_SEEDS = 2**24


def _nodes(analysis: Analysis) -> Iterator[Node]:
    return (node for graph in analysis.model.graphs() for node in graph.nodes if not node.broken)


def unseeded_nodes(analysis: Analysis) -> list[Node]:
    return list(filter(require_writer(analysis).seeder().lacks_seed, _nodes(analysis)))


def add_seeds(analysis: Analysis, seed: int) -> list[Edit]:
    """A node's seed follows from its name, so it is the same whatever else is added to the graph."""
    require_sound(analysis)
    seeder, taken, edits = require_writer(analysis).seeder(), {0}, []
    for node in analysis.derived(unseeded_nodes):
        identity = repr((seed, node.graph.root.qualified_name, analysis.conventions.node_id(node)))
        own = int.from_bytes(hashlib.sha256(identity.encode()).digest()) % _SEEDS
        while own in taken:
            own = (own + 1) % _SEEDS
        taken.add(own)
        edits += seeder.add_seed(node, own)
    return edits


def staying_random(analysis: Analysis) -> list[tuple[str, str]]:
    """Gives the quoted name of each node that seeds do not make repeatable, with the reason."""
    seeder, name = require_writer(analysis).seeder(), analysis.conventions.node_name
    marked = {placed.node for placed in inferred_problems(analysis) if placed.code == codes.UNSEEDED_RANDOM}
    unseedable = marked.difference(analysis.derived(unseeded_nodes))
    found = []
    for node in _nodes(analysis):
        if reason := seeder.stays_random(node):
            found.append((quoted(name(node)), reason))
        elif node in unseedable:
            found.append((quoted(name(node)), "it cannot be given a seed in the file"))
    return found


def seeding_notes(analysis: Analysis) -> list[str]:
    notes = [f"{name} stays nondeterministic: {reason}." for name, reason in analysis.derived(staying_random)]
    roots = dict.fromkeys(node.graph.root for node in analysis.derived(unseeded_nodes))
    return notes + [
        f"The calls of {quoted(root.qualified_name)} share its seeds, so they may draw the same numbers."
        for root in roots
        if len(analysis.index.calls.get(root, ())) > 1
    ]
