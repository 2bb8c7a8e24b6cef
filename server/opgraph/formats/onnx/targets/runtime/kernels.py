"""How onnxruntime matches a node's types against a kernel's."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeAlias

from opgraph.formats.onnx.dtypes import BY_DTYPE, BY_KEYWORD
from opgraph.formats.onnx.targets.runtime.releases import Kernel, ReleaseSchema
from opgraph.graph.types import TensorType

Binding: TypeAlias = Mapping[str, str]
"""A node's types as the table spells them, by type variable and by the name of an input or output."""


def spelt(type_: TensorType | None) -> str | None:
    """Gives a type as the table spells it, or None if it is unknown."""
    return None if type_ is None else spelt_bare(type_.container, type_.dtype)


@cache
def spelt_bare(container: tuple[str, ...], dtype: str | None) -> str | None:
    if dtype not in BY_DTYPE:
        return None
    text = BY_DTYPE[dtype].keyword
    if container in ((), ("sparse_tensor",)):
        return text
    text = f"tensor({text})"
    for wrapper in reversed(container):
        name, _, key = wrapper.partition(":")
        text = f"{name}({BY_DTYPE[key].keyword},{text})" if key in BY_DTYPE else f"{name}({text})"
    return text


def shown(text: str) -> str:
    """Gives a type of the table as messages write it."""
    text = re.sub(r"tensor\((\w+)\)", r"\1", text).replace(",", ", ")
    return re.sub(r"\w+", lambda word: BY_KEYWORD[word[0]].dtype if word[0] in BY_KEYWORD else word[0], text)


def binding(
    schema: ReleaseSchema, inputs: Sequence[TensorType | None], outputs: Sequence[TensorType | None]
) -> Binding:
    return binding_of_spelt(schema, [*map(spelt, inputs)], [*map(spelt, outputs)])


def binding_of_spelt(schema: ReleaseSchema, inputs: Sequence[str | None], outputs: Sequence[str | None]) -> Binding:
    """Of the inputs and outputs that share a type variable, onnxruntime looks only at the first that is there."""
    bound: dict[str, str] = {}
    for parameters, types in ((schema.inputs, inputs), (schema.outputs, outputs)):
        for (name, variable), text in zip(parameters, types, strict=False):
            if text:
                bound.setdefault(variable, text)
                bound.setdefault(name, text)
    return bound


def misfits(kernel: Kernel, bound: Binding) -> list[str]:
    """Gives the type variables whose types the kernel does not take."""
    return [variable for variable, types in kernel.types.items() if variable in bound and bound[variable] not in types]
