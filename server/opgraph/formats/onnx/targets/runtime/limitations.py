"""Valid nodes that have a kernel, and that the kernel refuses when it is made or first run.

Each limitation has a name. The table says which releases have it and when it shows, from an example that its script
tries on each release. A warning of the operator's own rule is a limitation too, if the table has its name.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import inf, prod
from typing import NamedTuple, TypeAlias

from opgraph.diagnostics.problems import OPERATOR, Part, Problem, operand
from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.errors import UndecidedError
from opgraph.text.names import quoted


class Limitation(NamedTuple):
    what: str
    """It follows the runtime's name."""
    way_out: str
    where: Part = OPERATOR


Found: TypeAlias = Iterator[tuple[str, Limitation]]
_Finder: TypeAlias = Callable[[RuleContext, int], Found]
_FINDERS: dict[str, list[_Finder]] = defaultdict(list)

_GATES = {"LSTM": 3, "GRU": 2, "RNN": 1}
_ACTIVATIONS = (
    *("Affine", "Elu", "HardSigmoid", "LeakyRelu", "Relu", "ScaledTanh"),
    *("Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"),
)
_FLOATS = ("float16", "bfloat16", "float32", "float64")


def is_negative_pad(ctx: RuleContext, fault: Problem) -> bool:
    """Releases differ on this fault, and agree on the other faults of `pads`."""
    is_explicit = ctx.attribute("auto_pad") in (None, "", "NOTSET")
    return fault.where == _at("pads") and is_explicit and min(ctx.integers("pads") or (), default=0) < 0


def name_of_fault(operator: str, ctx: RuleContext, fault: Problem) -> str:
    """Names a rule's warning by its operator and its attribute or input, as in "Conv:pads" and "Clip:1"."""
    if is_negative_pad(ctx, fault):
        return f"{operator}:negative-pads"
    where = fault.where
    return f"{operator}:{where.key}" if isinstance(where, Part) and where.kind in ("attribute", "input") else ""


def limitations_met(operator: str, ctx: RuleContext, opset: int) -> Found:
    """Yields each limitation that a node runs into in some release, with its name."""
    for find in _FINDERS.get(operator, ()):
        try:
            yield from find(ctx, opset)
        except UndecidedError:
            continue


def _of(operators: str) -> Callable[[_Finder], _Finder]:
    def register(find: _Finder) -> _Finder:
        for operator in operators.split():
            _FINDERS[operator].append(find)
        return find

    return register


def _at(name: str) -> Part:
    return Part("attribute", name)


def _numbers(type_: TensorType) -> list[int | float]:
    """Gives a small constant's elements, or nothing unless all are known."""
    numbers = [each for each in type_.values or () if isinstance(each, int | float)]
    return numbers if len(numbers) == len(type_.values or ()) else []


def has_several_elements(type_: TensorType) -> bool:
    return any(isinstance(size, int) and size > 1 for size in type_.shape or ())


@_of("LSTM GRU RNN")
def _recurrent(ctx: RuleContext, opset: int) -> Found:
    name = ctx.name
    if ctx.attribute("layout"):
        way_out = "Transpose the input to put the sequence axis first."
        yield "recurrent-layout", Limitation(f"has {name} only with layout = 0", way_out, _at("layout"))
    if ctx.attribute("hidden_size") is None:
        yield "recurrent-size", Limitation(f"needs the hidden_size of {name}", "Give the last size of its input R.")
    if (activations := ctx.attribute("activations")) and (what := _bad_activations(ctx, activations)):
        yield "recurrent-activations", Limitation(what, "Correct them, or leave them out.", _at("activations"))
    if ctx.input(0).dtype == "float64":
        yield "recurrent-double", Limitation(f"has no float64 {name}", "Cast its operands to float32.")


def _bad_activations(ctx: RuleContext, activations: tuple[str, ...]) -> str:
    count = _GATES[ctx.name] * (2 if ctx.attribute("direction") == "bidirectional" else 1)
    # RNN's default has two activations, whatever its direction.
    if len(activations) != count and (ctx.name, len(activations)) != ("RNN", 2):
        return f"needs {count} activations for this {ctx.name}, not {len(activations)}"
    for activation in activations[:count]:
        ignoring_case = ctx.name != "RNN" and activation.lower() in map(str.lower, _ACTIVATIONS)
        if activation not in _ACTIVATIONS and not ignoring_case:
            return f"has no activation {quoted(activation)} for {ctx.name}"
    return ""


