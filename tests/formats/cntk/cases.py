"""One function each: operator, operands as stored (shapes in Python order), attributes as stored, and the result."""

from tests.formats.cntk.builder import DYNAMIC, FREE, Axis, Int


def window(strides, padded=False, **more):
    return {"strides": strides, "autoPadding": padded, "lowerPad": (0,), "upperPad": (0,)} | more


def convolution(strides, padded, transpose=False, **more):
    fixed = {"sharing": [True], "transpose": transpose, "maxTempMemSizeInSamples": 0}
    return window(strides, [padded, padded, False], **fixed, **more)


def pooling(shape, strides, padded=False, **more):
    return window(strides, [padded], poolingType=0, poolingWindowShape=shape, **more)


def times(rank):
    return {"outputRank": rank, "inferInputRankToMap": Int(-1)}


def cut(axis, begin, end, step=1):
    return {"axis": Axis(axis), "beginIndex": Int(begin), "endIndex": Int(end), "sliceStrides": Int(step)}


def reduction(axis, keep):
    return {"axis": axis, "reductionOpName": "Sum", "reductionKeepDimensions": keep}


PADDING = {"paddingHead": [1, 0], "paddingFoot": [2, 1], "paddingMode": 0, "paddingConstantValue": 0.0}

FITTING = [
    ("Plus", [(2, 1, 4), (3, 1)], {}, "[b*](2, 3, 4)"),
    ("Plus", [(FREE, FREE), (3, 1)], {}, "[b*](3, ?)"),
    ("Times", [(3, 4, 5), (2, 3)], times(2), "[b*](2, 4, 5)"),
    ("Times", [(3, 4, 5), (2, 3, 4)], times(1), "[b*](2, 5)"),
    ("TransposeTimes", [(5, 3), (2, 3)], {"outputRank": 1}, "[b*](2, 5)"),
    ("TransposeTimes", [(3,), (3,)], {"outputRank": 1}, "[b*](1,)"),
    ("Convolution", [(8, 3, 5, 3), (3, 12, 9)], convolution((1, 2, 3), False), "[b*](8, 4, 7)"),
    ("Convolution", [(8, 3, 3, 3), (3, 11, FREE)], convolution((2, 2, 3), True), "[b*](8, 6, ?)"),
    ("Convolution", [(6, 2, 3, 3), (4, 9, 9)], convolution((1, 1, 4), False, groups=2), "[b*](6, 7, 7)"),
    ("Convolution", [(2, 1, 3, 3), (1, 9, 9)], convolution((1,), False, dilation=(2, 2, 1)), "[b*](2, 5, 5)"),
    ("Convolution", [(4, 2, 3, 3), (4, 5, 6)], convolution((2, 2, 2), False, True), "[b*](2, 11, 13)"),
    (
        "Convolution",
        [(4, 2, 3, 3), (4, 5, 6)],
        convolution((2,), True, True, outputShape=(12, 10, 2)),
        "[b*](2, 10, 12)",
    ),
    ("Pooling", [(3, 8, 7)], pooling((3, 3), (2,)), "[b*](3, 3, 3)"),
    ("Pooling", [(3, 8, 7)], pooling((3, 3), (2,), ceilOutDim=True), "[b*](3, 4, 3)"),
    ("Pooling", [(3, 8, 7)], pooling((3, 3), (2,), True, ceilOutDim=True), "[b*](3, 5, 4)"),
    ("Pooling", [(3, 8, 7)], pooling((-2,), (1,)), "[b*](3, 1, 1)"),
    ("ROIPooling", [(3, 8, 8), (5, 4)], {"roiOutputShape": (3, 2)}, "[b*](5, 3, 2, 3)"),
    ("Crop", [(3, 8, 8), (1, 4, 5)], {"offset": [0, 0]}, "[b*](3, 4, 5)"),
    ("Reshape", [(2, 3, 4)], {"newShape": (-1,), "beginAxis": Axis(0), "endAxis": Axis(2)}, "[b*](2, 12)"),
    ("Reshape", [(2, 3)], {"newShape": (2, 3)}, "[b*](3, 2)"),
    ("TransposeAxes", [(2, 3, 4)], {"axisVec": [Axis(2), Axis(0), Axis(1)]}, "[b*](3, 4, 2)"),
    ("TransposeAxes", [(3,)], {"axis1": Axis(0), "axis2": Axis(1)}, "[b*](3, 1)"),
    ("Slice", [(2, 9)], cut(0, -5, 0, 2), "[b*](2, 3)"),
    ("Splice", [(2, 3), (1, 4)], {"axis": Axis(0)}, "[b*](2, 7)"),
    ("Splice", [(3,), (3,)], {"axis": Axis(1)}, "[b*](2, 3)"),
    ("ReduceElements", [(2, 3)], reduction(Axis(1), True), "[b*](1, 3)"),
    ("ReduceElements", [(2, 3)], reduction(Axis(DYNAMIC - 1), False), "[b*]()"),
    ("ReduceElements", [(2, 3)], reduction(Axis(DYNAMIC - 4), True), "(1, 1)"),
    ("ReduceElements", [(2, 3)], reduction(Axis(DYNAMIC, "defaultBatchAxis"), True), "(2, 3)"),
    ("Squeeze", [(1, FREE, 1, 2)], {}, "[b*](?, 2)"),
    ("Pad", [(2, 3)], PADDING, "[b*](3, 6)"),
    ("OneHotOp", [(2, 3)], {"numClass": 7, "oneHotOutputSparse": False, "onehotAxis": Axis(1)}, "[b*](2, 7, 3)"),
    ("Gather", [(2,), (9, 4)], {}, "[b*](2, 4)"),
    ("TopK", [(2, 9)], {"axis": Axis(0), "numItems": 3}, "[b*](2, 3)"),
    ("RandomSample", [(9,)], {"numSamples": 3, "allowDuplicates": True}, "[b*](3, 9)"),
    ("SquaredError", [(3,), (3,)], {}, "()"),
]

MISMATCHED = [
    ("Plus", [(2, 3), (2,)], {}, "Cannot broadcast 'a' [2, 3] with 'b' [2]"),
    ("Times", [(4, 5), (2, 3)], times(1), "Cannot multiply 'b' [2, 3] by 'a' [4, 5]: the first must end in [4]."),
    ("Times", [(4, 5), (4,)], {}, "Times needs a whole number as 'outputRank'."),
    ("Convolution", [(8, 3, 3, 3), (1, 9, 9)], convolution((1,), True), "reads 3 channels"),
    ("Pooling", [(3, 2, 7)], pooling((3, 3), (1,), True), "A window of 3 does not fit on axis 1"),
    ("Reshape", [(2, 3)], {"newShape": (4,)}, "6 elements cannot become 4"),
    ("Slice", [(4,)], cut(0, 2, 6), "The slice 2:6 does not fit on axis 0"),
    ("Splice", [(2, 3), (4, 3)], {"axis": Axis(0)}, "Cannot splice 'a' [2, 3] and 'b' [4, 3] along axis 1"),
    ("PastValue", [(3,), (3,)], {"offset": 1}, "'a' has no sequence axis"),
]


def build(model, operator, shapes, attributes):
    inputs = [model.input(name, shape) for name, shape in zip("ab", shapes, strict=False)]
    return model.apply(operator, *inputs, name="y", **attributes)
