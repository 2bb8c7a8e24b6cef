"""How operators hand their inputs to functions, and the types that come back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, operand
from opgraph.formats.tensorflow.library import Function, Library, function_names
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Reach, Results, RuleContext
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.joining import join
from opgraph.shapes.requirements import repeats
from opgraph.shapes.tensors import scalar_of
from opgraph.text.names import counted, quoted

CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall", "TPUPartitionedCall", "XlaLaunch", "XlaLaunchV2"})
IFS = frozenset({"If", "StatelessIf", "_If", "XlaIf"})
CASES = frozenset({"Case", "StatelessCase"})
WHILES = frozenset({"While", "StatelessWhile", "_While", "XlaWhile"})
# How many of an operator's first inputs are its own, such as a condition. The rest are the function's last arguments.
_OWN_INPUTS = {**dict.fromkeys(IFS | CASES, 1), "For": 3, "RemoteCall": 1, "BatchFunction": 0}
_OWN_INPUTS |= dict.fromkeys(CALLS | WHILES, 0)
FOLLOWED = CALLS | IFS | CASES | WHILES
"""`Call` knows how these operators use their functions."""
_MAX_ITERATIONS = 6


def passed_inputs(library: Library, operation: Operation, count: int, function: Function) -> Sequence[int | None]:
    """Gives, for each argument of the function, which of the node's `count` inputs it gets."""
    wanted = len(function.signature.inputs)
    if library.named_by(operation) is function or operation.name in _OWN_INPUTS:
        # For passes its counter first. The last input of TPUPartitionedCall is the device, and is not passed on.
        given: list[int | None] = [None] if operation.name == "For" else []
        end = count - 1 if operation.name == "TPUPartitionedCall" else count
        given += range(_OWN_INPUTS.get(operation.name, 0), end)
        return [*given, *[None] * wanted][:wanted]
    # A dataset supplies its elements, and then what the function captured.
    tensors = library.signature(operation).inputs or ()
    slots = [slot for slot, name in function_names(operation) if library.find(name) is function]
    lists = ("other_arguments", *(f"{slot}_other_{word}" for slot in slots for word in ("args", "arguments")))
    captured = [i for i, tensor in enumerate(tensors) if tensor.name in lists]
    return [*[None] * (wanted - len(captured)), *captured][:wanted]


def passes_results(library: Library, operation: Operation, function: Function) -> bool:
    """Tells whether the function's results are the node's."""
    if operation.name in WHILES:
        return any(slot == "body" and library.find(name) is function for slot, name in function_names(operation))
    return library.named_by(operation) is function or operation.name in _OWN_INPUTS