@_of("LRN")
def _local_response(ctx: RuleContext, opset: int) -> Found:
    if ctx.integer("size") % 2 == 0:
        yield "lrn-attributes", Limitation("has LRN only with an odd size", "", _at("size"))
    for name in ("size", "alpha", "beta"):
        if ctx.attribute(name, 1) <= 0:
            yield "lrn-attributes", Limitation(f"needs the {name} of LRN to be above 0", "", _at(name))
    if ctx.input(0).rank not in (None, 4):
        yield "lrn-rank", Limitation("has LRN only for 4 axes", "Reshape its input to [N, C, H, W].")


@_of("MaxPool AveragePool LpPool MaxUnpool GlobalMaxPool GlobalAveragePool GlobalLpPool")
def _pooling(ctx: RuleContext, opset: int) -> Found:
    kernel, pads = ctx.integers("kernel_shape") or (), ctx.integers("pads") or ()
    if any(pad >= size for pad, size in zip(pads, kernel * 2, strict=False)):
        what = f"needs the pads of {ctx.name} to be smaller than its kernel"
        yield "unpool-pads" if ctx.name == "MaxUnpool" else "pool-pads", Limitation(what, "", _at("pads"))
    if ctx.input(0).rank not in (None, 3, 4, 5):
        yield "pool-rank", Limitation(f"has {ctx.name} only for 1 to 3 spatial axes", "Reshape its input.")


@_of("Conv ConvInteger QLinearConv")
def _convolution(ctx: RuleContext, opset: int) -> Found:
    if ctx.attribute("auto_pad") in ("SAME_UPPER", "SAME_LOWER") and set(ctx.integers("dilations") or ()) - {1}:
        what = f"has no dilated {ctx.name} with auto_pad = SAME"
        yield "dilated-same", Limitation(what, "Give its pads as numbers.", _at("auto_pad"))


@_of("Resize Upsample")
def _resize(ctx: RuleContext, opset: int) -> Found:
    mode, antialias = ctx.attribute("mode", "nearest"), ctx.attribute("antialias")
    if antialias and mode == "nearest":
        yield "resize-antialias", Limitation("has no antialiased nearest Resize", "Drop antialias.", _at("antialias"))
    if ctx.attribute("exclude_outside") and mode != "cubic" and not antialias:
        what = "takes exclude_outside only for a cubic or antialiased Resize"
        yield "resize-exclude", Limitation(what, "Drop it.", _at("exclude_outside"))
    if ctx.name == "Upsample" and min(ctx.attribute("scales") or _numbers(ctx.input(1)), default=1) < 1:
        yield "upsample-shrinks", Limitation("has no Upsample with a scale below 1", "Use Resize.")
    if mode not in ("linear", "cubic"):
        return
    by_sizes, resized = _resized_axes(ctx)
    rank = len(ctx.shape(0))
    is_channels_last = rank == 4 and resized <= {1, 2} and 1 in resized
    if mode == "linear":
        fits = rank in (2, 3) or (rank in (4, 5) and not resized & {0, 1}) or is_channels_last
        axes = "up to 3 spatial axes of 2 to 5 axes"
    else:
        fits = rank == 2 or (rank == 4 and not resized & {0, 1}) or is_channels_last
        axes = "2 spatial axes of 2 or 4 axes"
    if not fits:
        limitation = Limitation(f"has {mode} {ctx.name} only for {axes}", "Reshape its input, or use the nearest mode.")
        yield "resize-sizes" if by_sizes else "resize-scales", limitation
    if mode == "cubic" and not antialias and is_channels_last and not by_sizes:
        limitation = Limitation("has no cubic Resize with the channels last", "Transpose its input to [N, C, H, W].")
        yield "resize-cubic-channels-last", limitation
    if mode == "cubic" and not antialias and resized and ctx.input(0).dtype in ("uint8", "int8", "int32"):
        yield "resize-cubic-integers", Limitation("has no cubic Resize of integers", "Cast its input to float32.")


