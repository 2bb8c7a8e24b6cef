"""The summary as text that fits one screen. Long lists are cut short, and JSON has them whole."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from opgraph.analysis.costs.printing import show_rounded
from opgraph.graph.sizes import show_bytes
from opgraph.summary.facts import Json
from opgraph.text.names import counted, printable, quoted
from opgraph.text.series import series_in
from opgraph.text.wording import listed

_TITLE_WIDTH = 15
_MOST_VALUES = 6
_MOST_CONDITIONS = 6
_MOST_OPERATORS = 12
_MOST_KINDS = 4
_MOST_NOTES = 4
_LONGEST_NOTE = 60
_LONGEST_EXPRESSION = 400
_NO_BREAK = "\N{NO-BREAK SPACE}"


def summary_lines(facts: Json, width: int) -> Iterator[str]:
    """Yields lines that are safe to print. Prose is wrapped at the width, and a table's rows are left whole."""
    sections = {
        "Model": _header(facts),
        "Inputs": _values(facts["inputs"]),
        "Outputs": _values(facts["outputs"]),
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
        room = max(width - _TITLE_WIDTH, _TITLE_WIDTH)
        wrapped = (textwrap.wrap(each, room, break_long_words=False, break_on_hyphens=False) for each in paragraphs)
        for number, line in enumerate(line for lines in wrapped for line in lines):
            yield f"{'' if number else title:{_TITLE_WIDTH}}{line}".replace(_NO_BREAK, " ")
    if any(module["name"] for module in facts["modules"]):
        yield ""
        yield from _modules(facts)


def _together(text: str) -> str:
    return printable(text).replace(" ", _NO_BREAK)


def _header(facts: Json) -> Iterator[str]:
    properties = dict(facts["properties"])
    properties.pop("doc_string", None)
    producer = " ".join(filter(None, (properties.pop(key, "") for key in ("producer_name", "producer_version"))))
    parts = [facts["format"], *(f"{key} {value}" for key, value in properties.items() if value)]
    parts += [f"{domain} opset {version}".lstrip() for domain, version in facts["opsets"].items()]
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


def _values(values: Sequence[Json]) -> Iterator[str]:
    """Values of one type whose names differ only in their numbers, as a cache's do, share a row."""
    by_type: dict[str, list[str]] = {}
    for value in values:
        by_type.setdefault(value["type"], []).append(value["name"])
    rows = [(names, type_) for type_, all_names in by_type.items() for names in series_in(all_names)]
    shown = [(printable(names.text), type_) for names, type_ in rows[:_MOST_VALUES]]
    width = max((len(name) for name, _ in shown), default=0)
    yield from (_together(f"{name:{width}}  ") + _together(type_) for name, type_ in shown)
    yield from _more(sum(names.length for names, _ in rows[_MOST_VALUES:]))


def _conditions(facts: Json) -> Iterator[str]:
    lines = [
        f"{printable(each['holds'])}{proviso} {_together(f'({_place(each)})')}"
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
    yield f"{facts['parameters']:,}, in {show_bytes(facts['weight_bytes'])} of stored tensors"
    learnt = {dtype: each for dtype, each in facts["weights"].items() if each["parameters"]}
    parts = [
        f"{show_rounded(each['parameters'])} {dtype} in {show_bytes(each['bytes'])}" for dtype, each in learnt.items()
    ]
    if parts:
        yield ", ".join(map(_together, parts))
    if unsized := facts["unsized_weights"]:
        yield f"Not counted, for lack of a shape: {counted(len(unsized), 'weight')}, such as {printable(unsized[0])}."


def _at_example(facts: Json) -> str:
    sizes = [_together(f"{name} = {size}") for name, size in facts["example"]["sizes"].items()]
    return f" at {', '.join(sizes[:_MOST_CONDITIONS])}{', ...' if len(sizes) > _MOST_CONDITIONS else ''}"


def _expression(text: str) -> str:
    return printable(text) if len(text) <= _LONGEST_EXPRESSION else "a long expression, which --format json gives"


def _work(facts: Json) -> Iterator[str]:
    macs, unit = facts["macs"], " for each sample and step" if facts["macs_per_step"] else ""
    least = "at least " if facts["uncounted"] else ""
    if least and not macs:
        yield "not known"
    elif isinstance(macs, int):
        rounded = f" ({show_rounded(macs)})" if show_rounded(macs) != f"{macs:,}" else ""
        yield f"{least}{macs:,}{rounded}{unit}"
    else:
        yield f"{least}{_expression(macs)}{unit}"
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
        yield f"in bytes, {_expression(peak['bytes'])}"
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
        yield f"No node mixes the samples, but they were not followed past {_places(batch['not_followed_past'])}."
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


def _modules(facts: Json) -> Iterator[str]:
    from tabulate import tabulate

    groups: dict[str, list[Json]] = {}
    for module in facts["modules"]:
        groups.setdefault(module["repeats"] or module["name"], []).append(module)
    rows, total = [], facts["example"]["macs"]
    for group in groups.values():
        first, times = group[0], f"{len(group)} \N{MULTIPLICATION SIGN} " if len(group) > 1 else ""
        name = series_in([module["name"] for module in group])[0].text or "(outside the modules)"
        parameters, macs = (
            f"{times}{show_rounded(n)}" if n else "" for n in (first["parameters"], first["example_macs"])
        )
        share = f"{len(group) * first['example_macs'] / total:.0%}" if total and macs else ""
        rows.append((printable(name), parameters, macs, share))
    work = "Multiply-adds" if isinstance(facts["macs"], int) else "Multiply-adds at those sizes"
    table = tabulate(
        rows, ("Module", "Parameters", work, ""), "plain", disable_numparse=True, colalign=("left", *["right"] * 3)
    )
    yield from map(str.rstrip, table.splitlines())
