"""The conditions under which a runtime fails on an operator, and the verdicts that follow from them.

In a table, an operator's `rules` are lists of the fields of `Rule`. A condition is a trait's kind, its subject, and
the values for which it holds. `traits.py` has the kinds, except for `source`, which only the graph can tell.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from opgraph.analysis.targets import NodeInFrame
from opgraph.diagnostics.problems import OPERATOR, Part, operand
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.targets.vendors.neighbours import is_known, is_live, is_stored
from opgraph.formats.onnx.targets.vendors.traits import CONSTANT, EVERY_INPUT, GIVEN, LIVE, Application
from opgraph.operators.schema import parameter_at
from opgraph.text.names import quoted
from opgraph.text.wording import listed

_UNLESS = " unless "


class TraitCondition(NamedTuple):
    kind: str
    subject: int | str
    values: Sequence[str]

    def may_hold(self, application: Application) -> bool:
        if self.kind != "source":
            return application.value((self.kind, self.subject)) in self.values
        if self.subject == EVERY_INPUT:
            parts = [self._replace(subject=index) for index, type_ in enumerate(application.inputs) if type_]
            combined = all if CONSTANT in self.values else any
            return combined(part.may_hold(application) for part in parts)
        if application.value(("input", self.subject)) != GIVEN:
            return False
        # The types rule out most nodes, which then need no look at their neighbours.
        type_ = application.inputs[int(self.subject)]
        may_be_live = LIVE in self.values and not is_known(type_)
        return may_be_live or (CONSTANT in self.values and application.value(("sizes", self.subject)) == "static")

    def phrase(self, application: Application) -> str:
        values = listed(self.values)
        if isinstance(self.subject, str):
            return f"{quoted(self.subject)} is {values}"
        if self.kind in ("input", "output", "result"):
            side = "input" if self.kind == "input" else "output"
            return f"its {side} {_parameter_name(application, side, self.subject)} is {values}"
        if self.subject == EVERY_INPUT:
            return "all its inputs are constant" if CONSTANT in self.values else "an input is computed at run time"
        name = operand(self.subject)
        return {
            "version": f"it is of the version from opset {values}",
            "type": f"{name} is {values}",
            "match": f"the types of {operand(0)} and {name} are {values}",
            "values": f"{name} is {values}",
            "rank": f"{name} has rank {values}",
            "sizes": f"{name} has {values} sizes",
            "source": f"{name} is {values.replace(LIVE, 'computed at run time')}",
        }[self.kind]


def _parameter_name(application: Application, side: str, index: int) -> str:
    schema = application.schema
    parameters = () if schema is None else getattr(schema, f"{side}s")
    if not parameters or parameter_at(parameters, index).variadic:
        return str(index)
    return quoted(parameter_at(parameters, index).name)


class Rule(NamedTuple):
    stage: str
    """The runtime fails at "load", at the first "run", or gives "wrong" results."""
    conditions: Sequence[TraitCondition]
    way_out: TraitCondition | None
    """With this in place of its like among the conditions, the runtime did not fail."""

    def when(self, application: Application) -> str:
        """Gives a clause such as " when 'mode' is "wrap"", with the values that this node has."""
        phrases = []
        for condition in self.conditions:
            value = None if condition.kind == "source" else application.value((condition.kind, condition.subject))
            phrases.append(condition._replace(values=[value] if value else condition.values).phrase(application))
        return f" when {listed(phrases, 'and')}" if phrases else ""

    def advice(self, application: Application) -> str:
        return f" It works when {self.way_out.phrase(application)}." if self.way_out else ""

    def where(self, application: Application) -> Part:
        """Gives the attribute that is to blame, or else the operator."""
        names = (each.subject for each in self.conditions if each.subject in application.operation.by_name)
        return next((Part("attribute", name) for name in names), OPERATOR)

    def dtype(self, application: Application) -> str:
        """Gives the element type that is to blame, if a type is all that the rule asks for."""
        conditions = [each for each in self.conditions if each.kind != "source"]
        if len(conditions) != 1 or conditions[0].kind not in ("type", "result"):
            return ""
        value = application.value((conditions[0].kind, conditions[0].subject))
        return value if value in BY_DTYPE else ""

    @property
    def other_opset(self) -> int:
        """Gives an opset in which the runtime did not fail, or 0."""
        return int(self.way_out.values[0]) if self.way_out and self.way_out.kind == "version" else 0

    @property
    def sources(self) -> str:
        """Gives its conditions on sources as words, such as "0=live 1=constant"."""
        sources = (each for each in self.conditions if each.kind == "source")
        return " ".join(f"{each.subject}={each.values[0]}" for each in sources)


def read_rules(rows: Sequence[Any]) -> list[Rule]:
    return [
        Rule(stage, [TraitCondition(*each) for each in conditions], way_out and TraitCondition(*way_out))
        for stage, conditions, way_out in rows
    ]


class RuleMatch(NamedTuple):
    """A rule whose conditions a node meets, as far as its types tell."""

    position: int
    rule: Rule
    pattern: str
    """What `sources_fit` has yet to find: that the rule's sources are the node's, and no earlier candidate's are."""


def candidates(rules: Sequence[Rule], application: Application) -> Iterator[RuleMatch]:
    earlier: list[str] = []
    for position, rule in enumerate(rules):
        if all(condition.may_hold(application) for condition in rule.conditions):
            yield RuleMatch(position, rule, _UNLESS.join([rule.sources, *earlier]))
            if not rule.sources:
                return
            earlier.append(rule.sources)


def sources_fit(pattern: str, judged: NodeInFrame) -> bool:
    own, *earlier = pattern.split(_UNLESS)
    return _has_sources(judged, own) and not any(_has_sources(judged, each) for each in earlier)


def _has_sources(judged: NodeInFrame, sources: str) -> bool:
    wanted = (word.split("=") for word in sources.split())
    return all(_has_source(judged, int(subject), source) for subject, source in wanted)


def _has_source(judged: NodeInFrame, subject: int, source: str) -> bool:
    """A value that is computed from constants is neither constant nor live, since runtimes differ in what they fold."""
    indices = [index for index, name in enumerate(judged.node.inputs) if name and subject in (index, EVERY_INPUT)]
    if source == CONSTANT:
        return all(is_stored(judged, index) for index in indices)
    return any(is_live(judged, index) for index in indices)
