"""The operators of classical machine learning that prepare features and label results."""

from __future__ import annotations

from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import CLASSICAL, define
from opgraph.formats.onnx.operators.classical_reading import (
    given_length,
    labels_of,
    length_of,
    list_of,
    missing,
    one_given,
    require_dtype,
    samples_of,
    wrong_length,
)
from opgraph.graph.dimensions import Dim, differ, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.table import one_of
from opgraph.shapes.axes import described, mismatch, more_specific, require_rank
from opgraph.shapes.errors import bad_attribute
from opgraph.shapes.requirements import AtLeast, Equal, require
from opgraph.shapes.tensors import like
from opgraph.text.names import counted, quoted

_LIST_DTYPES = {"strings": "string", "int64s": "int64", "floats": "float32"}
_MAP_CASTS = {"TO_FLOAT": "float32", "TO_STRING": "string", "TO_INT64": "int64"}


def _dtype_of(ctx: RuleContext, name: str) -> str | None:
    """Gives the element type of a tensor attribute, or of a list whose name ends in its kind."""
    value = ctx.attribute(name)
    return value.dtype if isinstance(value, TensorType) else _LIST_DTYPES[name.rpartition("_")[2]]


def _require_same_length(ctx: RuleContext, first: str, second: str) -> None:
    if length_of(ctx, first) != length_of(ctx, second):
        raise wrong_length(ctx, second, length_of(ctx, first), f"to go with {quoted(first)}")


def _require_one_per_feature(ctx: RuleContext, name: str) -> None:
    """Checks a list that has a value for each feature, or one for all. Features are on axis 1 at any rank."""
    tensor, length = ctx.input(0), length_of(ctx, name)
    if tensor.shape and length != 1:
        features = tensor.shape[:2][-1]
        if not require(Equal(features, length)):
            fault = f"has {show_dim(features)} features, but {quoted(name)} has {counted(length, 'value')}"
            raise mismatch(f"{described(0, tensor)} {fault}.", 0)


@define("Scaler", domain=CLASSICAL)
def _scaler(ctx: RuleContext) -> TensorType:
    given_length(ctx, "scale")
    _require_same_length(ctx, "scale", "offset")
    require_rank(ctx.input(0), 1)
    _require_one_per_feature(ctx, "scale")
    return like(ctx.input(0), "float32")


@define("Imputer", domain=CLASSICAL)
def _imputer(ctx: RuleContext) -> TensorType:
    tensor, name = ctx.input(0), one_given(ctx, "imputed_value_floats", "imputed_value_int64s")
    if tensor.dtype and tensor.dtype.startswith("float") != name.endswith("floats"):
        require_dtype(ctx, _dtype_of(ctx, name), name)
    require_rank(tensor, 1)
    # onnxruntime then puts the first value in every feature.
    with ctx.tolerated():
        _require_one_per_feature(ctx, name)
    return like(tensor)


@define("Normalizer", domain=CLASSICAL, choices={"norm": one_of("MAX L1 L2")})
def _normalizer(ctx: RuleContext) -> TensorType:
    samples_of(ctx)
    return like(ctx.input(0), "float32")


@define("ArrayFeatureExtractor", domain=CLASSICAL)
def _array_feature_extractor(ctx: RuleContext) -> TensorType:
    tensor, indices = ctx.input(0), ctx.input(1)
    require_rank(tensor, 1)
    count = None if indices.shape is None else multiply(*indices.shape)
    if not require(AtLeast(count, 1)):
        raise mismatch(f"{described(1, indices)} selects no feature.", 1)
    features = tensor.shape[-1] if tensor.shape else None
    for index in indices.values or ():
        if isinstance(index, int) and not require(AtLeast(index, 0), AtLeast(features, index + 1)):
            raise mismatch(f"{operand(1)} selects feature {index}, which {described(0, tensor)} does not have.", 1)
    # From a vector, runtimes give one row. onnx infers a vector, and files declare what it infers.
    if tensor.shape is None or len(tensor.shape) == 1:
        return TensorType(tensor.dtype)
    return TensorType(tensor.dtype, (*tensor.shape[:-1], count))


@define("FeatureVectorizer", domain=CLASSICAL)
def _feature_vectorizer(ctx: RuleContext) -> TensorType:
    widths = list_of(ctx, "inputdimensions")
    if len(widths) != len(ctx.inputs):
        raise wrong_length(ctx, "inputdimensions", len(ctx.inputs), f"for {counted(len(ctx.inputs), 'input')}")
    if min(widths) < 0:
        raise bad_attribute("inputdimensions", f"has the negative width {min(widths)}")
    rows: Dim = None
    for at, (tensor, width) in enumerate(zip(ctx.operands, widths, strict=True)):
        require_rank(tensor, 1, at)
        if tensor.shape is None:
            continue
        samples, *features = tensor.shape if len(tensor.shape) > 1 else (1, *tensor.shape)
        if not require(Equal(samples, rows)):
            raise mismatch(f"{described(at, tensor)} must have {show_dim(rows)} samples, like the other inputs.", at)
        rows = more_specific(rows, samples)
        if differ(multiply(*features), width):
            fault = f"is cut or padded to {counted(width, 'feature')}, as 'inputdimensions' says"
            ctx.tolerate(mismatch(f"{described(at, tensor)} {fault}.", at))
    return TensorType("float32", (rows, sum(widths)))


