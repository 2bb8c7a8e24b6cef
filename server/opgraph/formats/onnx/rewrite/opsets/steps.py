"""Taking one node across one change in its operator's definition.

Most changes only add types, or attributes and inputs whose defaults keep the old meaning. The schemas are enough for
those. Each other change has a step in `upward.py` and `downward.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from onnx import helper

from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter
from opgraph.formats.onnx.schemas import bare_type, native_schema, show_bare_type
from opgraph.operators.schema import BareType, Schema, parameter_at
from opgraph.text.names import quoted

REVIEWED_OPSET = 29
"""The changes up to this opset have been read. A later one may change a meaning in ways that no schema shows."""
REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSumSquare"""
"""These got their axes as an input in opset 18. ReduceSum did in 13."""

Step: TypeAlias = Callable[[NodeRewriter], None]


class Steps:
    """The steps of one direction, by the operator and by the opset that changed it."""

    def __init__(self, shared: Steps | None = None) -> None:
        self.by_change: dict[tuple[str, int], list[Step]] = dict(shared.by_change) if shared else {}

    def at(self, opset: int, operators: str) -> Callable[[Step], Step]:
        def register(step: Step) -> Step:
            for operator in operators.split():
                self.by_change[operator, opset] = [*self.by_change.get((operator, opset), ()), step]
            return step

        return register


class UnfitTypeError(CannotRewriteError):
    """The other version of the operator does not take one of the node's types."""


def cross(rewriter: NodeRewriter, steps: Steps, source: Schema, goal: Schema | None) -> None:
    """Makes a node of the `source` version one of the `goal` version. `rewriter.opset` is the opset that it goes to."""
    changed_in = max(source.since, goal.since if goal else 0)
    if changed_in > REVIEWED_OPSET:
        raise CannotRewriteError(f"opgraph does not know what opset {changed_in} changed in it")
    if goal is not None:
        _check_types(rewriter, source, goal)
    for step in steps.by_change.get((rewriter.operator, changed_in), ()):
        step(rewriter)
    if rewriter.node.op_type != rewriter.operator:
        return
    if goal is None or goal.is_deprecated:
        raise CannotRewriteError(f"opset {rewriter.opset} has no such operator")
    if not rewriter.is_replaced:
        _fit_attributes(rewriter, source, goal)
        _fit_arity(rewriter, goal)


def _check_types(rewriter: NodeRewriter, source: Schema, goal: Schema) -> None:
    """A parameter is known by its name, or else by its position. One that only `source` has is left to a step."""
    sides = (
        (rewriter.original.input, rewriter.type, source.inputs, goal.inputs),
        (rewriter.original.output, rewriter.output_type, source.outputs, goal.outputs),
    )
    bound: dict[str, BareType] = {}
    for names, type_at, old, new in sides:
        for index in range(len(names) if old and new else 0):
            type_, formal = bare_type(type_at(index)), parameter_at(old, index)
            counterpart = next((each for each in new if each.name == formal.name), None)
            if counterpart is None and len(old) == len(new):
                counterpart = parameter_at(new, index)
            if counterpart is None or _is_unread_mask(rewriter, formal.name):
                continue
            if type_ not in formal.allowed:
                in_calls = map(bare_type, rewriter.types_in_calls(index)) if old is source.inputs else ()
                if any(each in formal.allowed and each not in counterpart.allowed for each in in_calls):
                    raise UnfitTypeError(f"opset {rewriter.opset} lacks a type that it has in one call")
                continue
            if type_ not in counterpart.allowed:
                shown = show_bare_type(type_)
                raise UnfitTypeError(f"in opset {rewriter.opset} its {quoted(formal.name)} cannot be {shown}")
            if counterpart.type_variable and bound.setdefault(counterpart.type_variable, type_) != type_:
                raise UnfitTypeError(f"in opset {rewriter.opset} it cannot mix these types")


def _is_unread_mask(rewriter: NodeRewriter, parameter: str) -> bool:
    return (rewriter.operator, parameter) == ("Dropout", "mask") and not rewriter.is_read(1)


def _default(schema: Schema, name: str) -> Any:
    attribute = native_schema(schema).attributes[name].default_value
    value = helper.get_attribute_value(attribute) if attribute.type else None
    return value.decode() if isinstance(value, bytes) else value


def _fit_attributes(rewriter: NodeRewriter, source: Schema, goal: Schema) -> None:
    for name in [each.name for each in rewriter.node.attribute]:
        if name in goal.attributes or name not in source.attributes:
            continue
        value = rewriter.pop(name)
        # The first was a hint for memory, with no effect on results.
        is_idle = name == "consumed_inputs" or (name == "dilations" and set(value) <= {1})
        if not is_idle and value != _default(source, name):
            raise CannotRewriteError(f"in opset {rewriter.opset} it has no attribute {quoted(name)}")


def _fit_arity(rewriter: NodeRewriter, goal: Schema) -> None:
    for names, formals, kind in (
        (rewriter.node.input, goal.inputs, "input"),
        (rewriter.node.output, goal.outputs, "output"),
    ):
        if not any(each.variadic for each in formals):
            if extra := next(filter(None, names[len(formals) :]), ""):
                raise CannotRewriteError(f"in opset {rewriter.opset} it has no {kind} such as {quoted(extra)}")
            del names[len(formals) :]
