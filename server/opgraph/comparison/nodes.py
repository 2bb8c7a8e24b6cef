"""Compares each pair of matched vertices, and describes the nodes and functions that have no partner."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from opgraph.comparison.changes import Change, Uncompared
from opgraph.comparison.replacements import Replacement, is_in_matched_block
from opgraph.comparison.spreading import block_pairs
from opgraph.comparison.structure import Structure, operator_name
from opgraph.comparison.vertices import Role, Vertex, are_crossed
from opgraph.comparison.weights import are_interchangeable, compare_tensors, shortened, show_tensor
from opgraph.formats.base.comparing import Meaning
from opgraph.formats.base.listing import Spelling
from opgraph.graph.operations import Attribute
from opgraph.text.names import counted, printable, quoted
from opgraph.text.wording import listed

_MOST_OPERATORS_IN_ORDER = 6
_MOST_KINDS_OF_OPERATOR = 8
_MOST_DETAILS = 3
_MOST_SOURCES = 64
_SWAPPED = "inputs {} and {} were swapped"


class PairComparison:
    """Whatever the matching is, two models are the same if every vertex has a partner and this finds nothing."""

    def __init__(self, old: Structure, new: Structure) -> None:
        self._old, self._new = old, new
        self._attribute_details: dict[tuple[int, int], list[str]] = {}

    def findings(self) -> Iterator[Change | Uncompared]:
        for block in self._old.functions:
            if block.partner is not None:
                if details := self._attributes(block.meaning, block.partner.meaning):
                    yield Change("function", f"function: {_joined(details)}", [block], [block.partner])
                if unread := block.meaning.unread or block.partner.meaning.unread:
                    yield Uncompared("node", unread, block, block.partner)
        for vertex in self._old.vertices:
            if vertex.partner is not None and vertex.tensor is None:
                yield from self._compare(vertex, vertex.partner)

    def _compare(self, old: Vertex, new: Vertex) -> Iterator[Change | Uncompared]:
        title = _title(old)
        if old.operator != new.operator:
            names = operator_name(old), operator_name(new)
            if names[0] == names[1]:
                names = (str(old.node and old.node.operation), str(new.node and new.node.operation))
            title = f"{names[0]} became {names[1]}"
            details = []
        else:
            details = self._attributes(old.meaning, new.meaning).copy()
            if old.tensors or new.tensors:
                yield from self._compare_tensors(old, new, details)
        if unread := self._unread(old) or self._unread(new):
            is_weight = old.node is not None and old.node.is_weight
            yield Uncompared("weight" if is_weight else "node", unread, old, new)
        if old.position != new.position:
            details.append(f"its position {old.position} became {new.position}")
        if old.block is not None and old.block.partner is not new.block:
            details.append(f"it moved from {_place(old)} to {_place(new)}")
        if old.blocks or new.blocks:
            details += self._blocks(old, new)
        wiring = [*self._operands(old, new), *self._controls(old, new)]
        if details or wiring or old.operator != new.operator:
            message = f"{title}: {_joined([*details, *wiring])}" if details or wiring else title
            is_swap = wiring == [_SWAPPED.format(0, 1)]
            pattern = f"{title}: {_joined([*details, 'its inputs changed'])}" if wiring and not is_swap else ""
            yield Change("node", message, [old], [new], pattern)

    def _unread(self, vertex: Vertex) -> str:
        if vertex.node is not None and vertex.node.role == "parameter":
            return self._old.comparing.why_no_data(vertex.node)
        return vertex.meaning.unread

    def _attributes(self, old: Meaning, new: Meaning) -> list[str]:
        key = (id(old), id(new))
        if key not in self._attribute_details:
            self._attribute_details[key] = list(_attribute_differences(old, new, self._old.comparing.spelling))
        return self._attribute_details[key]

    @staticmethod
    def _compare_tensors(old: Vertex, new: Vertex, details: list[str]) -> Iterator[Uncompared]:
        before, after = old.tensors or {}, new.tensors or {}
        for name in {**before, **after}:
            if name not in before or name not in after:
                details.append(f"{printable(name)} was {'added' if name in after else 'removed'}")
                continue
            verdict = compare_tensors(before[name], after[name])
            if verdict.unread:
                yield Uncompared("node", verdict.unread, old, new)
            elif verdict.message:
                details.append(f"{printable(name)} {verdict.message}")

    @staticmethod
    def _blocks(old: Vertex, new: Vertex) -> Iterator[str]:
        for before, after in block_pairs(old, new):
            if before and after and before.partner is not after:
                yield f"it runs {_block_name(after)} in place of {_block_name(before)}"
            elif after and not before:
                yield f"it now runs {_block_name(after)}"
            elif before and not after:
                yield f"it no longer runs {_block_name(before)}"

    def _operands(self, old: Vertex, new: Vertex) -> list[str]:
        if are_crossed(old, new) and _is_same_operand(old, new, 0, 1) and _is_same_operand(old, new, 1, 0):
            return [_SWAPPED.format(0, 1)]
        slots = range(max(len(old.operands), len(new.operands)))
        rewired = [slot for slot in slots if not _is_same_operand(old, new, slot, slot)]
        if not rewired:
            return []
        if len(old.operands) == len(new.operands) and len(rewired) == 2:
            first, second = rewired
            if _is_same_operand(old, new, first, second) and _is_same_operand(old, new, second, first):
                return [_SWAPPED.format(first, second)]
        details = []
        for slot in rewired:
            before, after = _operand_name(self._old, old, slot), _operand_name(self._new, new, slot)
            which = "its value" if old.role is Role.OUTPUT else f"input {slot}"
            if before and before == after:
                details.append(f"{which} is now another value called {after}")
            elif before and after:
                details.append(f"{which} was {before} and is now {after}")
            else:
                details.append(f"{which}, {before or after}, was {'added' if after else 'removed'}")
        return details

    def _controls(self, old: Vertex, new: Vertex) -> Iterator[str]:
        for structure, vertex, other, words in ((self._old, old, new, "no longer"), (self._new, new, old, "now")):
            others = set(other.controls)
            for control in vertex.controls:
                if control.partner in others:
                    continue
                if control.tensor is None or not any(are_interchangeable(control, each) for each in others):
                    yield f"it {words} waits for {quoted(structure.name_of(control))}"


def _is_same_operand(old: Vertex, new: Vertex, old_slot: int, new_slot: int) -> bool:
    """An operand that only an insertion, a removal or a replacement has changed counts as the same."""
    before = old.operands[old_slot] if old_slot < len(old.operands) else None
    after = new.operands[new_slot] if new_slot < len(new.operands) else None
    if before is None or after is None:
        return before is after
    if before.partner is after:
        return old.ports[old_slot] == new.ports[new_slot]
    if _is_replaced(before) and _is_replaced(after):
        return True
    if _is_replaced(before):
        is_twin = after.partner is not None and after.partner.form == before.form
        return after.role is Role.STORED or is_twin or _is_computed_from(before, after.partner)
    if _is_replaced(after):
        is_twin = before.partner is not None and before.partner.form == after.form
        return before.role is Role.STORED or is_twin or _is_computed_from(after, before.partner)
    return are_interchangeable(before, after)


def _is_replaced(vertex: Vertex) -> bool:
    return vertex.partner is None and vertex.role is Role.NODE


def _is_computed_from(vertex: Vertex, source: Vertex | None) -> bool:
    """Searches the unmatched nodes upstream. If there are too many, they are the change that matters."""
    waiting, seen = [vertex], {vertex}
    while waiting:
        node = waiting.pop()
        for reader in chain([node], node.inner_vertices()):
            for operand in filter(None, reader.operands):
                if operand is source or len(seen) > _MOST_SOURCES:
                    return True
                if operand.partner is None and operand not in seen:
                    waiting.append(operand)
                seen.add(operand)
    return False


def _operand_name(structure: Structure, reader: Vertex, slot: int) -> str:
    operand = reader.operands[slot] if slot < len(reader.operands) else None
    if operand is None:
        return ""
    if operand.tensor is not None and operand.tensor.is_constant and not operand.tensor.unread:
        return f"the constant {show_tensor(operand.tensor)}"
    return quoted(structure.name_of(operand, reader.ports[slot]))


def _attribute_differences(old: Meaning, new: Meaning, spelling: Spelling) -> Iterator[str]:
    """An attribute that is left out has its default, which may differ between opsets."""
    for name in sorted({*old.attributes, *new.attributes, *(old.defaults.keys() & new.defaults.keys())}):
        before = old.attributes.get(name) or old.defaults.get(name)
        after = new.attributes.get(name) or new.defaults.get(name)
        title = printable(name)
        if before == after:
            continue
        if before is None or after is None:
            present = before or after
            assert present is not None
            yield f"{title} = {shortened(show_attribute(present, spelling))} was {'added' if after else 'removed'}"
            continue
        texts = show_attribute(before, spelling), show_attribute(after, spelling)
        if shortened(texts[0]) != shortened(texts[1]):
            yield f"{title} = {shortened(texts[0])} became {shortened(texts[1])}"
        elif type(before.value) is tuple and type(after.value) is tuple:
            count = sum(first != second for first, second in zip_longest(before.value, after.value))
            yield f"{title} differs in {count:,} of {counted(len(after.value), 'item')}"
        else:
            yield f"{title} has changed"


def show_attribute(attribute: Attribute, spelling: Spelling) -> str:
    if attribute.reference:
        return f"@{printable(attribute.reference)}"
    if attribute.kind in ("type", "parsed"):
        return printable(str(attribute.value))
    return printable(spelling.value(attribute.kind, attribute.value))


def _joined(details: Sequence[str]) -> str:
    more = len(details) - _MOST_DETAILS
    return "; ".join([*details[:_MOST_DETAILS], f"and {more:,} more"] if more > 1 else details)


def _title(vertex: Vertex) -> str:
    if vertex.role is Role.NODE:
        return printable(operator_name(vertex))
    if vertex.role is Role.OUTPUT:
        return "output"
    return "placeholder" if vertex.graph.is_block else "input"


def _place(vertex: Vertex) -> str:
    return _block_name(vertex.block) if vertex.block and vertex.graph.is_block else "the top level"


def _block_name(block: Vertex) -> str:
    return f"the {printable(block.graph.slot)}" if block.is_body else f"the function {quoted(block.graph.name)}"


def replacement_change(replacement: Replacement) -> Change:
    old, new = replacement.old, replacement.new
    before, after = _operators(old), _operators(new)
    # A node that only passes a stored value on is not replaced by it.
    is_folded = any(not _is_read_by(old or new, vertex) for vertex in replacement.stored)
    if old and new:
        words = "{} became {}"
    elif old:
        words = "{} became a constant" if is_folded else "{} removed"
    else:
        is_computed = any(source.partner and not source.tensor for node in new for source in node.sources())
        words = "a constant became {1}" if is_folded and is_computed else "{1} added"
    pattern = words.format(*(sorted(map(operator_name, side)) for side in (old, new)))
    return Change("node", words.format(before, after), old, new, pattern)


def _is_read_by(nodes: Sequence[Vertex], stored: Vertex) -> bool:
    operands = (vertex for node in nodes for vertex, _ in node.stored_operands())
    return any(each.partner is stored or are_interchangeable(each, stored) for each in operands)


def _operators(nodes: Sequence[Vertex]) -> str:
    names = [printable(operator_name(node)) for node in nodes]
    if len(names) > _MOST_OPERATORS_IN_ORDER:
        counts = Counter(names).most_common()
        names = [name if count == 1 else f"{count:,} {name}" for name, count in counts[:_MOST_KINDS_OF_OPERATOR]]
        if rest := sum(count for _, count in counts[_MOST_KINDS_OF_OPERATOR:]):
            names.append(f"{rest:,} more")
    text = "".join(names) if len(nodes) == 1 else f"({', '.join(names)})"
    inner = sum(each.role is Role.NODE and each.partner is None for node in nodes for each in node.inner_vertices())
    return f"{text} with {counted(inner, 'node')} inside" if inner else text


def unmatched_parts(structure: Structure, is_new: bool) -> Iterator[Change]:
    """Reports the functions, and the placeholders and outputs of blocks, that the other model lacks."""
    verb = "added" if is_new else "removed"
    for vertex in (*structure.functions, *structure.vertices):
        if vertex.partner is not None:
            continue
        old, new = ([], [vertex]) if is_new else ([vertex], [])
        if vertex.role is Role.BLOCK:
            size = counted(sum(member.role is Role.NODE for member in vertex.members), "node")
            yield Change("function", f"function of {size} {verb}", old, new, f"function {verb}")
        elif vertex.role in (Role.INPUT, Role.OUTPUT) and vertex.graph.is_block and is_in_matched_block(vertex):
            yield Change("node", f"{_title(vertex)} {verb}", old, new)


def counted_operators(vertices: Sequence[Vertex]) -> str:
    """Gives words such as "36 MatMuls and 3 Gathers"."""
    counts = Counter(printable(operator_name(vertex)) for vertex in vertices)
    return listed([counted(count, name) for name, count in counts.most_common()], "and")
