"""All that opgraph knows of an operator, and the table in which a format defines its operators."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from opgraph.diagnostics.problems import Problem
from opgraph.graph.dimensions import Dim
from opgraph.graph.operations import Operation
from opgraph.operators.context import Rule, RuleContext
from opgraph.operators.costs import Cost
from opgraph.operators.schema import Schema

AnyRule = TypeVar("AnyRule", bound=Rule)
_FOREVER = sys.maxsize


class Choices(NamedTuple):
    """The values that an attribute may have, where the schema lists them only in prose."""

    versions: Mapping[str, range]
    """For each value, the versions in which it is valid."""
    enforced: bool
    """Whether runtimes refuse every other value."""

    def at(self, version: int) -> list[str]:
        return [value for value, versions in self.versions.items() if version in versions]


def one_of(words: str, *, enforced: bool = True) -> Choices:
    """Reads choices from words of the form `value`, `value:since` or `value:since:until`."""
    versions = {}
    for word in words.split():
        value, _, bounds = word.partition(":")
        since, _, until = bounds.partition(":")
        versions[value] = range(int(since or 0), int(until or _FOREVER))
    return Choices(versions, enforced)


@dataclass(slots=True)
class Operator:
    """An operator's definition. Each field is a keyword of `OperatorTable.define`.

    A format reads the fields that its schemas leave open: CNTK `inputs`, `outputs` and `dynamic_axes`, and ONNX
    `choices`, `successor` and `checked_in_full`. The others hold in every format.
    """

    rule: Rule | None = None
    """Infers the results. It runs only if the driver found no error in the signature."""
    until: int = _FOREVER
    """The definition holds below this version. Another one of the same name may hold from there on."""

    inputs: str = ""
    """The inputs' names, in a format without schemas, as `parse_parameters` reads them."""
    outputs: str = ""
    choices: Mapping[str, Choices] = field(default_factory=dict)
    output_counts: Callable[[Schema, int], Sequence[int]] | None = None
    """Gives the numbers of outputs that go with a number of inputs, where the schema allows more."""
    attribute_check: Callable[[Schema, Operation], Problem | None] | None = None
    """Checks the attributes as a whole, once each of them fits the schema."""
    tolerates_unknown_attributes: bool = False
    """An attribute that the schema lacks is then only a warning."""
    successor: str = ""
    """The operator to use once this one is deprecated."""

    randomness: Callable[[RuleContext], None] | None = None
    """Reports whether the node's results differ between runs, where the format's usual test would be wrong."""
    dynamic_axes: Callable[[RuleContext], tuple[str, ...] | None] | None = None
    """Gives the results' dynamic axes, in a format that keeps them outside the shape."""
    cost: Cost | None = None
    """Counts the multiply-adds. Only convolutions and matrix products, in whatever form, have any."""
    parameter_counts: Callable[[RuleContext], Mapping[int, Dim]] | None = None
    """Gives, by input, how many parameters a weight holds there, where its type and shape would mislead."""
    checked_in_full: bool = True
    """If it is cleared, the framework's own inference is asked for the faults that the rule does not look for."""


class OperatorTable:
    """The operators that the modules of one package define.

    Importing them all takes longer than most checks. So a lookup imports them one at a time, beginning with those in
    `common`, until it finds the operator. All versions of an operator must therefore be defined in one module.
    """

    def __init__(self, package: str, common: Sequence[str] = ()) -> None:
        self._package = package
        self._common = common
        self._waiting: list[str] | None = None
        """These modules are still to be imported."""
        # An operator is in the table before its rule is, so no other thread may look during an import.
        self._lock = Lock()
        self._defined: dict[tuple[str, str], list[Operator]] = {}

    def define(
        self, names: str, rule: Rule | None = None, *, domain: str = "", **facts: Any
    ) -> Callable[[AnyRule], AnyRule]:
        """Defines the operators whose names are given, separated by spaces. `facts` are fields of `Operator`.

        The rule is the function that this decorates, or else the argument `rule`. An operator need not have one.
        """
        operator = Operator(rule, **facts)
        for name in names.split():
            versions = self._defined.setdefault((domain, name), [])
            if any(other.until == operator.until for other in versions):
                raise ValueError(f"The operator {name} is defined twice in {self._package}.")
            versions.append(operator)
            versions.sort(key=lambda each: each.until)

        def decorate(function: AnyRule) -> AnyRule:
            operator.rule = function
            return function

        return decorate

    def load(self, wanted: tuple[str, str] | None = None) -> None:
        """Imports modules until the operator with this domain and name is defined, or else all of them."""
        with self._lock:
            if self._waiting is None:
                found = [module.name for module in pkgutil.iter_modules(import_module(self._package).__path__)]
                self._waiting = [*self._common, *(name for name in found if name not in self._common)]
            while self._waiting and wanted not in self._defined:
                import_module(f"{self._package}.{self._waiting[0]}")
                del self._waiting[0]

    def find(self, name: str, domain: str = "", version: int = _FOREVER - 1) -> Operator:
        """Gives an operator's definition at a version, by default the newest. One that is not defined is empty."""
        if self._waiting != []:
            self.load((domain, name))
        for operator in self._defined.get((domain, name), ()):
            if version < operator.until or operator.until == _FOREVER:
                return operator
        return Operator()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yields the domain and the name of each operator."""
        self.load()
        return iter(self._defined)
