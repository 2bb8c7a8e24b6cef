"""An operation read against its operator's signature: typed settings, inputs and outputs, and what is wrong."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem
from opgraph.formats.mxnet import literals
from opgraph.formats.mxnet.schemas import Arity, Operator, Setting, registry
from opgraph.graph.operations import Operation
from opgraph.text.names import quoted
from opgraph.text.wording import listed, suggestion

# Before these were written as __lr_mult__, they stood bare or after an input's name. The loader still takes them.
_USER_KEYS = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage", "profiler_scope")
_OPEN = Arity(None, None, None)


class Meaning(NamedTuple):
    operator: Operator
    settings: Mapping[str, Any]
    """Every attribute of the operator, parsed, with defaults. One that is at fault is left out."""
    arity: Arity
    problems: tuple[Problem, ...]
    is_complete: bool
    """Every setting has a value. Any problems are then with attributes that the operator does not have."""


def is_user_key(key: str) -> bool:
    return (len(key) > 4 and key.startswith("__") and key.endswith("__")) or key.endswith(_USER_KEYS)


@lru_cache(maxsize=8192)
def meaning_of(operation: Operation) -> Meaning | None:
    """None for an operator without a signature."""
    operator = registry().find(operation.name)
    if operator is None:
        return None
    settings: dict[str, Any] = {}
    problems = list(_stray_attributes(operation, operator))
    for name, setting in operator.attributes.items():
        given = operation.by_name.get(name)
        if given is None and setting.required:
            # A misspelt attribute is one fault, not two.
            if not any(problem.message.endswith(f"{quoted(name)}?") for problem in problems):
                problems.append(_fault(f"{operation.name} needs the attribute {quoted(name)}.", OPERATOR))
            continue
        text = setting.default if given is None else str(given.value)
        try:
            settings[name] = _value(setting, text)
        except ValueError as error:
            if given is None:
                settings[name] = None
            else:
                message = f"{quoted(name)} takes {error}, not {quoted(str(text))}."
                problems.append(_fault(message, Part("attribute", name)))
    is_complete = len(settings) == len(operator.attributes)
    arity = _arity(operator, settings) if is_complete else _OPEN
    return Meaning(operator, settings, arity, tuple(problems), is_complete)


def _fault(message: str, where: Part) -> Problem:
    return Problem(codes.BAD_ATTRIBUTE, message, where, group=message)


def _stray_attributes(operation: Operation, operator: Operator) -> Iterator[Problem]:
    for name in operation.by_name if operator.strict else ():
        if name not in operator.attributes and not is_user_key(name):
            advice = suggestion(name, operator.attributes.keys() - operation.by_name.keys())
            advice = advice or f" If it is your own, write it as {quoted(f'__{name}__')}."
            yield _fault(f"{operation.name} has no attribute {quoted(name)}.{advice}", Part("attribute", name))


def _value(setting: Setting, text: str | None) -> Any:
    if text is None or (setting.nullable and text.strip().lower() == "none"):
        return None
    value = literals.parse(setting.kind, text)
    if setting.choices and value not in setting.choices:
        raise ValueError(listed([*map(quoted, setting.choices)]))
    return value


def _arity(operator: Operator, settings: Mapping[str, Any]) -> Arity:
    def is_chosen(name: str, option: str) -> bool:
        setting, value = operator.attributes[name], settings.get(name)
        if setting.kind == "bool" or setting.choices:
            return bool(value == _value(setting, option))
        return (value is None) is (option == "None")

    found = (arity for options, arity in operator.arities if all(map(is_chosen, operator.switches, options)))
    arity = Arity(*next(found, None) or _OPEN)
    if operator.variadic:
        arity = arity._replace(inputs=None)
    if (count := _stated_outputs(operator.name, settings)) is not None:
        return Arity(arity.inputs, count, count) if 0 < count <= limits.RESULTS else _OPEN
    return _OPEN if operator.counted else arity


def _stated_outputs(name: str, settings: Mapping[str, Any]) -> int | None:
    if name == "_split_v2":
        return int(settings["sections"]) or len(settings["indices"])
    return settings.get("num_outputs")
