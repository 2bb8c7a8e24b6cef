"""The summary as text that fits one screen. Long lists are cut short, and JSON has them whole."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from opgraph.analysis.costs.printing import show_rounded
from opgraph.graph.sizes import show_bytes
from opgraph.graph.tensors.dtypes import bits_of
from opgraph.summary.facts import MOST_MODULE_ROWS, Json
from opgraph.text.names import counted, printable, quoted
from opgraph.text.series import series_in
from opgraph.text.tables import GAP, Columns, ending, flowed, padded, width_of
from opgraph.text.wording import listed

_TITLE_WIDTH = 15
_MOST_VALUES = 6
_MOST_CONDITIONS = 6
_MOST_OPERATORS = 12
_MOST_KINDS = 4
_MOST_NOTES = 4
_LONGEST_NOTE = 60
_LONGEST_COST = 400
_LONGEST_EXPRESSION = 160
_NARROWEST_MODULE = 30
_NO_BREAK = "\N{NO-BREAK SPACE}"


def summary_lines(facts: Json, width: int, all_modules: bool = False) -> Iterator[str]:
    """Yields lines that are safe to print. Without `all_modules`, a long table has only the costliest modules."""
    room = max(width - _TITLE_WIDTH, _TITLE_WIDTH)
    sections = {
        "Model": _header(facts),
        "Inputs": _values(facts["inputs"], room),
        "Outputs": _values(facts["outputs"], room),
        "Needs": _conditions(facts),
        "Operators": _operators(facts),
        "Parameters": _weights(facts),
        "Multiply-adds": _work(facts),
        "Peak memory": _peak(facts),
        "Batch": _batch(facts["batch"]),
        "Loads in": _oldest(facts["oldest_runtime"]),
        "Providers": map(_provider, facts["providers"]),
        "Faults": _faults(facts["errors"]),
    }
    for title, paragraphs in sections.items():
        wrapped = (textwrap.wrap(each, room, break_long_words=False, break_on_hyphens=False) for each in paragraphs)
        for number, line in enumerate(line for lines in wrapped for line in lines):
            yield f"{'' if number else title:{_TITLE_WIDTH}}{line}".replace(_NO_BREAK, " ")
    if any(module["name"] for module in facts["modules"]):
        yield ""
        yield from _modules(facts, width, all_modules)


def _together(text: str) -> str:
    return printable(text).replace(" ", _NO_BREAK)


def _header(facts: Json) -> Iterator[str]:
    properties = dict(facts["properties"])
    properties.pop("doc_string", None)
    producer = " ".join(filter(None, (properties.pop(key, "") for key in ("producer_name", "producer_version"))))
    parts = [facts["format"], *(f"{key} {value}" for key, value in properties.items() if value)]
    # onnxruntime's optimiser imports every domain that it knows.
    used = {"", *(operator.rpartition(".")[0] for operator in facts["operators"])}
    parts += [f"{domain} opset {version}".lstrip() for domain, version in facts["opsets"].items() if domain in used]
    if unused := facts["opsets"].keys() - used:
        parts.append(counted(len(unused), "unused opset"))
    if producer:
        parts.append(f"made by {producer}")
    yield ", ".join(map(_together, parts))
    notes = [f"{key}: {text}" for key, text in facts["metadata"].items()]
    for note in notes[:_MOST_NOTES]:
        yield _together(note if len(note) <= _LONGEST_NOTE else note[:_LONGEST_NOTE] + "...")
    yield from _more(len(notes) - _MOST_NOTES)


def _more(count: int) -> Iterator[str]:
    if count > 0:
        yield f"and {count:,} more"


def _values(values: Sequence[Json], width: int) -> Iterator[str]:
    """Values of one type whose names differ only in their numbers, as a cache's do, share a row."""
    by_type: dict[str, list[str]] = {}
    for value in values:
        by_type.setdefault(value["type"], []).append(value["name"])
    rows = [(names, type_) for type_, all_names in by_type.items() for names in series_in(all_names, "/.")]
    shown = [(ending(printable(names.text), width), printable(type_)) for names, type_ in rows[:_MOST_VALUES]]
    column = max((width_of(name) for name, _ in shown), default=0)
    if any(column + GAP + width_of(type_) > width for _, type_ in shown):
        column = 0
    for name, type_ in shown:
        yield from map(_together, flowed([padded(name, column)], [f" {type_}"], width, GAP))
    yield from _more(sum(names.length for names, _ in rows[_MOST_VALUES:]))