@define("OneHotEncoder", domain=CLASSICAL)
def _one_hot_encoder(ctx: RuleContext) -> TensorType:
    tensor, name = ctx.input(0), one_given(ctx, "cats_int64s", "cats_strings")
    if tensor.dtype and (tensor.dtype == "string") != (name == "cats_strings"):
        # No category is ever found, which is a failure only if it may not give zeros.
        with ctx.tolerated(bool(ctx.attribute("zeros", 1))):
            require_dtype(ctx, _dtype_of(ctx, name), name)
    return TensorType("float32", None if tensor.shape is None else (*tensor.shape, length_of(ctx, name)))


def _swap_strings_and_integers(tensor: TensorType) -> TensorType:
    return TensorType({"string": "int64", "int64": "string"}.get(tensor.dtype or ""), tensor.shape)


@define("CategoryMapper", domain=CLASSICAL)
def _category_mapper(ctx: RuleContext) -> TensorType:
    given_length(ctx, "cats_strings")
    _require_same_length(ctx, "cats_strings", "cats_int64s")
    return _swap_strings_and_integers(ctx.input(0))


@define("LabelEncoder", domain=CLASSICAL, until=2)
def _label_indexer(ctx: RuleContext) -> TensorType:
    given_length(ctx, "classes_strings")
    return _swap_strings_and_integers(ctx.input(0))


@define("LabelEncoder", domain=CLASSICAL)
def _label_encoder(ctx: RuleContext) -> TensorType:
    kinds = [*_LIST_DTYPES, "tensor"] if ctx.version >= 4 else [*_LIST_DTYPES]
    keys = one_given(ctx, *(f"keys_{kind}" for kind in kinds))
    values = one_given(ctx, *(f"values_{kind}" for kind in kinds))
    require_dtype(ctx, _dtype_of(ctx, keys), keys)
    _require_same_length(ctx, keys, values)
    dtype = _dtype_of(ctx, values)
    if (default := ctx.attribute("default_tensor")) is not None:
        if default.dtype and dtype and default.dtype != dtype:
            raise bad_attribute("default_tensor", f"is {default.dtype}, but {quoted(values)} is {dtype}")
        if not require(Equal(default.rank, 1), Equal(length_of(ctx, "default_tensor"), 1)):
            raise bad_attribute("default_tensor", "must have shape [1]")
    return TensorType(dtype, ctx.input(0).shape)


@define("DictVectorizer", domain=CLASSICAL)
def _dict_vectorizer(ctx: RuleContext) -> TensorType:
    mapping = ctx.input(0)
    if not mapping.container:
        return TensorType(mapping.dtype, (1, None))
    key = mapping.container[0].removeprefix("map:")
    if not (width := length_of(ctx, f"{key}_vocabulary")):
        raise missing(ctx, f"{key}_vocabulary", reason=f"for the keys of {operand(0)}")
    return TensorType(mapping.dtype, (1, width))


@define(
    "CastMap",
    domain=CLASSICAL,
    choices={"cast_to": one_of(" ".join(_MAP_CASTS)), "map_form": one_of("DENSE SPARSE")},
)
def _cast_map(ctx: RuleContext) -> TensorType:
    width = ctx.positive("max_map", 1) if ctx.attribute("map_form") == "SPARSE" else None
    return TensorType(_MAP_CASTS.get(ctx.attribute("cast_to", "TO_FLOAT")), (1, width))


@define("ZipMap", domain=CLASSICAL)
def _zip_map(ctx: RuleContext) -> TensorType:
    one_given(ctx, "classlabels_int64s", "classlabels_strings")
    labels, (samples, scores) = labels_of(ctx, "classlabels_int64s"), samples_of(ctx)
    if not require(Equal(scores, labels.classes)):
        fault = f"but {quoted(labels.attribute)} has {counted(labels.classes, 'label')}"
        raise mismatch(f"{described(0, ctx.input(0))} has {show_dim(scores)} on its last axis, {fault}.", 0)
    return TensorType("float32", (), container=("seq", f"map:{labels.dtype}"), length=samples)


define("Binarizer", lambda ctx: like(ctx.input(0)), domain=CLASSICAL)
