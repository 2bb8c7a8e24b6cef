"""What every edit needs: a writer, sound text, and names that are free."""

from __future__ import annotations

from collections.abc import Container

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.errors import RefusalError
from opgraph.formats.base.completion import Completer
from opgraph.formats.base.writing import Writer
from opgraph.formats.registry import format_named
from opgraph.graph.model import Graph, Kind, Node
from opgraph.workspace import loading


def writer_of(analysis: Analysis) -> Writer | None:
    """None for a listing, and for a format that is read-only."""
    return analysis.derived(_writer)


def completer_of(analysis: Analysis) -> Completer | None:
    writer = writer_of(analysis)
    return None if writer is None else writer.completer()


def _writer(analysis: Analysis) -> Writer | None:
    return None if analysis.model.is_binary else format_named(analysis.format_name).writer(analysis)


def require_writer(analysis: Analysis) -> Writer:
    if (writer := writer_of(analysis)) is not None:
        return writer
    if analysis.model.is_binary and format_named(analysis.format_name).has_editable_binaries:
        raise RefusalError("A listing is read-only. Edit the model as text first.")
    what = "Binary models" if analysis.model.is_binary else "Models"
    raise RefusalError(f"{what} in the {analysis.format_name} format can be read, but not edited.")


def reanalysed(analysis: Analysis, text: str) -> Analysis:
    """A complete analysis of another text of the same model. It reads nothing that edits change.

    A listing has no other text, so its model is shared.
    """
    format_, model = format_named(analysis.format_name), analysis.model
    if model.is_binary:
        return loading.analyse(loading.LoadedModel(format_, model), analysis.overrides)
    return loading.analyse(
        loading.read_text(text, model.path, loading.Syntax(format_, model.syntax)), analysis.overrides
    )


def _is_syntax_error(problem: Problem) -> bool:
    return problem.code in (codes.SYNTAX, codes.TOO_LARGE) and problem.severity in (None, Severity.ERROR)


def is_unread(node: Node) -> bool:
    """Whether its text may hold more than the statement knows."""
    return node.broken or node.kind is Kind.UNREADABLE or any(map(_is_syntax_error, node.problems))


def is_sound(analysis: Analysis) -> bool:
    """Whether all of the text was understood, so that statements can be moved, copied and removed."""
    model = analysis.model
    if model.damaged or any(map(_is_syntax_error, model.problems)):
        return False
    return not any(scope.graph.damaged or any(map(is_unread, scope.noted)) for scope in analysis.index.scopes())


def require_sound(analysis: Analysis) -> None:
    if not is_sound(analysis):
        raise RefusalError("Part of the text cannot be read. Mend that first: `opgraph check` shows where.")


class FreshNames:
    """Gives names that nothing in a top-level graph or function has or mentions, at any depth."""

    def __init__(self, *tables: Container[str]) -> None:
        self._given: set[str] = set()
        self._tables = [self._given, *tables]
        self._last: dict[str, int] = {}

    @classmethod
    def of_values(cls, analysis: Analysis, graph: Graph) -> FreshNames:
        scopes = analysis.scope(graph.root).walk()
        return cls(*(table for scope in scopes for table in (scope.definitions.first, scope.users, scope.declarations)))

    @classmethod
    def of_labels(cls, graph: Graph) -> FreshNames:
        return cls({node.label for inner in graph.root.walk() for node in inner.statements})

    def numbered(self, name: str) -> str:
        """x_2, or else x_3..."""
        number = self._last.get(name, 1) + 1
        while self._is_taken(f"{name}_{number}"):
            number += 1
        self._last[name] = number
        return self._take(f"{name}_{number}")

    def for_copy(self, name: str) -> str:
        wanted = f"{name}_copy"
        return self.numbered(wanted) if self._is_taken(wanted) else self._take(wanted)

    def _is_taken(self, name: str) -> bool:
        return any(name in table for table in self._tables)

    def _take(self, name: str) -> str:
        self._given.add(name)
        return name


def has_own_label(analysis: Analysis, node: Node) -> bool:
    """False also where the label is the very name that inputs refer to."""
    layout = analysis.model.layout(node)
    return bool(node.label) and layout.label is not None and layout.label not in layout.outputs
