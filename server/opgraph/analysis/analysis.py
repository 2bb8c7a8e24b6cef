"""One model and all that is known of it: what checks, editor features and commands ask their questions of.

It is changed in place by edits. Between edits several threads may ask at once, so a question writes only to caches,
and only whole answers. Questions about names are always up to date; those about types are once `complete` holds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce
from math import inf
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from opgraph.analysis.notation import Notation
from opgraph.analysis.scope_survey import ScopeSurvey
from opgraph.analysis.targets import Target
from opgraph.analysis.validation import Validation
from opgraph.diagnostics import codes
from opgraph.graph.conventions import Conventions
from opgraph.graph.dimensions import Expr, show_dim, symbol
from opgraph.graph.index import Index, IndexChange
from opgraph.graph.model import START, Graph, HeaderChange, Kind, Model, Node, Value
from opgraph.graph.scope import Scope, Use
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.engine import Engine
from opgraph.inference.feeds import image_axes
from opgraph.inference.fitting import Fit, fit_of
from opgraph.inference.frames import Frame
from opgraph.inference.overrides import Overrides
from opgraph.inference.results import OMITTED, FrameResults
from opgraph.interruption import checkpoint
from opgraph.operators.driver import Driver
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.joining import join
from opgraph.text.names import quoted
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit
from opgraph.text.wording import listed

T = TypeVar("T")
_SECONDS_BETWEEN_CHECKPOINTS = 0.01


class Semantics(NamedTuple):
    """All that a format tells the shared code about one model."""

    conventions: Conventions
    driver: Driver
    validation: Validation
    notation: Notation


class Visit(NamedTuple):
    """A block as one call runs it."""

    call: Node
    caller: FrameResults
    frame: FrameResults


class Analysis:
    def __init__(
        self,
        format_name: str,
        model: Model,
        semantics: Semantics,
        overrides: Overrides | None = None,
        index: Index | None = None,
        targets: tuple[Target, ...] = (),
    ) -> None:
        """Given an `index`, it shares the name tables of another analysis, which passes its edits on."""
        self.format_name = format_name
        self.model = model
        self._semantics = semantics
        self.conventions, self._driver, self.validation, self.notation = semantics
        self.overrides = Overrides() if overrides is None else overrides
        self.targets = targets
        """Those of the deployment targets in `overrides` that run this format."""
        if targets:
            self._driver.judges = targets
        self.index = index or Index(model, self.conventions)
        self.engine = Engine(self.index, self._driver, self.overrides)
        self._derived: dict[Callable[[Analysis], Any], Any] = {}
        self._surveys: dict[object, ScopeSurvey] = {}
        self._as_declared: Analysis | None = None
        self._fit: Fit | None = None
        """How the user's shapes fit the model. It is None until that has been worked out for the present text."""
        self._prepare_fit()

    @property
    def driver(self) -> Driver:
        return self._driver

    @property
    def as_declared(self) -> Analysis:
        """This is the same model without the user's shapes. It is complete whenever this analysis is.

        Numbers in place of names hide some faults, such as a dynamic axis that a constant fixes, and a correction to
        the file must not depend on them.
        """
        return self._as_declared or self

    def with_overrides(self, overrides: Overrides) -> Analysis:
        """Gives another analysis of this model, which `advance` has yet to infer. It holds only until the next edit."""
        return Analysis(self.format_name, self.model, self._semantics, overrides, self.index)

    def edit(self, edit: Edit, content: PieceTable | None = None) -> bool:
        """Applies an edit. If it returns False, the edited text must be read afresh, and this analysis dropped."""
        outcome = self.model.edit(edit, content)
        if outcome is None:
            return False
        analyses = list(filter(None, (self, self._as_declared)))
        if isinstance(outcome, HeaderChange):
            if (outcome.removed or outcome.added) and self.index.replace_functions(outcome.removed, outcome.added):
                outcome = outcome._replace(affects_types=True)
            for analysis in analyses:
                analysis._follow_header(outcome)
        else:
            change = self.index.update(outcome)
            for analysis in analyses:
                analysis._follow_splice(change)
        self._prepare_fit()
        return True

    def _follow_header(self, change: HeaderChange) -> None:
        self._derived.clear()
        self._surveys.clear()
        if change.removed or change.added:
            self.engine.replace_functions(change.removed, change.added)
        if change.affects_types:
            self.engine.restart()

    def _follow_splice(self, change: IndexChange) -> None:
        self._derived.clear()
        for survey in self._surveys.values():
            survey.follow(change)
        self.engine.splice(change)

    def _prepare_fit(self) -> None:
        """Keeps a second analysis, without the user's shapes, for as long as any of them may apply."""
        feeds = self.engine.main.feeds
        if feeds is None or not (feeds.targets or feeds.axes):
            self._as_declared = None
            self._take_fit(Fit({}, []))
            return
        if self._as_declared is None:
            self._as_declared = Analysis(self.format_name, self.model, self._semantics, index=self.index)
        self._fit = None

    def _take_fit(self, fit: Fit) -> None:
        feeds = self.engine.main.feeds
        if feeds is None or (feeds.sizes == fit.sizes and feeds.contradicts_model == bool(fit.conflicts)):
            # This comes last, since another thread would take the old engine's types for final once there is a fit.
            self._fit = fit
            return
        if self.engine.main.results:
            # Any declaration in any block may read differently, so inference starts again.
            self.engine = Engine(self.index, self._driver, self.overrides)
        else:
            feeds.sizes, feeds.contradicts_model = fit.sizes, bool(fit.conflicts)
        self._take_fit(fit)

    @property
    def complete(self) -> bool:
        return self._fit is not None and self.engine.complete

    @property
    def main_frame(self) -> FrameResults:
        return self.engine.main

    @property
    def root_frames(self) -> list[FrameResults]:
        """The top-level graph has a frame, and each function has one that is inferred without any call."""
        return list(self.engine.roots.values())

    @property
    def problem_revision(self) -> int:
        """It grows whenever the problems that inference has found may have changed."""
        return self.engine.problem_revision

    def is_settled(self, node: Node) -> bool:
        """Tells whether a statement's types are final, though inference may still be running downstream."""
        if self._fit is None:
            return False
        return self.complete or (node.graph.root is self.model.main and _is_settled(self.engine.main, node))

    def load_rules(self) -> None:
        """Imports every rule of the format now, and not as each is first needed."""
        self._driver.table.load()

    def advance(self, seconds: float = inf) -> bool:
        """Infer for about that long. True once all is inferred."""
        deadline = perf_counter() + seconds
        feeds = self.engine.main.feeds
        if self._fit is None and feeds is not None:
            if not self.as_declared.engine.advance(deadline):
                return False
            self._take_fit(fit_of(feeds, self.as_declared.engine.main))
        return self.engine.advance(deadline)

    def infer_exactly(self, least_sizes: Mapping[Expr, int]) -> FrameResults:
        """Infers the top-level graph again, assuming of the inputs' axes only that they have these sizes or more."""
        engine = Engine(self.index, self._driver, self.overrides, least_sizes)
        engine.main.feeds = self.engine.main.feeds
        while not engine.advance(perf_counter() + _SECONDS_BETWEEN_CHECKPOINTS):
            checkpoint()
        return engine.main

    def derived(self, compute: Callable[[Analysis], T]) -> T:
        """`compute(self)`, remembered until the next edit. If it needs types, ask only once they are complete."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        found: T = self._derived[compute]
        return found

    def in_each_scope(self, check: Callable[[Analysis, Scope], Iterable[T]]) -> list[T]:
        """Gives all that a check finds in any scope. One where it found nothing is passed over until it changes.

        So the check may read only the header, the scope, the bodies in it, and what its names mean further out.
        """
        if check not in self._surveys:
            self._surveys[check] = ScopeSurvey(self.index.scopes())
        return self._surveys[check].run(partial(check, self))

    def scope(self, graph: Graph) -> Scope:
        return self.index.scope(graph)

    def graph_at(self, offset: int) -> Graph:
        """Gives the innermost graph around an offset."""
        around = (f for f in self.model.functions if any(span.touches(offset) for span in (f.span, *f.extra_spans)))
        graph = next(around, self.model.main)
        while (body := graph.body_at(offset)) is not None:
            graph = body
        return graph

    def statement_at(self, offset: int) -> Node | None:
        """Gives the innermost statement around an offset, or None between the statements of a body."""
        return self.graph_at(offset).statement_at(offset)

    def operand(self, node: Node, index: int) -> Value | None:
        """Gives the value that an input takes, or None if the input is omitted or undefined."""
        return self.scope(node.graph).operand(node, index)

    def operands(self, node: Node) -> list[Value | None]:
        scope = self.scope(node.graph)
        return [scope.operand(node, index) for index in range(len(node.inputs))]

    def input_id(self, node: Node, index: int) -> str:
        """Gives the id of the value that an input takes or, if there is none, the name as it is written."""
        value = self.operand(node, index)
        return node.inputs[index] if value is None else self.conventions.value_id(value)

    def control_ids(self, node: Node) -> list[str]:
        """Gives the ids of the nodes that a node waits for. An undefined one keeps the name that is written."""
        producers = ((name, self.scope(node.graph).producer(name, node)) for name in node.controls)
        return [self.conventions.node_id(producer) if producer else name for name, producer in producers]

    def results(self, node: Node) -> list[Value]:
        """Gives the values that a statement defines, without those it omits."""
        if not node.outputs:
            return []
        count = self.conventions.output_count(node)
        if count is None:
            ports = (value.port for use in self.uses(node) if (value := self._used(use)))
            count = max(len(self.any_frame(node.graph).result(node).types), max(ports, default=0) + 1)
        return [Value(node, port) for port in range(count) if port >= len(node.outputs) or node.outputs[port]]

    def values(self, graph: Graph) -> Iterator[Value]:
        """Yields a graph's inputs, weights and computed values. An input with a default appears once, as the weight."""
        scope = self.scope(graph)
        for node in graph.statements:
            if node.kind is not Kind.INPUT or any(node in scope.distinct_definitions(name) for name in node.outputs):
                yield from self.results(node)

    def find_value(self, value_id: str) -> Value | None:
        """Gives a value of the top-level graph by its id or name, or by its node's id."""
        conventions = self.conventions
        names: list[Callable[[Value], str]] = [
            conventions.value_id,
            conventions.value_name,
            lambda value: conventions.node_id(value.node),
        ]
        values = list(self.values(self.model.main))
        return next((value for name in names for value in values if name(value) == value_id), None)

    def uses(self, node: Node) -> list[Use]:
        """Gives every mention of any of a statement's results, control inputs and captures included."""
        scope = self.scope(node.graph)
        return [
            use
            for name in dict.fromkeys(filter(None, node.outputs))
            for use in scope.uses(name)
            if node not in scope.distinct_definitions(name)
            or name not in scope.definitions.duplicates
            or self.scope(use.node.graph).producer(name, use.node) is node
        ]

    def consumers(self, value: Value) -> list[Use]:
        """Gives the inputs that take one value, graph outputs included."""
        scope, node = self.scope(value.node.graph), value.node
        name = node.outputs[min(value.port, len(node.outputs) - 1)]
        if node not in scope.distinct_definitions(name):
            value = Value(scope.distinct_definitions(name)[0], 0)
        return [use for use in scope.uses(name) if self._used(use) == value]

    def _used(self, use: Use) -> Value | None:
        return self.operand(use.node, int(use.part.key)) if use.part.kind == "input" else None

    def visits(self, block: Graph) -> list[Visit]:
        """Gives each chain of calls by which the top-level graph runs a block."""
        return self.derived(_visits).get(block, []) if self.complete else []

    def type_of(self, value: Value, frame: FrameResults | None = None) -> TensorType:
        """Gives a value's type in one frame or, by default, what holds in every call of its graph."""
        if frame is not None:
            type_ = frame.result(value.node).type(value.port)
            return UNKNOWN if type_ is OMITTED else type_
        graph = value.node.graph
        if graph is self.model.main:
            return self.type_of(value, self.engine.main)
        frames = dict.fromkeys(visit.frame for visit in self.visits(graph)) or [self.any_frame(graph)]
        return reduce(join, dict.fromkeys(self.type_of(value, frame) for frame in frames))

    def input_type(self, node: Node, index: int) -> TensorType:
        value = self.operand(node, index)
        return UNKNOWN if value is None else self.type_of(value)

    def declared_type(self, value: Value) -> TensorType | None:
        """Gives what the file says of a value, wherever it says it."""
        node, port = value
        if port < len(node.declared):
            return node.declared[port]
        declarations = self.scope(node.graph).declaring(node.outputs[port]) if port < len(node.outputs) else []
        return next((type_ for declaration in declarations for type_ in declaration.declared if type_), None)

    def geometry(self, node: Node) -> Geometry | None:
        return self.any_frame(node.graph).result(node).geometry

    def windows(self, graph: Graph) -> list[tuple[Node, Geometry]]:
        """Gives the nodes whose operator fixes which axes are spatial, in the order of the text."""
        results = self.any_frame(graph).results.items()
        found = [(node, result.geometry) for node, result in results if result.geometry and result.geometry.axes]
        return sorted(found, key=lambda pair: pair[0].start)

    def any_frame(self, graph: Graph) -> FrameResults:
        """Gives the frame of a graph's first call or, if nothing calls it, the one that was inferred without any."""
        if graph is not self.model.main and (visits := self.visits(graph)):
            return visits[0].frame
        if graph.owner is None:
            return self.engine.roots[graph]
        outer = self.any_frame(graph.owner.graph)
        return outer.block_frame(graph.owner, graph) or outer

    def overridden(self) -> dict[str, Value]:
        """Gives the values that the user's shapes apply to, by the name that the user gave."""
        feeds = self.engine.main.feeds
        return {} if feeds is None else dict(feeds.named_values())

    def suspended_checks(self) -> dict[str, str]:
        """Gives the code of each check that the user's shapes have turned off, with a clause that says why."""
        if self._fit is None or not self._fit.conflicts:
            return {}
        names = listed([quoted(name) for name in dict.fromkeys(self._fit.conflicts)], "and")
        return {
            codes.DECLARED_SHAPE_MISMATCH: f"the model declares or computes other sizes than those given for {names}"
        }

    def unusable_overrides(self) -> dict[str, str]:
        """Gives each name that means a value or an axis but whose sizes cannot apply, with a sentence that says why."""
        unusable = {}
        for name in self.overrides.axis_names:
            size = self._fit.sizes.get(symbol(name)) if self._fit else None
            if size not in (None, self.overrides.axes.get(name)):
                unusable[name] = f"The axis {quoted(name)} is {show_dim(size)} in a given shape. Give it in one way."
        for name, value in self.overridden().items():
            if name in self.overrides.resolutions and (reason := self.why_no_resolution(name, value)):
                unusable[name] = reason
        return unusable

    def why_no_resolution(self, name: str, value: Value) -> str | None:
        """Gives a sentence that says why a top-level value cannot take a resolution, or None if it can."""
        type_ = self.type_of(value)
        if image_axes(self.scope(self.model.main), value.node, type_) is not None:
            return None
        rank = "an unknown rank" if type_.rank is None else f"rank {type_.rank}"
        return f"{quoted(name)} has {rank}, with no height and width for a resolution to set. Give its whole shape."

    def unmatched_overrides(self) -> list[str]:
        return sorted({*self.overrides.inputs, *self.overrides.resolutions} - self.overridden().keys())


def _is_settled(main: Frame, node: Node) -> bool:
    """Goes down from the top-level graph to a statement, through the frames that are being inferred."""
    path = [node]
    while (owner := path[-1].graph.owner) is not None:
        path.append(owner)
    frame: Frame | None = main
    while frame is not None:
        if frame.is_settled(path.pop()):
            return True
        frame = frame.running_frame(path[-1].graph) if path else None
    return False


def _visits(analysis: Analysis) -> dict[Graph, list[Visit]]:
    visits: dict[Graph, list[Visit]] = {}
    frames, seen = [analysis.main_frame], set()
    for caller in frames:
        for call in sorted(caller.scope.callers, key=START):
            for frame, _ in caller.result(call).blocks:
                visits.setdefault(frame.scope.graph, []).append(Visit(call, caller, frame))
                if frame not in seen:
                    seen.add(frame)
                    frames.append(frame)
    return visits
