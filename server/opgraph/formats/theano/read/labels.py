"""What a line's label and annotations say: operator or leaf, which output, and what type."""

from __future__ import annotations

import re
from functools import lru_cache

from opgraph import limits
from opgraph.formats.theano.read.lines import Line
from opgraph.graph.types import Shape, TensorType

ELEMENTWISE = frozenset(
    """Abs Add AND ArcCos ArcCosh ArcSin ArcSinh ArcTan ArcTan2 ArcTanh Cast Ceil Clip Composite Cos Cosh Elemwise Eq EQ
    Erf Erfc Exp Exp2 Expm1 Floor Ge GE GpuElemwise Gt GT Identity Int_div Invert Le LE Log Log10 Log1p Log2 Lt LT
    Maximum Minimum Mod Mul Neg Neq NEQ OR Pow Reciprocal Scalar_softplus Second Sigmoid Sign Sin Sinh Softplus Sqr Sqrt
    Sub Switch Tan Tanh True_div Trunc XOR""".split()  # noqa: SIM905
)
PRODUCTS = frozenset({"dot", "Dot", "Dot22", "Dot22Scalar", "GpuDot22", "Matmul", "BatchedDot"})
_OTHER_OPERATORS = frozenset({"Alloc", "Join", "ScalarFromTensor", "Shape", "SpecifyShape", "TensorFromScalar"})
_OPERATOR_WITH_PARAMETERS = re.compile(r"(?!\w*Constant)\w+\{")
_PORT = re.compile(r"\.(\d{1,3})\Z")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+(?:e[-+]?\d++)?|inf|nan)|True|False")
_CONSTANT = re.compile(r"\w*Constant\{(.*)\}|(?:\[|NoneConst|[a-z_]\w*+\{[-\d\[]).*", re.DOTALL)
_INNER_INPUT = re.compile(r"i(\d{1,6})|\*(\d{1,6})-<.*")
_SCAN = re.compile(r"(?:Scan|for|forall_inplace|do_while|do_whileall_inplace)\b")

_DTYPE = re.compile(r"\b(?:bool|(?:u?int|float|complex)\d{1,3})\b")
_SIZES = re.compile(r"(?:shape=|, )\(([^()]*)\)")
_PATTERN = re.compile(r"(?:, |\()(scalar|vector|matrix|row|col|\d{1,2}D)\)")
_PATTERNS: dict[str, Shape] = {
    "scalar": (),
    "vector": (None,),
    "matrix": (None, None),
    "row": (1, None),
    "col": (None, 1),
}


def family(operator: str) -> str:
    """Gives `Elemwise` for `Elemwise{add,no_inplace}`."""
    return operator.partition("{")[0]


def looks_like_operator(label: str) -> bool:
    known = label in ELEMENTWISE or label in PRODUCTS or label in _OTHER_OPERATORS
    return known or bool(_OPERATOR_WITH_PARAMETERS.match(label))


def is_node(line: Line) -> bool:
    """Where `depth` has cut a PyTensor dump short, only the label tells a node from a leaf."""
    if line.children or line.is_cut or line.name is not None or line.order:
        return True
    return not line.arrow and looks_like_operator(line.label) and not is_constant(line.label)


def split_port(label: str) -> tuple[str, int]:
    """Gives a node's operator, and which of its outputs the line shows."""
    found = _PORT.search(label, max(len(label) - 4, 0))
    return (label[: found.start()], int(found[1])) if found else (label, 0)


def is_constant(label: str) -> bool:
    return bool(_NUMBER.fullmatch(label) or _CONSTANT.fullmatch(label))


def is_scan(operator: str) -> bool:
    return bool(_SCAN.match(operator))


def inner_input_number(label: str) -> int | None:
    found = _INNER_INPUT.fullmatch(label)
    return int(found[1] or found[2]) if found else None


def type_of_leaf(line: Line) -> TensorType | None:
    """An unnamed variable's label is its type, and a number is a scalar."""
    if line.type or line.shape:
        return printed_type(line.type, line.shape)
    if line.label.startswith("<") and line.label.endswith(">"):
        return printed_type(line.label[1:-1], "")
    constant = _CONSTANT.fullmatch(line.label)
    return TensorType(None, ()) if _NUMBER.fullmatch((constant and constant[1]) or line.label) else None


@lru_cache(maxsize=4096)
def printed_type(type_: str, shape: str) -> TensorType | None:
    """Gives None for what is no tensor, such as a random generator."""
    dtype = None if type_.startswith("TypedList") else _DTYPE.search(type_)
    if shape:
        return TensorType(dtype and dtype[0], _sizes(shape[1:-1]))
    if dtype is None:
        return None
    if dtype[0] == type_:
        return TensorType(type_, ())
    if sizes := _SIZES.search(type_):
        return TensorType(dtype[0], _sizes(sizes[1]))
    if pattern := _PATTERN.search(type_):
        return TensorType(dtype[0], _PATTERNS[pattern[1]] if pattern[1].isalpha() else (None,) * int(pattern[1][:-1]))
    return TensorType(dtype[0])


def _sizes(listed: str) -> Shape | None:
    """Theano says only whether an axis broadcasts, in which case its size is 1."""
    words = listed.replace(",", " ").split()
    if len(words) > limits.RANK:
        return None
    sizes = ("1" if word == "True" else word for word in words)
    return tuple(int(size) if size.isdecimal() and len(size) < 19 else None for size in sizes)
