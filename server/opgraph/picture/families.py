"""The families of operators that a picture colours alike.

They are told by words in the operator's name, since those are alike in all frameworks and in custom operators too.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple


class Family(NamedTuple):
    id: str
    label: str
    pattern: str
    """It is searched for in an operator's name, in lower case and without underscores."""


FAMILIES = (
    Family(
        "product",
        "Convolution, matrix product",
        r"conv(?!ert)|matmul|gemm|dot|einsum|fullyconnected|^times|transposetimes|attention|lstm|gru|rnn",
    ),
    Family("normalisation", "Normalisation", r"(batch|layer|group|instance|rms|lp|l2|variance)norm|^lrn"),
    Family("activation", "Activation", r"elu|sigmoid|tanh|soft(max|plus|sign)|swish|mish|activation|^(clip|erf)"),
    Family("pooling", "Pooling, reduction", r"pool|^reduce|^arg(max|min)|^topk"),
    Family(
        "layout",
        "Rearranging, indexing",
        r"reshape|transpose|squeeze|flatten|concat|splice|split|slice|gather|scatter|embedding|^take|tile|expand|"
        r"^(mirror)?pad|pack$|stack$|dimshuffle|subtensor|tospace|todepth|resize|upsampl",
    ),
    Family("conversion", "Cast, quantisation", r"^cast|quantize"),
)


@lru_cache(maxsize=1024)
def family_of(operator: str) -> str | None:
    name = operator.lower().replace("_", "")
    return next((family.id for family in FAMILIES if re.search(family.pattern, name)), None)
