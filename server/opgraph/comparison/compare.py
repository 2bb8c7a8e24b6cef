"""The steps of a comparison, and its outcome."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from opgraph.comparison import header, nodes, weights
from opgraph.comparison.changes import Change, Uncompared
from opgraph.comparison.interface import Interface
from opgraph.comparison.matching import match
from opgraph.comparison.replacements import Replacement, find_replacements
from opgraph.comparison.structure import Structure, operator_name
from opgraph.comparison.tensors import is_float, is_quantised
from opgraph.comparison.types import Axes
from opgraph.comparison.vertices import Role, Vertex
from opgraph.errors import RefusalError
from opgraph.graph.model import Value
from opgraph.graph.tensors.reading import TensorReader
from opgraph.text.names import printable
from opgraph.workspace import loading
from opgraph.workspace.loading import LoadedModel


@dataclass(slots=True)
class Comparison:
    old: Structure
    new: Structure
    changes: list[Change]
    uncompared: list[Uncompared]
    is_damaged: bool
    """A file has a syntax error, so even its interface may not be what was read."""
    retyped: list[tuple[Vertex, int]]
    """The old model's results, each as a vertex and a port, whose type or shape is another in the new model."""
    quantised: list[Vertex]
    """The old model's nodes whose weights have been quantised."""
    metadata: Mapping[str, tuple[str | None, str | None]]

    @property
    def breaks_callers(self) -> bool:
        return any(change.breaks_callers for change in self.changes)


def compare(old_source: LoadedModel, new_source: LoadedModel) -> Comparison:
    """Raises RefusalError if the two are not of one format."""
    if old_source.format is not new_source.format:
        formats = f"the old model's is {old_source.format.name} and the new one's is {new_source.format.name}"
        raise RefusalError(f"Only models of one format can be compared, but {formats}.")
    with loading.collector_paused(), ExitStack() as open_files:
        old, new = _structures(open_files, old_source, new_source)
        match(old, new)
        replacements = find_replacements(old, new)
        weights.pair_weights(old, new, replacements)
        interface = Interface(old, new)
        damage = [
            Uncompared("file", f"the {which} model has a syntax error, which `opgraph check` shows")
            for which, source in (("old", old_source), ("new", new_source))
            if header.is_damaged(source.model)
        ]
        unread_parts = dict.fromkeys([*old.comparing.unread_parts(), *new.comparing.unread_parts()])
        findings: list[Change | Uncompared] = [
            *damage,
            *(Uncompared("file", reason) for reason in unread_parts),
            *interface.changes(),
            *header.header_changes(old, new),
            *nodes.PairComparison(old, new).findings(),
            *map(nodes.replacement_change, replacements),
            *nodes.unmatched_parts(old, is_new=False),
            *nodes.unmatched_parts(new, is_new=True),
            *weights.weight_changes(old, new),
        ]
        changes = [finding for finding in findings if isinstance(finding, Change)]
        retyped = list(_retyped(old, new, interface.axes))
        changes += _declared_type_changes(old, new, retyped, changes, interface.axes)
    return Comparison(
        old,
        new,
        changes,
        [finding for finding in findings if isinstance(finding, Uncompared)],
        bool(damage),
        # Without a change, types can differ only in how much each file lets be known of them.
        retyped if changes else [],
        _quantised(old, replacements),
        header.metadata_differences(old, new),
    )


def _structures(open_files: ExitStack, *sources: LoadedModel) -> list[Structure]:
    """The user's settings are left aside, since a shape given to one file would look like a change."""
    sides = [source.format.comparing(loading.analyse(source)) for source in sources]
    # A former end of the graph can still be fetched after nodes have been put behind it.
    fetched = {side.output_name(node) for side in sides for node in side.unstated_outputs()}
    return [Structure(side, open_files.enter_context(TensorReader(side.analysis.model)), fetched) for side in sides]


def _retyped(old: Structure, new: Structure, axes: Axes) -> Iterator[tuple[Vertex, int]]:
    for vertex in old.vertices:
        partner = vertex.partner
        is_inner = vertex.role is Role.NODE or (vertex.role is Role.INPUT and vertex.graph.is_block)
        if partner is not None and vertex.node is not None and is_inner:
            for port in range(len(vertex.node.outputs)):
                if axes.differ(old.type_of(vertex, port), new.type_of(partner, port)):
                    yield vertex, port


def _declared_type_changes(
    old: Structure, new: Structure, retyped: Sequence[tuple[Vertex, int]], changes: Sequence[Change], axes: Axes
) -> list[Change]:
    """Finds the types that have changed for no other reason than that the files declare them so."""
    changed = {vertex for change in changes for vertex in change.old}
    explained = changed.union(vertex for vertex, _ in retyped)
    found = []
    for vertex, port in retyped:
        partner = vertex.partner
        assert partner is not None and vertex.node is not None and partner.node is not None
        sources = [*vertex.sources(), *(each for body in vertex.blocks for each in body.members)]
        if vertex.role is Role.INPUT and vertex.block is not None:
            sources = [source for call, _ in vertex.block.users for source in call.sources()]
        if vertex in changed or any(each in explained or each.partner is None for each in sources):
            continue
        before = old.analysis.declared_type(Value(vertex.node, port))
        after = new.analysis.declared_type(Value(partner.node, port))
        if before and after and axes.differ(before, after):
            message = f"{printable(operator_name(vertex))}: its declared type {before} became {after}"
            found.append(Change("node", message, [vertex], [partner]))
    return found


def _quantised(old: Structure, replacements: Sequence[Replacement]) -> list[Vertex]:
    """A packed weight has another shape, and so no partner. Then the operators that replace its reader tell."""

    def quantises(side: Sequence[Vertex]) -> bool:
        return any(old.comparing.quantises(vertex.operator) for vertex in side)

    replaced = {
        vertex for each in replacements if quantises(each.new) and not quantises(each.old) for vertex in each.old
    }
    return [
        vertex
        for vertex in old.vertices
        if vertex.role is Role.NODE
        and any(
            is_float(tensor.type)
            and (tensor.type.rank or 0) > 1
            and (is_quantised(weights.tensor_of(weight.partner).type) if weight.partner else vertex in replaced)
            for weight, tensor in vertex.stored_operands()
        )
    ]
