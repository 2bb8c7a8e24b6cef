"""What a runtime does with whole models, and which operators it knows by name. Each answer takes one small model."""

import re

import numpy as np
import onnx
from onnxruntime.capi._pybind_state import get_all_operator_schema

from opgraph.formats.onnx.schemas import newest_version
from opgraph.graph.operations import qualified_name
from scripts.vendor_targets.probes import job_for

# These are no operators of ONNX or onnxruntime. OpenVINO's converters and OpenCV's layers have such names.
_OWN_OPERATORS = {
    "org.openvinotoolkit": """DeformableConv2D DetectionOutput ExperimentalDetectronDetectionOutput
        ExperimentalDetectronGenerateProposalsSingleImage ExperimentalDetectronGroupNorm
        ExperimentalDetectronPriorGridGenerator ExperimentalDetectronROIFeatureExtractor ExperimentalDetectronTopKROIs
        FakeQuantize GenerateProposals GroupNorm Normalize PriorBox PriorBoxClustered Swish""",
    "mmdeploy": "MMCVRoIAlignRotated NMSRotated",
    "org.pytorch.aten": "ATen adaptive_avg_pool2d",
    "": """ATen Accum BatchNorm BNLL Convolution Correlation CropAndResize Deconvolution DetectionOutput Eltwise
        FlowWarp InnerProduct Interp MVN Normalize Padding Permute Pooling Power PriorBox Proposal Region ReLU ReLU6
        Reorg ROIPooling ShuffleChannel""",
}
_GRAPH = "g (float[2] x) => (float[2] y) "
_TWO_RANKS = """g (float[2,1] x, bool c) => (y) {
    y = If (c) <then_branch = a () => (float[2] r) { r = Squeeze (x) },
                else_branch = b () => (float[2,1] s) { s = Identity (x) }> }"""
_FUNCTION = '{ y = other.F (x) } <domain: "other", opset_import: ["" : 17]> F (a) => (b) { b = Relu (a) }'
_SEQUENCE_INSIDE = _GRAPH + "<int64 i = {0}> { s = SequenceConstruct (x, x)  y = SequenceAt (s, i) }"
_SEQUENCE_RESULT = "g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct (x, x) }"
_BINARY = "Add Sub Mul Div Mod Max Min Equal Less Greater BitwiseAnd BitwiseOr BitwiseXor"
# For each operator, the ways to give it the constant k. The input x holds 7, and the input c is true.
_ON_INTEGERS = dict.fromkeys(_BINARY.split(), ("x, k", "k, x")) | {"Where": ("c, k, x",), "Gather": ("k, x",)}
_PAST_INT32 = 5_000_000_029


def _job(text, imports=None):
    model = onnx.parser.parse_model(f"<ir_version: 8> {text}")
    imports = {"": 18, "other": 1} | (imports or {})
    model.opset_import.extend(onnx.helper.make_opsetid(*each) for each in imports.items())
    feeds = {}
    for entry in model.graph.input:
        type_ = entry.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(type_.elem_type)
        feeds[entry.name] = np.full([dim.dim_value for dim in type_.shape.dim], 7).astype(dtype)
    return job_for(model, feeds)


def habits(runtime, oracle):
    def loads(text):
        return runtime.attempt(_job(text)).step in ("", "run")

    return {
        "calls_functions": loads(_GRAPH + _FUNCTION),
        "drops_dead_nodes": loads(_GRAPH + "{ y = Relu (x)  z = other.Unheard (x) }"),
        "takes_inputs_without_rank": loads("g (float[] x) => (float[] y) { y = Relu (x) }"),
        "takes_branches_of_two_ranks": loads(_TWO_RANKS),
        "refuses_sequence_ends": loads(_SEQUENCE_INSIDE) and not loads(_SEQUENCE_RESULT),
        "sorts_nodes": loads(_GRAPH + "{ y = Relu (a)  a = Neg (x) }"),
        "narrows_int64": [name for name in _ON_INTEGERS if _narrows(runtime, oracle, name)],
    }


def _narrows(runtime, oracle, name):
    """Both signs must go wrong, since exporters pass huge bounds to Min and Max, where they do no harm."""
    return _goes_wrong(runtime, oracle, name, _PAST_INT32) and _goes_wrong(runtime, oracle, name, -_PAST_INT32)


def _goes_wrong(runtime, oracle, name, constant):
    stored = f"<int64[8] k = {{{', '.join([str(constant)] * 8)}}}>"
    for operands in _ON_INTEGERS[name]:
        job = _job(f"g (int64[8] x, bool c) => (y) {stored} {{ y = {name} ({operands}) }}")
        results = runtime.attempt(job).results
        if results and not np.array_equal(results[0].ravel(), oracle.attempt(job).results[0]):
            return True
    return False


def known_operators(runtime):
    """Gives the operators that it knows, and the names that it takes for its own in any domain."""
    candidates = {(each.domain, each.name) for each in (*onnx.defs.get_all_schemas(), *get_all_operator_schema())}
    candidates |= {(domain, name) for domain, names in _OWN_OPERATORS.items() for name in names.split()}
    known = sorted(qualified_name(*each) for each in candidates if _knows(runtime, *each))
    return known, [name for name in sorted({name for _, name in candidates}) if _knows(runtime, "other", name)]


def _knows(runtime, domain, name):
    """The node has too few inputs for most operators, so only a complaint about its very name counts."""
    lacking = re.compile(rf"(Unsupported|No conversion rule found for) operations:[\s>]*([\w.]+\.)?{name}\b")
    for opset in (1,) if domain else (newest_version(""), 17, 9):
        job = _job(_GRAPH + f"{{ y = {qualified_name(domain, name)} (x) }}", {domain: opset})
        if not lacking.search(runtime.attempt(job).message):
            return True
    return False
