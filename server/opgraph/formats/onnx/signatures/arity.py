"""A node's inputs and outputs, counted against its operator's schema."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem
from opgraph.formats.onnx.schemas import Formal, Schema, history, show_opset
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed

# After their rate and step, optimisers take so many inputs for each tensor, and give one output fewer.
_INPUTS_PER_TENSOR = {"Adagrad": 3, "Momentum": 3, "Adam": 4}


def arity_problems(schema: Schema, version: int, inputs: Sequence[bool], outputs: Sequence[bool]) -> Iterator[Problem]:
    """`inputs` and `outputs` tell, for each place, whether it has a name."""
    subject = f"{schema.name} in {show_opset(schema.domain, version)}"
    if len(inputs) not in schema.input_counts:
        expected = _expectation(schema.input_counts, schema.inputs, "input")
        message = f"{subject} takes {expected}, but is given {len(inputs)}.{_input_advice(schema, len(inputs))}"
        surplus = len(inputs) >= schema.input_counts.stop
        yield Problem(codes.BAD_ARITY, message, Part("input", schema.input_counts[-1]) if surplus else OPERATOR)
    elif (index := _first_omitted(schema.inputs, inputs)) is not None:
        message = f"{subject} needs its input {quoted(schema.input(index).name)}, which is left out."
        yield Problem(codes.BAD_ARITY, message, Part("input", index))

    counts = _output_counts(schema, len(inputs))
    if len(outputs) not in counts:
        message = f"{subject} gives {_expectation(counts, schema.outputs, 'output')}, but the node has {len(outputs)}."
        yield Problem(codes.BAD_ARITY, message, Part("output", counts[-1]) if len(outputs) > counts[-1] else OPERATOR)
    elif (index := _first_omitted(schema.outputs, outputs, variadic_too=False)) is not None:
        message = f"{subject} needs a name for its output {quoted(schema.output(index).name)}."
        yield Problem(codes.BAD_ARITY, message, Part("output", index))


def _output_counts(schema: Schema, inputs: int) -> Sequence[int]:
    """With the constraints that onnx's Python interface does not tell."""
    if each := _INPUTS_PER_TENSOR.get(schema.name):
        return (max((inputs - 2) // each, 1) * (each - 1),)
    # Its training outputs come all together or not at all.
    return (1, len(schema.outputs)) if schema.name == "BatchNormalization" else schema.output_counts


def _first_omitted(formals: Sequence[Formal], present: Sequence[bool], *, variadic_too: bool = True) -> int | None:
    for index, named in enumerate(present):
        formal = formals[min(index, len(formals) - 1)]
        if not (named or formal.optional) and (variadic_too or not formal.variadic):
            return index
    return None


def _expectation(counts: Sequence[int], formals: Sequence[Formal], noun: str) -> str:
    if not formals:
        return f"no {noun}s"
    names = ", ".join(formal.name + ("..." if formal.variadic else "") for formal in formals)
    if formals[-1].variadic and len(counts) > 1:
        return f"at least {counted(counts[0], noun)} ({names})"
    if len(counts) == 1:
        return f"{counted(counts[0], noun)} ({names})"
    return f"{counts[0]} {'or' if len(counts) == 2 else 'to'} {counts[-1]} {noun}s ({names})"


def _input_advice(schema: Schema, count: int) -> str:
    """Most often the node was written for another opset."""
    fitting = [other for other in history(schema.domain, schema.name) if count in other.input_counts]
    if later := next((other for other in fitting if other.since > schema.since), None):
        moved = [quoted(formal.name) for formal in later.inputs[:count] if formal.name in schema.attributes]
        if moved:
            verb = "is an attribute here, and an input" if len(moved) == 1 else "are attributes here, and inputs"
            return f" {listed(moved, 'and')} {verb} only from opset {later.since}."
        return f" It takes {counted(count, 'input')} from opset {later.since}."
    if fitting:
        return f" It took {counted(count, 'input')} in opset {fitting[-1].since}."
    return ""
