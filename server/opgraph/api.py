"""The Python API. Its types are views, so that the inner ones stay free to change."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes, why_no_axis
from opgraph.analysis.order import compute_order
from opgraph.analysis.partial_order import Comparator
from opgraph.checks.report import report
from opgraph.errors import RefusalError
from opgraph.graph import model as graph
from opgraph.graph.dimensions import dim_json
from opgraph.inference.overrides import Overrides, to_shape
from opgraph.text.document import TextDocument
from opgraph.workspace import checking, loading
from opgraph.workspace.given_feed import feed_of
from opgraph.workspace.given_shapes import parse_axis
from opgraph.workspace.scanning import check_numbers
from opgraph.workspace.settings import Configuration, FileSettings, Settings
from opgraph.workspace.targets import resolve

if TYPE_CHECKING:
    from opgraph.analysis.dependence import Dependence
    from opgraph.ide.explain import Suspect

Shapes = Mapping[str, Sequence[int | str | None]]
Axes = Mapping[str, int | tuple[int, int]]


@dataclass(frozen=True)
class Diagnostic:
    """Lines and columns count from 1. For a binary they are its listing's."""

    code: str
    severity: str
    message: str
    line: int
    column: int
    source: tuple[str, int] | None = None
    """The file and line of the program that the node was exported from, if the model records them."""


@dataclass(frozen=True)
class ErrorPlace:
    """A statement that a runtime's error may mean. Its position and `source` are as a `Diagnostic`'s."""

    message: str
    line: int
    column: int
    details: tuple[str, ...]
    """The operands, where their sizes come from, and opgraph's own findings there."""
    source: tuple[str, int] | None = None


@dataclass(frozen=True)
class ExplainedError:
    certainty: str
    """It is "certain" or "likely", with one place, or "unknown", with any number of candidates."""
    message: str
    places: tuple[ErrorPlace, ...]


@dataclass(frozen=True)
class RewriteReport:
    changes: tuple[str, ...]
    """These are a few sentences that say what was changed."""
    notes: tuple[str, ...]
    """These say what else you should know, such as what could not be mended."""


@dataclass(frozen=True)
class Value:
    """None is unknown. A dimension is a number, a name or an expression, as in `opgraph dump --style json`."""

    id: str
    dtype: str | None
    shape: tuple[int | str | None, ...] | None


@dataclass(frozen=True, eq=False)
class Node:
    id: str
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    order: int | None
    _model: Model = field(repr=False)
    _statement: graph.Node = field(repr=False)


class Model:
    """A model's top-level graph, analysed. Get one from `load`."""

    def __init__(self, analysis: Analysis, settings: FileSettings) -> None:
        self._analysis = analysis
        self._settings = settings

    @property
    def format(self) -> str:
        return self._analysis.format_name

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes are in the order of the file."""
        return tuple(map(self._view, self._analysis.model.main.nodes))

    @cached_property
    def values(self) -> Mapping[str, Value]:
        """The inputs, weights and computed values are keyed by their ids."""
        analysis, values = self._analysis, {}
        for value in analysis.values(analysis.model.main):
            name, type_ = analysis.conventions.value_id(value), analysis.type_of(value)
            values[name] = Value(name, type_.dtype, None if type_.shape is None else tuple(map(dim_json, type_.shape)))
        return values

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The weights are scanned when this is first asked for."""
        numbers = check_numbers(self._analysis, self._settings).problems
        found = report(self._analysis, self._settings.severities, numbers=numbers)
        return tuple(map(_diagnostic, checking.positioned(found, TextDocument(self._analysis.model.text))))

    def explain(self, error: str | BaseException) -> list[ExplainedError]:
        """Finds what a runtime's exception, or each error in its log, means. It gives at least one answer."""
        from opgraph.ide.explain import explain

        document = TextDocument(self._analysis.model.text)
        return [
            ExplainedError(each.certainty.value, each.summary, tuple(_place(document, one) for one in each.suspects))
            for each in explain(self._analysis, report(self._analysis).findings, str(error))
        ]

    def summary(self, depth: int | None = None) -> dict[str, Any]:
        """Gives what `opgraph summary --format json` prints. `depth` is how many levels of modules are listed."""
        from opgraph.summary.facts import summarise

        if depth is not None and depth < 0:
            raise ValueError(f"The depth must be 0 or more, not {depth}.")
        return summarise(self._analysis, self._settings.severities, depth)

    @cached_property
    def _dependence(self) -> Dependence:
        from opgraph.analysis.dependence import Dependence

        return Dependence(self._analysis, self._analysis.model.main)

    def _view(self, node: graph.Node) -> Node:
        analysis = self._analysis
        inputs = tuple(analysis.input_id(node, index) for index in range(len(node.inputs)))
        outputs = tuple(map(analysis.conventions.value_id, analysis.results(node)))
        node_id = analysis.conventions.node_id(node)
        return Node(node_id, node.operation.name, inputs, outputs, compute_order(analysis, node), self, node)


def load(
    path: str | os.PathLike[str],
    *,
    inputs: Shapes | None = None,
    targets: Sequence[str] = (),
    axes: Axes | None = None,
    scan: bool = True,
) -> Model:
    """Read and analyse a model of any format, under the settings that apply to its file.

    Raises OSError, UnreadableError if the file is no model, and ValueError if `inputs` or `axes` names nothing in it
    or one of `targets` is unknown.
    A resolution in the settings that its value cannot take gives a warning.
    """
    file = Path(path).absolute()
    settings = _settings(file, inputs, targets, axes, scan)
    analysis = loading.analyse(loading.read_file(file), settings.overrides)
    _refuse_unmatched(inputs, analysis.unmatched_overrides())
    _refuse_unknown_axes(axes, dynamic_axes(analysis) if axes else ())
    _warn_of_unusable(analysis.unusable_overrides())
    return Model(analysis, settings)


