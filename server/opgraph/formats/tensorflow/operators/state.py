"""Variables, as references and as resources; optimisers, tables and parsed examples."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, operand
from opgraph.formats.tensorflow.dtypes import content_of, handle
from opgraph.formats.tensorflow.operators.indexing import gathered
from opgraph.formats.tensorflow.operators.site import Rules, Site, known
from opgraph.graph.dimensions import differ
from opgraph.graph.types import TensorType, show_shape
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.creation import shape_of
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.indexing import gather_nd
from opgraph.shapes.tensors import like

rule = Rules()

_OPTIMISERS = (
    "ProximalGradientDescent", "Momentum", "Adagrad", "AdagradV2", "AdagradDA", "Adadelta", "ProximalAdagrad",
    "Ftrl", "FtrlV2", "RMSProp", "CenteredRMSProp",
)  # fmt: skip
_DENSE_OPTIMISERS = ("GradientDescent", "Adam", "AdaMax", "AddSign", "PowerSign")


@rule("VarHandleOp")
def variable_handle(site: Site) -> TensorType:
    return handle(TensorType(site.attribute("dtype") or None, site.attribute("shape").shape))


def _variable(site: Site) -> TensorType:
    """What the handle in input 0 stands for."""
    held, wanted = content_of(site[0]), site.option("dtype")
    if held.dtype and wanted and held.dtype != wanted:
        message = f"The variable {operand(0)} holds {held.dtype}, but the attribute 'dtype' says {wanted}."
        raise ShapeError(message, codes.TYPE_MISMATCH, Part("attribute", "dtype"))
    return held if held.shape is not None else site.as_declared()


def _updated(variable: TensorType, site: Site, index: int) -> TensorType:
    """A variable that takes input `index` whole."""
    update = site[index]
    ours, theirs = variable.shape, update.shape
    if ours is not None and theirs is not None and (len(ours) != len(theirs) or any(map(differ, ours, theirs))):
        target = f"the variable {operand(0)}, which has shape {show_shape(ours)}"
        raise mismatch(f"{described(index, update)} does not fit {target}.", index)
    return filled(like(variable), like(update))


@rule("ReadVariableOp")
def read(site: Site) -> TensorType:
    return _variable(site)


@rule("VariableShape")
def variable_shape(site: Site) -> TensorType:
    return shape_of(content_of(site[0]), known(site.dtype))


@rule("ResourceGather")
def gather_from_variable(site: Site) -> TensorType:
    return gathered(site, _variable(site), 0, site.attribute("batch_dims"))


@rule("ResourceGatherNd")
def gather_nd_from_variable(site: Site) -> TensorType:
    return gather_nd(_variable(site), site[1])


@rule("AssignVariableOp AssignAddVariableOp AssignSubVariableOp")
def assign_resource(site: Site) -> list[TensorType]:
    _updated(_variable(site), site, 1)
    return []


@rule("Assign AssignAdd AssignSub")
def assign(site: Site) -> TensorType:
    return _updated(site[0], site, 1) if site.option("validate_shape", True) else like(site[1])


@rule(" ".join(f"Apply{name} ResourceApply{name}" for name in (*_OPTIMISERS, *_DENSE_OPTIMISERS)))
def optimiser_step(site: Site) -> TensorType:
    variable = content_of(site[0]) if site.name.startswith("Resource") else site[0]
    return _updated(variable, site, site.place("delta" if "GradientDescent" in site.name else "grad"))


@rule(" ".join(f"SparseApply{name}" for name in _OPTIMISERS))
@rule("""ScatterUpdate ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMin ScatterMax ScatterNdUpdate ScatterNdAdd
    ScatterNdSub StridedSliceAssign DestroyTemporaryVariable""")
def partial_update(site: Site) -> TensorType:
    return like(site[0])


@rule("LookupTableFind LookupTableFindV2")
def look_up(site: Site) -> TensorType:
    """With a default that is no scalar, the table's values or its keys may be vectors."""
    return like(site[1]) if site[2].rank == 0 and site.name.endswith("V2") else site.as_declared()