def _resized_axes(ctx: RuleContext) -> tuple[bool, set[int]]:
    """Tells whether the node is given sizes and not scales, and which axes are sure to change."""
    shape = ctx.shape(0)
    axes = [axis % len(shape) for axis in ctx.integers("axes") or range(len(shape))]
    if ctx.has_input(3):
        pairs = zip(axes, ctx.input(3).values or (), strict=False)
        known = [(axis, size) for axis, size in pairs if isinstance(size, int) and isinstance(shape[axis], int)]
        return True, {axis for axis, size in known if size != shape[axis]}
    scales = ctx.attribute("scales") or _numbers(ctx.input(1 if len(ctx.inputs) == 2 else 2))
    return False, {axis for axis, scale in zip(axes, scales, strict=False) if scale != 1}


@_of("GridSample")
def _grid_sample(ctx: RuleContext, opset: int) -> Found:
    rank = ctx.input(0).rank
    if rank not in (None, 4, 5) or (rank == 5 and ctx.attribute("mode") == "cubic"):
        what = "has GridSample only for 2 spatial axes, or for 3 if it is not cubic"
        yield "grid-rank", Limitation(what, "Reshape its input, or use the linear mode.")


@_of("Cast CastLike")
def _cast(ctx: RuleContext, opset: int) -> Found:
    if ctx.name == "Cast":
        name, element = "cast-saturate", BY_NUMBER.get(ctx.integer("to"))
        dtype = element.dtype if element else None
    else:
        name, dtype = "cast-like-saturate", ctx.input(1).dtype
    if dtype and not dtype.startswith("float8") and ctx.attribute("saturate") == 0:
        yield name, Limitation("takes saturate = 0 only in a cast to float8", "Drop it.", _at("saturate"))
    if dtype and "e8m0" not in dtype and ctx.name == "Cast" and ctx.attribute("round_mode", "up") != "up":
        what = "takes a round_mode only in a cast to float8_e8m0"
        yield "cast-rounding", Limitation(what, "Drop it.", _at("round_mode"))


@_of("Mod")
def _remainder(ctx: RuleContext, opset: int) -> Found:
    if ctx.input(0).dtype in _FLOATS and not ctx.attribute("fmod") and opset < 28:
        way_out = "Set fmod = 1, which keeps the dividend's sign."
        yield "float-mod", Limitation("has Mod of floats only with fmod = 1", way_out)


@_of("RegexFullMatch")
def _regex(ctx: RuleContext, opset: int) -> Found:
    if ctx.attribute("pattern") is None:
        yield "regex-pattern", Limitation("needs the pattern of RegexFullMatch", "")


@_of("Pad")
def _pad(ctx: RuleContext, opset: int) -> Found:
    if ctx.attribute("mode") != "reflect" or ctx.has_input(3):
        return
    pads = ctx.integers("pads") or _numbers(ctx.input(1))
    if any(isinstance(size, int) and pad >= size > 0 for pad, size in zip(pads, ctx.shape(0) * 2, strict=False)):
        yield "wide-reflection", Limitation("reflects less than the size of an axis", "Pad in several smaller steps.")


@_of("ScatterElements ScatterND")
def _scatter(ctx: RuleContext, opset: int) -> Found:
    dtype, reduction = ctx.input(0).dtype, ctx.attribute("reduction")
    lacking = {"bool": ("max", "min"), "string": ("mul", "max", "min")}
    lacking |= dict.fromkeys(("float16", "bfloat16"), ("add", "mul", "max", "min"))
    if reduction in lacking.get(dtype or "", ()):
        came_later = (ctx.name, dtype) == ("ScatterElements", "float16") and reduction in ("max", "min")
        what = f"has no {dtype} {ctx.name} with the reduction {quoted(reduction)}"
        limitation = Limitation(what, "Cast its data and updates to float32.", _at("reduction"))
        yield "scatter-half-extremes" if came_later else "scatter-reduction", limitation


@_of("MatMulInteger ConvInteger QLinearMatMul QLinearConv")
def _integer_products(ctx: RuleContext, opset: int) -> Found:
    scalars = {"MatMulInteger": (2,), "ConvInteger": (2, 3)}.get(ctx.name, (1, 2, 6, 7))
    for index in scalars:
        if has_several_elements(ctx.input(index)):
            what = f"needs {operand(index)} to be one number for {ctx.name}"
            yield "per-row-quantisation", Limitation(what, "Quantise per tensor.", Part("input", index))
    if ctx.name == "QLinearConv" and len(set(_numbers(ctx.input(5)))) > 1:
        what = "needs one zero point for all the filters of QLinearConv"
        yield "channel-zero-points", Limitation(what, "Quantise the weights symmetrically.", Part("input", 5))