def _conditions(facts: Json) -> Iterator[str]:
    lines = [
        f"{_expression(each['holds'], _LONGEST_EXPRESSION)}{proviso} {_together(f'({_place(each)})')}"
        for key, proviso in (("conditions", ""), ("block_conditions", ", if its block runs"))
        for each in facts[key]
    ]
    yield from lines[:_MOST_CONDITIONS]
    yield from _more(len(lines) - _MOST_CONDITIONS)
    if not lines and facts["example"]["sizes"]:
        yield "no condition on the sizes was found"
    if facts["operators_without_rule"] and facts["example"]["sizes"]:
        yield "There may be more conditions, since some operators have no rule."


def _place(node: Json) -> str:
    return printable(f"{node['op']}, line {node['line']}")


def _places(nodes: Sequence[Json]) -> str:
    """Gives words such as `Softmax (line 7) and 24 DynamicQuantizeLinear (from line 90)`."""
    counts, lines = Counter(node["op"] for node in nodes), {node["op"]: node["line"] for node in reversed(nodes)}
    kinds = [
        f"{name} (line {lines[name]})" if count == 1 else f"{count:,} {name} (from line {lines[name]})"
        for name, count in counts.most_common(_MOST_KINDS)
    ]
    others = len(nodes) - sum(count for _, count in counts.most_common(_MOST_KINDS))
    return listed([*map(_together, kinds), *([counted(others, "other node")] if others else [])], "and")


def _operators(facts: Json) -> Iterator[str]:
    counts = list(facts["operators"].items())
    shown = [_together(f"{count:,} {name}") for name, count in counts[:_MOST_OPERATORS]]
    rest = f", and {counted(len(counts) - _MOST_OPERATORS, 'other kind')}" if len(counts) > _MOST_OPERATORS else ""
    yield f"{counted(sum(facts['operators'].values()), 'node')}: {', '.join(shown)}{rest}" if counts else "none"


def _weights(facts: Json) -> Iterator[str]:
    count = f"{'at least ' if facts['unsized_weights'] else ''}{facts['parameters']:,}"
    # Without an element type there is no size in bytes.
    yield count if "?" in facts["weights"] else f"{count}, in {show_bytes(facts['weight_bytes'])} of stored tensors"
    parts = [_of_type(dtype, each) for dtype, each in facts["weights"].items() if each["parameters"] and dtype != "?"]
    if parts:
        yield ", ".join(map(_together, parts))
    if unsized := facts["unsized_weights"]:
        yield f"Not counted, for lack of a shape: {counted(len(unsized), 'weight')}, such as {printable(unsized[0])}."


def _of_type(dtype: str, weights: Json) -> str:
    count, size = show_rounded(weights["parameters"]), show_bytes(weights["bytes"])
    if weights["parameters"] * bits_of(dtype) > 8 * weights["bytes"]:
        return f"{count} packed into {size} of {dtype}"
    return f"{count} {dtype} in {size}"


def _at_example(facts: Json) -> str:
    sizes = [_together(f"{name} = {size}") for name, size in facts["example"]["sizes"].items()]
    return f" at {', '.join(sizes[:_MOST_CONDITIONS])}{', ...' if len(sizes) > _MOST_CONDITIONS else ''}"


def _expression(text: str, longest: int) -> str:
    return printable(text) if len(text) <= longest else "a long expression, which --format json gives"


def _work(facts: Json) -> Iterator[str]:
    macs, unit = facts["macs"], " for each sample and step" if facts["macs_per_step"] else ""
    least = "at least " if facts["uncounted"] else ""
    if least and not macs:
        yield "not known"
    elif isinstance(macs, int):
        rounded = f" ({show_rounded(macs)})" if show_rounded(macs) != f"{macs:,}" else ""
        yield f"{least}{macs:,}{rounded}{unit}"
    else:
        yield f"{least}{_expression(macs, _LONGEST_COST)}{unit}"
        yield f"= {show_rounded(facts['example']['macs'])}{_at_example(facts)}"
    if from_data := facts["example"]["from_data"]:
        yield f"The data decides {listed([*map(quoted, from_data[:_MOST_KINDS])], 'and')}."
    if facts["costliest_branch_of"]:
        yield f"Only the costliest branch is counted of {_places(facts['costliest_branch_of'])}."
    for reason in dict.fromkeys(node["reason"] for node in facts["uncounted"]):
        nodes = [node for node in facts["uncounted"] if node["reason"] == reason]
        yield f"Not counted, since {reason}: {_places(nodes)}."
    shapeless = [value["name"] for value in facts["inputs"] if value["type"].endswith("[...]")]
    if shapeless and facts["uncounted"]:
        yield f"The file has no shape for {quoted(shapeless[0])}. Give one with --input."