class Call:
    """Infers the functions of one node."""

    def __init__(self, ctx: RuleContext, library: Library) -> None:
        self._ctx = ctx
        self._library = library

    def results(self) -> Results:
        inputs, name = self._ctx.operands, self._ctx.name
        if function := self._library.named_by(self._ctx.operation):
            return self._enter(function, OPERATOR, self._ctx.operation.by_name, inputs)
        if name in CALLS:
            slot = "f" if self._ctx.attribute("f") else "function"
            return self._run(slot, inputs[:-1] if name == "TPUPartitionedCall" else inputs)
        if name in IFS:
            truth = scalar_of(inputs[0]) if inputs[0].rank == 0 else None
            branches = [("then_branch", 0), ("else_branch", 0)]
            return self._run_branches(branches, int(not truth) if isinstance(truth, int | float) else None, inputs[1:])
        if name in CASES:
            branches = [("branches", i) for i in range(len(self._ctx.attribute("branches")))]
            index, taken = scalar_of(inputs[0]), None
            if isinstance(index, int):
                taken = index if 0 <= index < len(branches) else len(branches) - 1
            return self._run_branches(branches, taken, inputs[1:])
        return self._loop(inputs)

    def _run_branches(
        self, branches: Sequence[tuple[str, int]], taken: int | None, inputs: Sequence[TensorType]
    ) -> list[TensorType]:

        reaches = [Reach.MAYBE if taken is None else Reach.NEVER] * len(branches)
        if taken is not None:
            reaches[taken] = Reach.ALWAYS
        outcomes = [self._run(slot, inputs, reaches[i], member) for i, (slot, member) in enumerate(branches)]
        possible = outcomes if taken is None else [outcomes[taken]]
        return self._with_declared_shapes([reduce(join, column) for column in zip(*possible, strict=False)])

    def _loop(self, state: Sequence[TensorType]) -> list[TensorType]:
        for iteration in range(_MAX_ITERATIONS + 1):
            if iteration == _MAX_ITERATIONS:
                state = [TensorType(type_.dtype) for type_ in state]
            after = self._run("body", state, Reach.MAYBE)
            state, before = [*map(join, state, after)], state
            if state == before:
                break
        self._run("cond", state, results=1)
        return self._with_declared_shapes(state)

    def _with_declared_shapes(self, types: Sequence[TensorType]) -> list[TensorType]:
        stated = self._ctx.attribute("output_shapes", ())
        return [*map(filled, types, stated)] if len(stated) == len(types) else [*types]

    def _run(
        self,
        slot: str,
        arguments: Sequence[TensorType],
        reach: Reach = Reach.ALWAYS,
        member: int = 0,
        results: int | None = None,
    ) -> list[TensorType]:
        names = [name for each, name in function_names(self._ctx.operation) if each == slot]
        function = self._library.find(names[member]) if member < len(names) else None
        if function is None:
            raise UndecidedError
        if self._ctx.name in WHILES:
            repeats(function, None)
        attributes = {attribute.name: attribute for attribute in names[member].attributes}
        return self._enter(function, Part("attribute", slot), attributes, arguments, reach, results)

    def _enter(
        self,
        function: Function,
        where: Part,
        attributes: Mapping[str, Attribute],
        arguments: Sequence[TensorType],
        reach: Reach = Reach.ALWAYS,
        results: int | None = None,
    ) -> list[TensorType]:
        signature = function.signature
        if function.damaged or any(argument.variadic for argument in (*signature.inputs, *signature.outputs)):
            raise UndecidedError
        if not any(node.broken for node in function.inputs):
            self._check_signature(function, where, arguments, results)
        defaults = {name: default for name, default in function.parameters.items() if default is not None}
        outputs = self._ctx.run(function, arguments, {**defaults, **attributes}, reach).outputs
        types, returned = dict(zip(function.outputs, outputs, strict=True)), function.returned()
        return [types[returned[each.name]] if each.name in returned else UNKNOWN for each in signature.outputs]

    def _check_signature(
        self, function: Function, where: Part, arguments: Sequence[TensorType], results: int | None
    ) -> None:
        signature, name, ports = function.signature, quoted(function.name), self._ctx.signature.outputs or ()
        if len(arguments) != len(signature.inputs):
            message = f"{name} takes {counted(len(signature.inputs), 'argument')}, but is given {len(arguments)}."
            raise ShapeError(message, codes.BAD_ARITY, where)
        needed = len(ports) if results is None else results
        if len(signature.outputs) != needed:
            message = f"{name} has {counted(len(signature.outputs), 'result')}, but this node needs {needed}."
            raise ShapeError(message, codes.BAD_ARITY, where)
        first = _OWN_INPUTS.get(self._ctx.operation.name, 0)
        for index, (type_, argument) in enumerate(zip(arguments, signature.inputs, strict=True), first):
            if type_.dtype and argument.dtype and type_.dtype != argument.dtype:
                wanted = f"the argument {quoted(argument.name)} of {name} is {argument.dtype}"
                message = f"{operand(index)} is {type_.dtype}, but {wanted}."
                raise ShapeError(message, codes.TYPE_MISMATCH, Part("input", index))
        for port, result in zip(ports if results is None else (), signature.outputs, strict=False):
            if port.dtype and result.dtype and port.dtype != result.dtype:
                message = (
                    f"The result {quoted(result.name)} of {name} is {result.dtype}, but this node needs {port.dtype}."
                )
                raise ShapeError(message, codes.TYPE_MISMATCH, where)
