"""What a format's operators do with an infinity, a NaN or a zero. `bad-value` follows stored numbers by it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto

from opgraph.graph.model import Node
from opgraph.graph.types import TensorType

# float16 rounds a magnitude from the first up to infinity, and one up to the second down to zero.
HALF_OVERFLOW = 65520.0
HALF_UNDERFLOW = 2.0**-25


class Effect(Enum):
    """What an operator does with the elements of one of its inputs."""

    UNKNOWN = auto()
    IGNORE = auto()
    """It only compares them, or reads only their shape."""
    MOVE = auto()
    """Its result consists of them."""
    MIX = auto()
    """Its result has them among others, as a concatenation does."""
    CHOOSE = auto()
    """It puts them at chosen places, as a fill value."""
    CAST = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDEND = auto()
    POLE = auto()
    """Zero gives infinity or NaN: a divisor, or the operand of a logarithm."""
    ROOT = auto()
    BASE = auto()
    """It raises them to the power of its next input."""
    MAXIMUM = auto()
    """They are a lower bound of its result."""
    MINIMUM = auto()
    SOFTMAX = auto()
    RANK = auto()
    """Minus infinity counts for nothing in its result, as in the largest of a row or an exponential."""
    SQUASH = auto()
    """It takes minus infinity to a finite number, as most activations do."""
    COMPUTE = auto()
    """Infinity has no sound use there, as in a matrix product."""
    SCALE = auto()
    """They are a quantisation's scales."""
    BLOCK_SCALE = auto()
    """They scale small blocks back, so one is rightly zero where its whole block is."""


def effect_table(rows: Mapping[str, Effect | Sequence[Effect]]) -> dict[str, Sequence[Effect]]:
    """Reads rows whose keys are names, separated by spaces. The last effect of a row holds for all further inputs."""
    return {
        name: (effects,) if isinstance(effects, Effect) else effects
        for names, effects in rows.items()
        for name in names.split()
    }


class Numerics:
    """The defaults suit a format that stores no numbers."""

    effects: Mapping[str, Sequence[Effect]] = {}
    constants: frozenset[str] = frozenset()
    """The operators whose result consists of the numbers in an attribute."""

    def effect(self, node: Node, index: int) -> Effect:
        effects = self.effects.get(node.operation.name, (Effect.UNKNOWN,))
        return effects[min(index, len(effects) - 1)]

    def is_dynamic_scale(self, node: Node, port: int) -> bool:
        """Tells whether a result is a quantisation scale that the model computes as it runs."""
        return False

    def constant_type(self, node: Node) -> TensorType | None:
        """Gives the tensor that a node of one of the `constants` holds, with its values if they are known."""
        attribute = node.operation.by_name.get("value")
        return attribute.value if attribute and isinstance(attribute.value, TensorType) else None

    def half_epsilon(self, node: Node) -> float | None:
        """Gives the attribute `epsilon` of a node that adds it in float16."""
        return None