def _peak(facts: Json) -> Iterator[str]:
    if (peak := facts["peak_activations"]) is None:
        return
    least = "at least " if peak["unsized_values"] else ""
    size = f"{least}{show_bytes(peak['example_bytes'])} of activations"
    if least and not peak["bytes"]:
        yield "not known"
    elif isinstance(peak["bytes"], int):
        yield f"{size} {_together(f'({_place(peak)})')}"
    else:
        sizes = _at_example(facts) if isinstance(facts["macs"], int) else " at those sizes"
        yield f"{size}{sizes} {_together(f'({_place(peak)})')}"
        yield f"in bytes, {_expression(peak['bytes'], _LONGEST_EXPRESSION)}"
    if peak["unsized_values"]:
        yield f"Not counted, since their size is unknown: {counted(peak['unsized_values'], 'value')}."


def _batch(batch: Json | None) -> Iterator[str]:
    if batch is None:
        return
    opening = "A"
    if batch["axis"] is None or "batch" not in batch["axis"].lower():
        opening = f"If {printable(batch['axis'] or 'the first axis')} is a batch, a"
    if batch["mixed_at"]:
        yield f"{opening} sample's result depends on the others in its batch, through {_places(batch['mixed_at'])}."
    elif batch["axis"] and batch["not_followed_past"]:
        yield f"It is not known whether samples mix: they were not followed past {_places(batch['not_followed_past'])}."
    elif batch["axis"]:
        yield "No node was found that mixes the samples."


def _oldest(runtime: Json | None) -> Iterator[str]:
    if runtime is None:
        return
    name, version = runtime["name"], runtime["version"]
    if version is None:
        yield f"no known release of {name}. `opgraph check --target {name}` says why."
    elif version == runtime["oldest_known"]:
        yield f"{name} {version}, the oldest that opgraph knows"
    else:
        yield f"{name} {version}, and in no older release"


def _provider(provider: Json) -> str:
    name = provider["target"].replace("@", " ")
    if not provider["on_cpu"]:
        return f"{name} hands no node to the CPU."
    pieces = counted(provider["pieces"], "piece")
    return f"{name} runs the graph in {pieces}, and hands the CPU {_places(provider['on_cpu'])}."


def _faults(errors: int) -> Iterator[str]:
    if errors:
        yield f"`opgraph check` finds {counted(errors, 'error')}, so this summary may be incomplete."


class _ModuleRow(NamedTuple):
    name: str
    times: int
    parameters: int
    macs: int
    """Both costs are those of one of the row's modules."""


def _modules(facts: Json, width: int, all_modules: bool) -> Iterator[str]:
    groups: dict[str, list[Json]] = {}
    for module in facts["modules"]:
        groups.setdefault(module["repeats"] or module["name"], []).append(module)
    rows = []
    for group in groups.values():
        name = series_in(module["name"] for module in group)[0].text or "(outside the modules)"
        rows.append(_ModuleRow(name, len(group), group[0]["parameters"], group[0]["example_macs"]))
    total = facts["example"]["macs"]
    if not all_modules and len(rows) > MOST_MODULE_ROWS:
        rows = _costliest(rows, facts["parameters"], total)
    title = "Module" if isinstance(facts["macs"], int) else "Module, at those sizes"
    cells = [[title, "Parameters", "Multiply-adds", ""], *(_module_cells(row, total) for row in rows)]
    columns = Columns(cells[0], cells[1:])
    name_width, *number_widths = columns.widths
    columns.widths[0] = min(name_width, max(width - sum(each + GAP for each in number_widths), _NARROWEST_MODULE))
    for row in cells:
        row[0] = ending(row[0], columns.widths[0])
        for column, size in zip(columns.kept[1:], number_widths, strict=True):
            row[column] = row[column].rjust(size)
        yield columns.line(row)


def _costliest(rows: Sequence[_ModuleRow], parameters: int, macs: int) -> list[_ModuleRow]:
    """Keeps the rows with the greatest share of either cost, and adds up the others in a last row."""

    def share(row: _ModuleRow) -> float:
        return max(row.times * row.parameters / (parameters or 1), row.times * row.macs / (macs or 1))

    kept = set(nlargest(MOST_MODULE_ROWS - 1, rows, key=share))
    others = [row for row in rows if row not in kept]
    rest = _ModuleRow(
        f"({counted(sum(row.times for row in others), 'other module')})",
        1,
        sum(row.times * row.parameters for row in others),
        sum(row.times * row.macs for row in others),
    )
    return [*(row for row in rows if row in kept), rest]


def _module_cells(row: _ModuleRow, total: int) -> list[str]:
    times = f"{row.times:,} \N{MULTIPLICATION SIGN} " if row.times > 1 else ""
    costs = [f"{times}{show_rounded(count)}" if count else "" for count in (row.parameters, row.macs)]
    return [printable(row.name), *costs, f"{row.times * row.macs / total:.0%}" if total and row.macs else ""]
