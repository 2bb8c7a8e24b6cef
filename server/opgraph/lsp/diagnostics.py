"""Diagnostics as the client can show them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from lsprotocol import types

from opgraph.diagnostics.codes import Code
from opgraph.diagnostics.problems import Severity
from opgraph.lsp.abilities import Abilities
from opgraph.lsp.documents import position_json
from opgraph.lsp.protocol import Json
from opgraph.text.document import Position
from opgraph.text.names import counted
from opgraph.workspace.checking import LocatedFinding, Range

SOURCE = "opgraph"
_SEVERITIES = {severity: types.DiagnosticSeverity[severity.title()].value for severity in Severity}


def diagnostics_json(found: Sequence[LocatedFinding], left_out: int, text_uri: str, abilities: Abilities) -> list[Json]:
    """`text_uri` is the text that the ranges count in."""
    shown = [_diagnostic(diagnostic, text_uri, abilities) for diagnostic in found]
    if left_out:
        message = f"The editor leaves out {counted(left_out, 'more finding')}. `opgraph check` lists them all."
        top = _range(Range(Position(0, 0), Position(0, 0)))
        shown.append(
            {"range": top, "severity": _SEVERITIES[Severity.INFORMATION], "source": SOURCE, "message": message}
        )
    return shown


def _diagnostic(diagnostic: LocatedFinding, text_uri: str, abilities: Abilities) -> Json:
    shown: Json = {
        "range": _range(diagnostic.range),
        "severity": _SEVERITIES[diagnostic.severity],
        "code": diagnostic.code,
        "source": SOURCE,
        "message": diagnostic.message_with_source,
    }
    if abilities.rule_links:
        shown["codeDescription"] = {"href": _rule_link(diagnostic.code)}
    if abilities.diagnostic_tags and diagnostic.code.is_faded:
        shown["tags"] = [types.DiagnosticTag.Unnecessary]
    if abilities.related_information and diagnostic.related:
        shown["relatedInformation"] = [
            {"location": {"uri": text_uri, "range": _range(range_)}, "message": message}
            for message, range_ in diagnostic.related
        ]
    return shown


def _range(range_: Range) -> Json:
    return {"start": position_json(range_.start), "end": position_json(range_.end)}


@cache
def _rule_link(code: Code) -> str:
    return code.page_path.as_uri()