def check(
    path: str | os.PathLike[str],
    *,
    inputs: Shapes | None = None,
    targets: Sequence[str] = (),
    axes: Axes | None = None,
    feed: Mapping[str, object] | str | os.PathLike[str] | None = None,
    scan: bool = True,
) -> list[Diagnostic]:
    """Gives what `opgraph check` finds in one file. Unlike `load`, it reports a file that is no model.

    `feed` has what a program passes, by name: NumPy arrays, or shapes as tuples or lists. Or it is an .npz file.
    """
    file = Path(path).absolute()
    settings = _settings(file, inputs, targets, axes, scan)
    if feed is not None:
        settings = settings.with_overrides(Overrides(feed=feed_of(feed)))
    found = checking.check_file(file, settings, named=True)
    assert found is not None
    _refuse_unmatched(inputs, found.unmatched)
    if found.format:
        _refuse_unknown_axes(axes, found.axes)
    return list(map(_diagnostic, found.diagnostics))


def diff(old: str | os.PathLike[str], new: str | os.PathLike[str]) -> dict[str, Any]:
    """Gives what changed between two models, as `opgraph diff --format json` has it.

    Raises OSError, UnreadableError if a file is no model, and ValueError if the two are not of one format.
    """
    from opgraph.comparison.compare import compare
    from opgraph.comparison.description import describe

    try:
        return describe(compare(loading.read_file(Path(old).absolute()), loading.read_file(Path(new).absolute())))
    except RefusalError as error:
        raise ValueError(str(error)) from None


def rewrite(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    dynamic: Sequence[str] = (),
    axes: Mapping[str, int] | None = None,
    opset: int | None = None,
    target: str | None = None,
    renames: Mapping[str, str] | None = None,
    add_outputs: Sequence[str] = (),
    verify: bool = False,
) -> RewriteReport:
    """Writes a mended copy of an ONNX model, as `opgraph rewrite` does with the flags of these names.

    Raises OSError, UnreadableError if the file is no model, ValueError if an option is malformed or none is given,
    and RefusalError if the changes cannot be made with certainty. Nothing is written then.
    """
    from opgraph.edits.rewriting import request_of, write_rewritten

    request = request_of(
        dynamic=dynamic, axes=axes, opset=opset, target=target, renames=renames, add_outputs=add_outputs, verify=verify
    )
    changes, notes = write_rewritten(loading.read_file(Path(path).absolute()), request, Path(output).absolute())
    return RewriteReport(tuple(changes), tuple(notes))


def depends(a: Node, b: Node) -> bool:
    """Tells whether `a` needs `b` to have run, through any chain of data, control inputs and captured values."""
    return a._model is b._model and a._model._dependence.depends(a._statement, b._statement)


def schedule_function(*comparators: Comparator[Node]) -> Callable[[Model], list[Node]]:
    """Makes a function that orders a model's nodes: by dependence first, then by each comparator in turn.

    It raises ValueError for a graph with a cycle.
    """

    def ordered(model: Model) -> list[Node]:
        from opgraph.analysis.scheduling import schedule

        views = {node._statement: node for node in model.nodes}

        def on_statements(compare: Comparator[Node]) -> Comparator[graph.Node]:
            return lambda first, second: compare(views[first], views[second])

        return [views[node] for node in schedule(model._dependence, [*map(on_statements, comparators)])]

    return ordered


def _settings(file: Path, inputs: Shapes | None, targets: Sequence[str], axes: Axes | None, scan: bool) -> FileSettings:
    names = [targets] if isinstance(targets, str) else targets
    shapes = {name: to_shape(dims) for name, dims in (inputs or {}).items()}
    given = Overrides(shapes, targets=tuple(resolve(name).id for name in names))
    for name, sizes in (axes or {}).items():
        given |= parse_axis(f"{name}={sizes[0]}..{sizes[1]}" if isinstance(sizes, Sequence) else f"{name}={sizes}")
    return Configuration([Settings(values={"scan": scan})]).for_file(file).with_overrides(given)


def _refuse_unmatched(inputs: Shapes | None, unmatched: Sequence[str]) -> None:
    if names := [name for name in unmatched if name in (inputs or ())]:
        raise ValueError(f"Nothing in the model is named {', '.join(map(repr, names))}.")


def _refuse_unknown_axes(given: Axes | None, axes: Collection[str]) -> None:
    for name in given or ():
        if name not in axes:
            raise ValueError(why_no_axis(name, axes))


def _warn_of_unusable(unusable: Mapping[str, str]) -> None:
    for reason in unusable.values():
        warnings.warn(reason, stacklevel=3)


def _diagnostic(found: checking.LocatedFinding) -> Diagnostic:
    start = found.range.start
    source = (found.source.file, found.source.line) if found.source else None
    return Diagnostic(str(found.code), found.severity.value, found.message, start.line + 1, start.column + 1, source)


def _place(document: TextDocument, suspect: Suspect) -> ErrorPlace:
    start = document.position(suspect.span.start)
    details = tuple(detail.as_line(document) for detail in suspect.details)
    source = (suspect.source.file, suspect.source.line) if suspect.source else None
    return ErrorPlace(suspect.title, start.line + 1, start.column + 1, details, source)