@_of("DequantizeLinear")
def _dequantise(ctx: RuleContext, opset: int) -> Found:
    if ctx.input(0).dtype == "int32" and any(_numbers(ctx.input(2))):
        yield "int32-zero-point", Limitation("needs the zero point of int32 values to be 0", "", Part("input", 2))


@_of("com.microsoft.MatMulNBits")
def _blocked_product(ctx: RuleContext, opset: int) -> Found:
    bits, block = ctx.integer("bits", 4), ctx.integer("block_size")
    if bits != 4:
        limitation = Limitation(f"has no MatMulNBits of {bits} bits", "Quantise to 4 bits.", _at("bits"))
        yield f"{bits}-bits", limitation
    if block > 256:
        what = f"has no MatMulNBits with blocks of {block}"
        yield "large-blocks", Limitation(what, "Use a power of 2 from 16 to 256.", _at("block_size"))


@_of("Attention")
def _attention(ctx: RuleContext, opset: int) -> Found:
    if ctx.attribute("scale", 1) <= 0:
        yield "attention-scale", Limitation("needs a scale above 0 for Attention", "Leave it out.", _at("scale"))


@_of("Loop")
def _loop(ctx: RuleContext, opset: int) -> Found:
    for body in ctx.node.bodies:
        if body.inputs and not body.damaged and body.inputs[0].declared_type.shape is None:
            what = "needs a declared shape for the first input of a Loop's body"
            yield "loop-turn", Limitation(what, "Declare it as an int64 scalar.", _at("body"))


@_of("ReverseSequence")
def _reverse_sequence(ctx: RuleContext, opset: int) -> Found:
    batch, time = ctx.integer("batch_axis", 1), ctx.integer("time_axis", 0)
    if batch == time or max(batch, time) > 1:
        yield "sequence-axes", Limitation("reverses sequences only along axes 0 and 1", "Transpose the input.")


@_of("TfIdfVectorizer")
def _n_grams(ctx: RuleContext, opset: int) -> Found:
    if not ctx.attribute("pool_strings") and not ctx.attribute("pool_int64s"):
        yield "n-grams", Limitation("needs a pool of n-grams for TfIdfVectorizer", "Give pool_strings or pool_int64s.")


@_of("Clip")
def _clip(ctx: RuleContext, opset: int) -> Found:
    if ctx.attribute("min", -inf) > ctx.attribute("max", inf):
        yield "clip-order", Limitation("needs the min of Clip to be at most its max", "", _at("min"))


@_of("MaxRoiPool")
def _region_pool(ctx: RuleContext, opset: int) -> Found:
    if ctx.attribute("spatial_scale", 1) <= 0:
        yield "region-scale", Limitation("needs a spatial_scale above 0 for MaxRoiPool", "", _at("spatial_scale"))


@_of("CenterCropPad")
def _centre_crop(ctx: RuleContext, opset: int) -> Found:
    if ctx.input(1).dtype == "int32":
        yield "int32-crop", Limitation("has no CenterCropPad to an int32 shape", "Cast it to int64.", Part("input", 1))


@_of("DFT")
def _fourier(ctx: RuleContext, opset: int) -> Found:
    if ctx.attribute("inverse") and ctx.attribute("onesided"):
        yield (
            "inverse-onesided",
            Limitation("has no one-sided inverse DFT", "Give it the full spectrum.", _at("onesided")),
        )


@_of("LayerNormalization")
def _layer_normalisation(ctx: RuleContext, opset: int) -> Found:
    normalised = ctx.shape(0)[ctx.integer("axis", -1) :]
    sizes = [size for size in normalised if isinstance(size, int)]
    for index in range(1, len(ctx.inputs)):
        shape = ctx.input(index).shape or (None,)
        given = [size for size in shape if isinstance(size, int)]
        # A larger scale is broadcast over the leading axes by more releases.
        if len(sizes) == len(normalised) and len(given) == len(shape) and prod(given) < prod(sizes):
            what = "does not broadcast the scale and bias of LayerNormalization"
            yield "layer-norm-broadcast", Limitation(what, "Expand them to the normalised axes.", Part("input", index))
