"""Making an axis dynamic that is no batch, such as a length or a height.

Nodes may combine elements along such an axis, so there is no result to hold the new one against. The graph is inferred
again with a symbol for the axis, node by node. A constant is mended only where one reading of it makes sense.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from onnx import NodeProto

from opgraph.analysis.trials import definition_of, operand_types, try_rule
from opgraph.formats.onnx.operators.reading import attribute_or_input, numbers
from opgraph.formats.onnx.rewrite.constants import Constants, NotConstantError
from opgraph.formats.onnx.rewrite.declarations import declarations_in, declared_axes, set_size
from opgraph.formats.onnx.rewrite.draft import Draft, NodeWriter, refusal_at
from opgraph.formats.onnx.rewrite.regrouping import Factors
from opgraph.formats.onnx.rewrite.sizes import CannotMendError, SizeWriter, input_axes, is_right_target
from opgraph.formats.onnx.rewrite.wiring import bodies_of, names_read
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.graph.dimensions import Dim, Expr, negate, substitute, symbol, symbols_of
from opgraph.graph.model import Node
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import resized
from opgraph.shapes.errors import ShapeError, UndecidedError, known
from opgraph.shapes.tensors import dims_of, scalar_of
from opgraph.text.names import quoted
from opgraph.text.wording import listed

_BROADCASTING = ("Add", "And", "Div", "Equal", "Greater", "Less", "Max", "Min", "Mul", "Or", "Pow", "Sub", "Where")
_ENDLESS = 2**31 - 1
_MAY_BE_BAKED = "{} may have been computed from the old size, or may be meant as it is"


def free_extents(draft: Draft, axes: Mapping[str, Mapping[str, int]], sizes: Mapping[str, int]) -> list[str]:
    """Gives the operator of each node that was changed. `axes` has each axis's position in each input that has it."""
    stretcher = _Stretcher(draft, axes, {symbol(name): size for name, size in sizes.items()})
    mended = []
    for original, node in zip(draft.model.graph.node, stretcher.analysis.model.main.nodes, strict=True):
        message = copy_of(original)
        try:
            stretcher.follow(message, node)
        except (CannotMendError, ShapeError, UndecidedError) as error:
            reason = str(error) if isinstance(error, CannotMendError) else "one of its shapes is not known"
            opening = f"Cannot follow {listed([*map(quoted, axes)], 'and')} through"
            raise refusal_at(original, opening, reason) from None
        stretcher.writer.nodes.append(message)
        if message != original:
            mended.append(original.op_type)
    stretcher.writer.finish()
    for declaration in declarations_in(draft.model.graph):
        if (type_ := stretcher.types.get(declaration.name)) is not None:
            for position, axis in enumerate(declared_axes(declaration)):
                size = type_.shape[position] if type_.rank == len(declared_axes(declaration)) and type_.shape else None
                if size is None or stretcher.is_stretched(size):
                    set_size(axis, size)
    return mended


