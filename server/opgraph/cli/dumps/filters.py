"""Which statements `--op`, `--name` and `--around` choose."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.cli.dumps.prefixes import ELLIPSIS
from opgraph.errors import RefusalError
from opgraph.graph.model import Graph, Kind, Node
from opgraph.picture.description import Centre
from opgraph.picture.neighbourhood import find, neighbourhood
from opgraph.picture.sources import stored_behind
from opgraph.text.names import counted, quoted
from opgraph.text.wording import did_you_mean, listed, nearest_name, suggestion

_LISTED_KINDS = (Kind.NODE, Kind.INPUT, Kind.WEIGHT)
_MOST_OFFERED = 8
# Some formats write parameters in braces after an operator, with commas of their own.
_BETWEEN_OPERATORS = re.compile(r",\s*(?![^{]*})")
_STEP = re.compile(r"[^/.:]+")


class Filters(NamedTuple):
    operators: Sequence[str]
    names: Sequence[str]
    around: str | None
    neighbours: int


class Chosen(NamedTuple):
    statements: set[Node]
    notes: list[str]
    """A sentence for each pattern that matched nothing, though another of its flag did."""


def listed_statements(analysis: Analysis, graph: Graph) -> list[Node]:
    """Gives the statements that have a row, each after those that it reads."""
    return [node for node in analysis.index.ordering(analysis.scope(graph)).statements() if node.kind in _LISTED_KINDS]


def choose(analysis: Analysis, filters: Filters) -> Chosen:
    """A statement must match each flag, by any one of that flag's patterns. Raises RefusalError if none does."""
    statements = [node for graph in analysis.model.graphs() for node in listed_statements(analysis, graph)]
    by_flag: dict[str, Chosen] = {}
    if filters.operators:
        patterns = [pattern for given in filters.operators for pattern in _BETWEEN_OPERATORS.split(given)]
        operators = {node: _operator_names(node) for node in statements}
        by_flag["--op"] = _matching(patterns, operators, _whole_match, _why_no_operator)
    if filters.names:
        names = {node: _names(analysis, node) for node in statements}
        by_flag["--name"] = _matching(filters.names, names, _part_match, _why_no_name)
    if filters.around is not None:
        by_flag["--around"] = Chosen(_around(analysis, filters.around, filters.neighbours), [])
    common = set(statements).intersection(*(chosen.statements for chosen in by_flag.values()))
    if not common:
        counts = listed([f"{flag} matches {len(chosen.statements):,}" for flag, chosen in by_flag.items()], "and")
        raise RefusalError(f"No node matches all of the filters. Alone, {counts}. Leave one of them out.")
    return Chosen(common, [note for chosen in by_flag.values() for note in chosen.notes])


def _matching(
    patterns: Sequence[str],
    words: dict[Node, list[str]],
    matcher: Callable[[str], Callable[[str], object]],
    why_none: Callable[[str, dict[Node, list[str]]], str],
) -> Chosen:
    chosen = Chosen(set(), [])
    for pattern in dict.fromkeys(patterns):
        matches = matcher(pattern)
        if found := [node for node, own in words.items() if any(map(matches, own))]:
            chosen.statements.update(found)
        else:
            chosen.notes.append(why_none(pattern, words))
    if not chosen.statements:
        raise RefusalError(" ".join(chosen.notes))
    return chosen


def _whole_match(pattern: str) -> Callable[[str], object]:
    """Only `*` and `?` are wild, since names have brackets of their own."""
    return re.compile(translate(pattern.replace("[", "[[]")), re.IGNORECASE).match


def _part_match(pattern: str) -> Callable[[str], object]:
    """A pattern without a wildcard may be anywhere in a name. One that is copied from a dump may be shortened."""
    if "*" in pattern or "?" in pattern:
        return _whole_match(pattern.replace(ELLIPSIS, "*"))
    return _whole_match(f"*{pattern.removeprefix(ELLIPSIS)}*")


def _operator_names(node: Node) -> list[str]:
    """Gives the operator with and without its domain or parameters, and what it stands for if it computes nothing."""
    operation = node.operation
    names = [operation.name, str(operation), operation.name.partition("{")[0]] if operation.name else []
    if node.value_role != "output":
        names += [f"({node.value_role})", node.value_role]
    return names


def _names(analysis: Analysis, node: Node) -> list[str]:
    conventions = analysis.conventions
    results = [conventions.value_name(value) for value in analysis.results(node)]
    ids = [conventions.value_id(value) for value in analysis.results(node)]
    return list(dict.fromkeys(filter(None, (*results, node.label, *ids))))


def _why_no_operator(pattern: str, operators: dict[Node, list[str]]) -> str:
    counts = Counter(names[0] for names in operators.values() if names)
    containing = [name for name in counts if pattern.lower() in name.lower()]
    advice = suggestion(pattern, counts) or did_you_mean(min(containing, key=len, default=""))
    if counts and not advice:
        common = [name for name, _ in counts.most_common(_MOST_OFFERED)]
        if len(counts) > len(common):
            common.append(counted(len(counts) - len(common), "other"))
        advice = f" It has {listed(common, 'and')}."
    return f"The model has no operator {quoted(pattern)}.{advice}"


def _why_no_name(pattern: str, names: dict[Node, list[str]]) -> str:
    every = [name for own in names.values() for name in own]
    part = pattern.strip("*")
    if part != pattern and any(map(_whole_match(f"*{part}*"), every)):
        advice = f" With a wildcard, it must match a whole name.{did_you_mean(f'*{part}*')}"
    else:
        advice = did_you_mean(nearest_name(part, set(_parts_like(part, every))))
    if every and not advice:
        advice = f" The names are like {quoted(every[len(every) // 2])}."
    return f"No name matches {quoted(pattern)}.{advice}"


def _parts_like(pattern: str, names: Sequence[str]) -> Iterator[str]:
    """Yields the names, and each part of one that has as many steps as the pattern: `a/b` has two."""
    count = max(len(_STEP.findall(pattern)), 1)
    for name in names:
        yield name
        steps = list(_STEP.finditer(name))
        yield from (name[first.start() : last.end()] for first, last in zip(steps, steps[count - 1 :], strict=False))


def _around(analysis: Analysis, value: str, count: int) -> set[Node]:
    """Gives what `draw --around` shows: the nearest statements, and the stored data that they read."""
    centre = find(analysis, Centre(value))
    near = neighbourhood(
        analysis, centre, lambda node: node.kind in _LISTED_KINDS and stored_behind(analysis, node) is None, count
    )
    read = {operand.node for node in near for operand in analysis.operands(node) if operand}
    return near | {node for node in read if stored_behind(analysis, node)}
