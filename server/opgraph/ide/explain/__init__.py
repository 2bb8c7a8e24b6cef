"""Explains a runtime's error: which statement it means, how sure that is, and what is known of the statement."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes
from opgraph.checks.findings import Finding
from opgraph.diagnostics.problems import OPERATOR, STATEMENT, Severity
from opgraph.formats.base.leads import Lead
from opgraph.formats.registry import format_named
from opgraph.graph.model import Kind, Node, Note
from opgraph.ide.explain.details import Detail, details_of, subject_of
from opgraph.interruption import interruptible
from opgraph.text.names import counted
from opgraph.text.spans import Span

_MOST_SHOWN = 5
# Of a longer log only the end is read, where its errors are.
_LONGEST_MESSAGE = 2_000_000
_COLOUR = re.compile(r"\x1b?\[[\d;]{0,20}m(?![\w\]])|\x1b\[[\d;]{0,20}m")
_ESCAPE = re.compile(r"""\\(["'/nt])""")
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u00a0", "''\"\" ", "\r\0")
_WORD = re.compile(r"[^\s'\"`,;()\[\]{}<>=]+")
_QUOTED = re.compile(r"""(?<!\w)['"`]([^'"`\n]{1,1000})['"`]""")
# An ordinary word of a message, such as "input", is no sign of a value that is called so.
_LIKE_A_NAME = re.compile(r"[A-Za-z].*[\d_/.:]|[_/].")


class Certainty(StrEnum):
    CERTAIN = "certain"
    LIKELY = "likely"
    UNKNOWN = "unknown"


class Suspect(NamedTuple):
    span: Span
    title: str
    details: Sequence[Detail]
    source: Note | None


class Explanation(NamedTuple):
    """The answer for one error. Unless it is UNKNOWN, it has exactly one suspect."""

    certainty: Certainty
    summary: str
    suspects: Sequence[Suspect]


def explain(analysis: Analysis, findings: Sequence[Finding], message: str) -> list[Explanation]:
    """Gives an explanation for each error in a text, and at least one. The analysis must be complete."""
    message = _as_written(message[-_LONGEST_MESSAGE:])
    leads = format_named(analysis.format_name).error_leads(analysis, message)
    if not any(lead.statements or lead.is_sure or lead.is_doubtful for lead in leads):
        mentioned = _mentioned(analysis, message)
        leads = [mentioned] if mentioned.statements or not leads else leads
    distinct = {tuple(lead.statements) or lead.reason: lead for lead in reversed(leads)}
    faults = [finding for finding in findings if finding.severity in (Severity.ERROR, Severity.WARNING)]
    return [_explanation(analysis, faults, lead) for lead in reversed(distinct.values())]


def _as_written(message: str) -> str:
    """Undoes what terminals, JSON logs and web pages do to a text."""
    message = _COLOUR.sub("", message.translate(_PLAIN_QUOTES))
    if "\\'" in message or '\\"' in message or "\n" not in message.strip():
        return _ESCAPE.sub(lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), message)
    return message


def _mentioned(analysis: Analysis, message: str) -> Lead:
    """Looks for the model's names in a text of unknown wording."""
    words = {word.rstrip(".:") for word in _WORD.findall(message) if _LIKE_A_NAME.match(word.rstrip(".:"))}
    words.update(_QUOTED.findall(message))
    statements = [node for graph in analysis.model.graphs() for node in interruptible(graph.statements)]
    found = [node for node in statements if node.outputs and not words.isdisjoint((node.label, *node.outputs))]
    if not found:
        return Lead([], "The message names nothing in this model. If the runtime logged more, give all of it.")
    nodes = [node for node in found if node.kind is Kind.NODE]
    return Lead(nodes or found, "opgraph does not know this wording, but the message has a name from the model.")


def _explanation(analysis: Analysis, faults: Sequence[Finding], lead: Lead) -> Explanation:
    faulty = {finding.node for finding in faults}
    statements = sorted(lead.statements, key=lambda node: (node not in faulty, node.start))
    if len(statements) > 1 and not lead.is_doubtful and len(faulty.intersection(statements)) == 1:
        reason = f"{lead.reason} Of the {len(statements):,} that fit, opgraph finds a fault only in this one."
        lead, statements = lead._replace(reason=reason, is_sure=False), statements[:1]
    if len(statements) != 1 or lead.is_doubtful:
        return _undecided(analysis, faults, lead, statements)
    subject = subject_of(analysis, statements[0])
    if lead.is_sure:
        certainty, summary = Certainty.CERTAIN, f"The message means {subject}. {lead.reason}".strip()
    else:
        certainty, summary = Certainty.LIKELY, f"The message probably means {subject}. {lead.reason}"
    return Explanation(certainty, summary, [_suspect(analysis, faults, lead, statements[0], summary)])


def _undecided(analysis: Analysis, faults: Sequence[Finding], lead: Lead, statements: Sequence[Node]) -> Explanation:
    if lead.is_sure and not statements:
        return Explanation(Certainty.UNKNOWN, f"The message means no node or input of this model. {lead.reason}", [])
    summary = f"Cannot tell which line the message means. {lead.reason}"
    if len(statements) > _MOST_SHOWN and lead.is_doubtful:
        return Explanation(Certainty.UNKNOWN, f"{summary} It leaves {counted(len(statements), 'candidate')}.", [])
    if len(statements) > _MOST_SHOWN:
        summary += f" {_MOST_SHOWN} of {counted(len(statements), 'candidate')} follow."
    if len(statements) > 1 and not lead.is_doubtful and dynamic_axes(analysis) and not analysis.overrides:
        summary += " Giving the inputs the shapes of that run may decide it."
    suspects = [
        _suspect(analysis, faults, lead, node, f"A candidate: {subject_of(analysis, node)}.")
        for node in statements[:_MOST_SHOWN]
    ]
    if not statements and faults:
        summary += f" `opgraph check` finds {counted(len(faults), 'fault')} in this model, which may be the cause."
    return Explanation(Certainty.UNKNOWN, summary, suspects)


def _suspect(analysis: Analysis, faults: Sequence[Finding], lead: Lead, node: Node, title: str) -> Suspect:
    span = analysis.model.span_of(node, OPERATOR if node.kind is Kind.NODE else STATEMENT)
    return Suspect(span, title, list(details_of(analysis, faults, lead, node)), node.source)