class _Stretcher:
    def __init__(self, draft: Draft, axes: Mapping[str, Mapping[str, int]], sizes: Mapping[Expr, int]) -> None:
        graph = draft.model.graph
        self.analysis = draft.analyse()
        self.writer = NodeWriter(draft, graph)
        self.types: dict[str, TensorType] = {}
        """These are the new types of the values that depend on the axes."""
        self._old_sizes = sizes
        self._constants = Constants(draft, graph)
        self._factors = Factors(sizes)
        self._seen: dict[Expr, None] = {}
        """These are the sizes that have come from the axes so far."""
        self._sums: dict[str, list[Dim]] = {}
        """For each sum along the axes, this has the old sizes that it was taken over."""
        sources = input_axes(self.analysis)
        for name, inputs in axes.items():
            sources[symbol(name)] = next(iter(inputs.items()))
            for each, position in inputs.items():
                old = self.types.get(each) or self.analysis.type_of(known(self.analysis.find_value(each)))
                self._record(each, resized(old, {position: symbol(name)}))
        self._sizes = SizeWriter(self.writer, sources)
        self._rules: dict[str, Callable[[NodeProto, RuleContext, Shape], Shape | None]] = {
            **dict.fromkeys(_BROADCASTING, self._broadcast),
            **dict.fromkeys(("AveragePool", "MaxPool", "LpPool"), self._pool),
            **dict.fromkeys(("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"), self._indexed),
            "Expand": self._expand,
            "Reshape": self._reshape,
            "Resize": self._resize,
            "Slice": self._slice,
        }
        """Each gets the result's old shape, and gives the new one if the operator's own rule cannot tell it."""

    def is_stretched(self, size: Dim) -> bool:
        return not symbols_of(size).isdisjoint(self._old_sizes)

    def _record(self, name: str, type_: TensorType) -> None:
        self.types[name] = type_
        self._seen |= {size: None for size in type_.shape or () if isinstance(size, Expr) and self.is_stretched(size)}

    def follow(self, message: NodeProto, node: Node) -> None:
        if self.types.keys().isdisjoint(names_read(message)):
            return
        if any(bodies_of(message)):
            raise CannotMendError("an axis is not followed into branches and loops")
        frame = self.analysis.main_frame
        if not frame.result(node).has_rule:
            raise CannotMendError("opgraph has no rule for this operator")
        self.writer.serve(message)
        ctx, _ = definition_of(self.analysis, node, frame)
        pairs = zip(message.input, operand_types(frame, node), strict=True)
        ctx.inputs = tuple(self.types.get(name, old) for name, old in pairs)
        rule = self._rules.get(str(node.operation))
        if rule and (shape := rule(message, ctx, known(frame.result(node).type(0).shape))) is not None:
            self._record(message.output[0], TensorType(ctx.input(0).dtype, shape))
            return
        trial = try_rule(self.analysis, node, ctx.inputs)
        for port, name in enumerate(message.output):
            self._record(name, trial.type(port))
        if ctx.name == "ReduceSum":
            summed = [size for size in ctx.input(0).shape or () if size not in (trial.type(0).shape or ())]
            self._sums[message.output[0]] = [self._old(size) for size in summed if self.is_stretched(size)]

    def _old(self, size: Dim) -> Dim:
        return substitute(size, self._old_sizes)

    def _reshape(self, message: NodeProto, ctx: RuleContext, old: Shape) -> Shape | None:
        before, target = ctx.shape(0), dims_of(ctx.input(1))
        if target is not None and any(map(self.is_stretched, target)) and not any(map(self.is_stretched, before)):
            raise CannotMendError("its operand has the old size baked in")
        if not any(map(self.is_stretched, before)):
            return None
        after = self._factors.regrouped(before, old)
        if after is None:
            # The exporter kept the arithmetic, or left the size of the split axis open.
            if target is not None and (
                any(map(self.is_stretched, target)) or self._factors.is_open(before, target, old)
            ):
                return None
            raise CannotMendError("it splits the axis, and either part may be the one that should grow")
        if not is_right_target(target, before, after, not ctx.attribute("allowzero")):
            self._sizes.retarget(message, before, after)
        return after

    def _expand(self, message: NodeProto, ctx: RuleContext, old: Shape) -> Shape | None:
        shape, target = ctx.shape(0), known(dims_of(ctx.input(1)))
        own = (*[1] * (len(old) - len(shape)), *shape)
        wanted = (*[1] * (len(old) - len(target)), *target)
        is_baked = [
            self.is_stretched(size) and isinstance(entry, int) and entry != 1
            for size, entry in zip(own, wanted, strict=True)
        ]
        if not any(is_baked):
            return None
        entries = [1 if baked else entry for baked, entry in zip(is_baked, wanted, strict=True)]
        message.input[1] = self._sizes.vector(entries)
        return tuple(size if entry == 1 else entry for size, entry in zip(own, entries, strict=True))

    def _resize(self, message: NodeProto, ctx: RuleContext, old: Shape) -> Shape | None:
        """Sizes are most often those of an earlier tensor, as in a U-Net."""
        shape = ctx.shape(0)
        axes = [axis % len(shape) for axis in ctx.integers("axes") or range(len(shape))]
        stated = dims_of(ctx.input(3)) if ctx.has_input(3) else None
        sizes = dict(zip(axes, stated, strict=True)) if stated else {}
        baked = [axis for axis, size in sizes.items() if isinstance(size, int) and self.is_stretched(shape[axis])]
        for axis in baked:
            alike = (each for each in (shape[axis], *self._seen) if symbols_of(each) == symbols_of(shape[axis]))
            sizes[axis] = next((each for each in alike if self._old(each) == old[axis]), None)
            if sizes[axis] is None:
                raise CannotMendError(_MAY_BE_BAKED.format(f"the size {old[axis]}"))
        if not baked:
            return None
        message.input[3] = self._sizes.vector(list(sizes.values()))
        return resized(ctx.input(0), sizes).shape

    def _broadcast(self, message: NodeProto, ctx: RuleContext, old: Shape) -> None:
        """A constant that is the same all along the axis, as a mask of ones is, needs only one position."""
        if (
            ctx.name == "Div"
            and scalar_of(ctx.input(1)) in self._sums.get(message.input[0], ())
            and message.input[1] not in self.types
        ):
            raise CannotMendError(_MAY_BE_BAKED.format("its divisor"))
        operands = ctx.operands
        stretched = {
            -1 - axis
            for each in operands
            for axis, size in enumerate(reversed(known(each.shape)))
            if self.is_stretched(size)
        }
        for index, name in enumerate(message.input):
            shape = ctx.shape(index)
            baked = [
                axis
                for axis in stretched
                if -axis <= len(shape) and shape[axis] != 1 and not self.is_stretched(shape[axis])
            ]
            if baked:
                message.input[index] = self._collapsed(name, baked)
                operands[index] = TensorType(
                    operands[index].dtype, resized(operands[index], {axis + len(shape): 1 for axis in baked}).shape
                )
        ctx.inputs = tuple(operands)

    def _collapsed(self, name: str, axes: list[int]) -> str:
        try:
            array = self._constants.value(name)
        except NotConstantError:
            raise CannotMendError(f"{quoted(name)} has the old size, which does not come from the inputs") from None
        first = array
        for axis in axes:
            first = first.take([0], axis)
        if not np.array_equal(array, np.broadcast_to(first, array.shape)):
            raise CannotMendError(f"{quoted(name)} has a value for each old position, and none for further ones")
        return self.writer.constant(first, f"{name}_of_one_position", array.dtype)

    def _slice(self, message: NodeProto, ctx: RuleContext, old: Shape) -> None:
        """A bound that counts from the end, or that is about the first element, means the same at every size."""
        shape = ctx.shape(0)
        starts, ends = known(attribute_or_input(ctx, "starts", 1)), known(attribute_or_input(ctx, "ends", 2))
        for axis, *bounds in zip(
            numbers(attribute_or_input(ctx, "axes", 3)) or range(len(starts)), starts, ends, strict=True
        ):
            for bound in bounds if self.is_stretched(shape[axis]) else ():
                is_inner = isinstance(bound, int) and 1 < bound < _ENDLESS
                if is_inner or negate(bound) == self._old(shape[axis]):
                    raise CannotMendError(_MAY_BE_BAKED.format(f"the bound {bound}"))

    def _indexed(self, message: NodeProto, ctx: RuleContext, old: Shape) -> None:
        shape, indices = ctx.shape(0), ctx.input(1)
        if ctx.name.endswith("ND"):
            indexed = shape[: ctx.integer("batch_dims", 0) + known(numbers(ctx.shape(1)[-1:]))[0]]
        else:
            indexed = (shape[ctx.integer("axis", 0)],)
        is_an_end = isinstance(position := scalar_of(indices), int) and position <= 0
        if any(map(self.is_stretched, indexed)) and message.input[1] not in self.types and not is_an_end:
            raise CannotMendError(_MAY_BE_BAKED.format(f"the indices {quoted(message.input[1])}"))

    def _pool(self, message: NodeProto, ctx: RuleContext, old: Shape) -> None:
        """Exporters write an adaptive pool as one whose window follows from the old size."""
        for size, window in zip(ctx.shape(0)[2:], ctx.integers("kernel_shape") or (), strict=False):
            if self.is_stretched(size) and window == self._old(size) != 1:
                raise CannotMendError(_MAY_BE_BAKED.format(f"its window of {window}"))
