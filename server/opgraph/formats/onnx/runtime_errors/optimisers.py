"""What the runtimes' optimisers make of a node's name and of its operator."""

from __future__ import annotations

import re
from collections.abc import Iterator

from opgraph.graph.model import Node

# What is put before a name: by a fusion, by inlining a branch, and by TensorRT's fused pointwise layers.
_PREFIX = re.compile(r"fused |_if_(?:then|else)_branch_|(?:PWN\()+")
# What is put after a name: by a fusion, a change of layout or quantisation, and to tell apart one node's layers.
_SUFFIX = re.compile(
    r"""(?: /\w*(?:Fusion|Transformer|Optimizer)\w*/? | _FusedMatMulAndScale | _token_\d+ | _(?:bn_|mul_)?nchwc | _nhwc
        | _quant | /duplicated | /WithoutBiases | /sink_port_\d+ | /fq_\w+ | _original | \s?\[\w+\] | \) )$""",
    re.VERBOSE,
)
_JOINT = re.compile(r" \+ | \|\| |, ")
_LONGEST_SUFFIX = 100

_ELEMENTWISE = "Add Sub Mul Div Pow Max Min Sum Mod Where Equal Less Greater And Or Xor PRelu"
_NORMALISATION = "LayerNormalization SimplifiedLayerNormalization RMSNormalization Sqrt"
# In these tables, a runtime's operators are written in lower case and without underscores.
# The model's operators that a runtime has another name for.
_TRANSLATIONS = {
    "convolution groupconvolution": "Conv",
    "deconvolution convolutionbackpropdata": "ConvTranspose",
    "naryeltwise": _ELEMENTWISE,
    "multiply": "Mul",
    "subtract": "Sub",
    "divide": "Div",
    "select": "Where",
    "concatenation": "Concat",
    "pooling avgpool": "MaxPool AveragePool GlobalAveragePool GlobalMaxPool",
    "interpolate": "Resize Upsample",
    "stridedslice": "Slice",
    "variadicsplit": "Split",
    "broadcast": "Expand ConstantOfShape",
    "permute": "Transpose",
    "convert": "Cast",
    "batchnorm": "BatchNormalization",
    "layernorm": "LayerNormalization",
    "rnnseq recurrent": "LSTM GRU RNN",
    "lstmsequence": "LSTM",
    "grusequence": "GRU",
    "rnnsequence": "RNN",
}
# For a fused or rewritten operator, the most telling of the model's operators that it is made from.
_FUSIONS = {
    "fusedconv nhwcfusedconv qlinearconv": "Conv",
    "gemm matmul fusedgemm qgemm fullyconnected innerproduct fusedmatmul qlinearmatmul matmulnbits": "MatMul Gemm",
    "dynamicquantizematmul matmulintegertofloat": "MatMulInteger",
    "layernormalization simplifiedlayernormalization layernorm mvn rms": _NORMALISATION,
    "skiplayernormalization skipsimplifiedlayernormalization": _NORMALISATION,
    "embedlayernormalization": "Gather",
    "attention multiheadattention scaleddotproductattention biassoftmax qlinearsoftmax": "Softmax",
    "gelu biasgelu": "Erf Gelu",
    "fastgelu": "Tanh Gelu",
    "quickgelu swish": "Sigmoid",
    "eltwise muladd subgraph": _ELEMENTWISE,
    "qlinearadd": "Add",
    "qlinearmul": "Mul",
    "qlinearconcat": "Concat",
    "upsample": "Resize",
    "reshape": "Flatten Squeeze Unsqueeze",
    "split": "Slice Gather",
}
_TRANSLATED_FROM = {name: own.split() for names, own in _TRANSLATIONS.items() for name in names.split()}
_FUSED_FROM = {name: own.split() for names, own in _FUSIONS.items() for name in names.split()}


def earlier_names(name: str) -> Iterator[str]:
    """Yields what a name may have been, taking off one addition at a time."""
    while True:
        suffix = _SUFFIX.search(name, max(len(name) - _LONGEST_SUFFIX, 0))
        if prefix := _PREFIX.match(name):
            name = name[prefix.end() :]
        elif suffix:
            name = name[: suffix.start()]
        else:
            return
        yield name


def joined_names(name: str) -> list[str]:
    """Splits the name of a layer in which TensorRT has fused several, such as `Conv_0 + PWN(Sigmoid_1, Mul_2)`."""
    return _JOINT.split(name)


def inlined_label(name: str, function: str) -> str | None:
    """Gives the label of a function's node that onnxruntime has inlined under this name, if it is that function's."""
    found = re.fullmatch(rf"_inlfunc_{re.escape(function)}(?:_token_\d+)?_(.*?)(?:_token_\d+)?", name)
    return found[1] if found else None


def is_operator(node: Node, operator: str) -> bool:
    """Tells whether a message names this node's own operator, with or without its domain, or as a runtime calls it."""
    plain, own = _plain(operator), node.operation
    return plain in (_plain(own.name), _plain(str(own))) or own.name in _TRANSLATED_FROM.get(plain, ())


def may_become(node: Node, operator: str) -> bool:
    """Tells whether an optimiser may turn this node into one of that operator, alone or with its neighbours."""
    return is_operator(node, operator) or node.operation.name in _FUSED_FROM.get(_plain(operator), ())


def _plain(operator: str) -> str:
    return operator.lower().replace("_", "").replace(":", ".")
