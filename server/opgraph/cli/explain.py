"""`opgraph explain`."""

from __future__ import annotations

import json
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from opgraph.checks.report import report
from opgraph.cli.common import PATH, Status, analyse_file, axis_option, fail, input_option, resolution_option
from opgraph.cli.reports.terminal import excerpt_lines, gutter_of, listing_remark
from opgraph.ide import explain as explaining
from opgraph.ide.explain import Certainty, Explanation, Suspect
from opgraph.text.document import TextDocument
from opgraph.text.names import printable
from opgraph.workspace.checking import excerpt_at


@click.command()
@click.argument("file", type=PATH)
@click.argument("message", nargs=-1, metavar="[MESSAGE]")
@click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True, help="How to print it."
)
@input_option
@resolution_option
@axis_option
def explain(
    file: Path,
    message: Sequence[str],
    style: str,
    inputs: Sequence[str],
    resolutions: Sequence[str],
    axes: Sequence[str],
) -> None:
    """Find the line that a runtime's error means. Without MESSAGE, the error is read from standard input."""
    analysis = analyse_file(file, inputs, resolutions, axes)
    text = _standard_input() if message in ((), ("-",)) else " ".join(message)
    if not text.strip():
        fail("Give the runtime's error text, as an argument or on standard input.")
    explanations = explaining.explain(analysis, report(analysis).findings, text)
    document = TextDocument(analysis.model.text)
    if style == "json":
        errors = [_error_json(document, explanation) for explanation in explanations]
        click.echo(json.dumps({"path": str(file), "errors": errors}, indent=2))
    else:
        click.echo(_as_text(printable(str(file)), document, explanations, analysis.model.is_binary))
    if all(explanation.certainty is Certainty.UNKNOWN for explanation in explanations):
        sys.exit(Status.FAULTS)


def _error_json(document: TextDocument, explanation: Explanation) -> dict[str, Any]:
    places = [_place_json(document, suspect) for suspect in explanation.suspects]
    return {"certainty": explanation.certainty, "message": explanation.summary, "places": places}


def _place_json(document: TextDocument, suspect: Suspect) -> dict[str, Any]:
    start = document.position(suspect.span.start)
    details = [{"message": each.text, "line": each.line(document), "depth": each.depth} for each in suspect.details]
    place = {"message": suspect.title, "line": start.line + 1, "column": start.column + 1, "details": details}
    if source := suspect.source:
        place["source"] = {"file": source.file, "line": source.line, "text": source.text}
    return place


def _as_text(path: str, document: TextDocument, explanations: Sequence[Explanation], is_binary: bool) -> str:
    blocks = []
    for explanation in explanations:
        if explanation.certainty is Certainty.UNKNOWN:
            blocks.append(f"{path}: {printable(explanation.summary)}")
        blocks += ["\n".join(_lines(path, document, suspect)) for suspect in explanation.suspects]
    if is_binary and any(explanation.suspects for explanation in explanations):
        blocks.append(listing_remark(path))
    return "\n\n".join(blocks)


def _standard_input() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read()
    # PowerShell's `>` writes a log as UTF-16.
    return data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")


def _lines(path: str, document: TextDocument, suspect: Suspect) -> Iterator[str]:
    start = document.position(suspect.span.start)
    yield f"{path}:{start.line + 1}:{start.column + 1}: {printable(suspect.title)}"
    yield from excerpt_lines(start.line, excerpt_at(document, suspect.span), "cyan")
    for detail in suspect.details:
        yield f"{gutter_of(start.line)} = {printable(detail.as_line(document))}"
