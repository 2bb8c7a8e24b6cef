"""`opgraph summary`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from opgraph.cli.common import PATH, analyse_file, axis_option, input_option, resolution_option
from opgraph.text.names import counted, printable

_MOST_VALUES = 12


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True, help="How to print it."
)
@input_option
@resolution_option
@axis_option
def summary(file: Path, style: str, inputs: Sequence[str], resolutions: Sequence[str], axes: Sequence[str]) -> None:
    """Print what a model takes and gives, and the conditions on its inputs' sizes."""
    from opgraph.analysis.summary import summarise
    from opgraph.checks.coverage import operators_without_rule
    from opgraph.checks.report import report

    analysis = analyse_file(file, inputs, resolutions, axes)
    facts = summarise(analysis)
    facts["operators_without_rule"] = operators_without_rule(analysis)
    facts["errors"] = sum(finding.severity == "error" for finding in report(analysis).findings)
    if style == "json":
        print(json.dumps(facts))
    else:
        print("\n".join(map(printable, _lines(facts, " of `opgraph view`" if analysis.model.is_binary else ""))))


def _lines(facts: dict[str, Any], listing: str) -> Iterator[str]:
    for title, values in (("Inputs", facts["inputs"]), ("Outputs", facts["outputs"])):
        yield title
        shown = values[:_MOST_VALUES]
        width = max((len(value["id"]) for value in shown), default=0)
        yield from (f"  {value['id']:{width}}  {value['type']}" for value in shown)
        if len(values) > len(shown):
            yield f"  and {len(values) - len(shown):,} more"
        yield ""
    yield "Conditions on sizes"
    for key, proviso in (("conditions", ""), ("block_conditions", ", if its block runs")):
        for condition in facts[key]:
            yield f"  {condition['holds']}{proviso}"
            yield f"      Line {condition['line']}{listing}. {condition['message']}"
    if not facts["conditions"] and not facts["block_conditions"]:
        yield "  None was found."
    if unchecked := facts["operators_without_rule"]:
        yield f"  There may be more, since these operators have no rule: {', '.join(unchecked)}."
    if facts["errors"]:
        yield ""
        yield f"`opgraph check` finds {counted(facts['errors'], 'error')}, so this may be incomplete."
