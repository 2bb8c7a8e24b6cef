"""Variables, as references and as resources; optimisers, tables and parsed examples."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, operand
from opgraph.formats.tensorflow.dtypes import content_of, handle
from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.indexing import gathered
from opgraph.formats.tensorflow.operators.reading import input_named
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.creation import shape_of
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError, known
from opgraph.shapes.indexing import gather_nd
from opgraph.shapes.requirements import SameShape, require
from opgraph.shapes.tensors import like

_OPTIMISERS = (
    "ProximalGradientDescent", "Momentum", "Adagrad", "AdagradV2", "AdagradDA", "Adadelta", "ProximalAdagrad",
    "Ftrl", "FtrlV2", "RMSProp", "CenteredRMSProp",
)  # fmt: skip
_DENSE_OPTIMISERS = ("GradientDescent", "Adam", "AdaMax", "AddSign", "PowerSign")


@define("VarHandleOp")
def variable_handle(ctx: RuleContext) -> TensorType:
    return handle(TensorType(ctx.attribute("dtype") or None, ctx.attribute("shape").shape))


@define("ReadVariableOp")
def _variable(ctx: RuleContext) -> TensorType:
    """Gives the type of the variable whose handle is input 0."""
    held, wanted = content_of(ctx.input(0)), ctx.attribute("dtype")
    if held.dtype and wanted and held.dtype != wanted:
        message = f"The variable {operand(0)} holds {held.dtype}, but the attribute 'dtype' says {wanted}."
        raise ShapeError(message, codes.TYPE_MISMATCH, Part("attribute", "dtype"))
    return held if held.shape is not None else ctx.as_declared()


def _updated(variable: TensorType, ctx: RuleContext, index: int) -> TensorType:
    """Gives the type of a variable after all of it is updated from input `index`."""
    update = ctx.input(index)
    ours, theirs = variable.shape, update.shape
    if ours is not None and theirs is not None and not require(SameShape(ours, theirs)):
        target = f"the variable {operand(0)}, which has shape {show_shape(ours)}"
        raise mismatch(f"{described(index, update)} does not fit {target}.", index)
    return filled(like(variable), like(update))


@define("VariableShape")
def variable_shape(ctx: RuleContext) -> TensorType:
    return shape_of(content_of(ctx.input(0)), known(ctx.result_dtype))


@define("ResourceGather")
def gather_from_variable(ctx: RuleContext) -> TensorType:
    return gathered(ctx, _variable(ctx), 0, ctx.attribute("batch_dims"))


@define("ResourceGatherNd")
def gather_nd_from_variable(ctx: RuleContext) -> TensorType:
    return gather_nd(_variable(ctx), ctx.input(1))


@define("AssignVariableOp AssignAddVariableOp AssignSubVariableOp")
def assign_resource(ctx: RuleContext) -> list[TensorType]:
    _updated(_variable(ctx), ctx, 1)
    return []


@define("Assign AssignAdd AssignSub")
def assign(ctx: RuleContext) -> TensorType:
    return _updated(ctx.input(0), ctx, 1) if ctx.attribute("validate_shape", True) else like(ctx.input(1))


@define(" ".join(f"Apply{name} ResourceApply{name}" for name in (*_OPTIMISERS, *_DENSE_OPTIMISERS)))
def optimiser_step(ctx: RuleContext) -> TensorType:
    variable = content_of(ctx.input(0)) if ctx.name.startswith("Resource") else ctx.input(0)
    return _updated(variable, ctx, input_named(ctx, "delta" if "GradientDescent" in ctx.name else "grad"))


@define(" ".join(f"SparseApply{name}" for name in _OPTIMISERS))
@define("""ScatterUpdate ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMin ScatterMax ScatterNdUpdate ScatterNdAdd
    ScatterNdSub StridedSliceAssign DestroyTemporaryVariable""")
def partial_update(ctx: RuleContext) -> TensorType:
    return like(ctx.input(0))


@define("LookupTableFind LookupTableFindV2")
def look_up(ctx: RuleContext) -> TensorType:
    """With a default that is no scalar, the table's values or its keys may be vectors."""
    return like(ctx.input(1)) if ctx.input(2).rank == 0 and ctx.name.endswith("V2") else ctx.as_declared()
