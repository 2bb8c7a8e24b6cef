"""Shape rules by operator name, for formats whose rules see a node through a class of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeAlias, TypeVar

from opgraph.graph.types import TensorType

Site = TypeVar("Site")
SiteRule: TypeAlias = Callable[[Site], TensorType | Sequence[TensorType]]
Results = TypeVar("Results", bound=TensorType | Sequence[TensorType])


class RuleTable(Generic[Site]):
    """A module's rules. `@rule("A B")` adds one for the operators A and B."""

    def __init__(self) -> None:
        self.table: dict[str, SiteRule[Site]] = {}

    def __call__(self, names: str) -> Callable[[Callable[[Site], Results]], Callable[[Site], Results]]:
        def add(rule: Callable[[Site], Results]) -> Callable[[Site], Results]:
            self.table |= dict.fromkeys(names.split(), rule)
            return rule

        return add
