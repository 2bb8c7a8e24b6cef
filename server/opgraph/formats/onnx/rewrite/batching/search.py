"""Choosing one way for each node, so that every value has its batch where all of its readers expect it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeAlias

Option: TypeAlias = Mapping[str, Hashable]
"""It gives a place to each value that one node reads or computes."""


class NoAgreementError(Exception):
    def __init__(self, position: int) -> None:
        super().__init__(position)
        self.position = position
        """This node was left without an option."""


def agree(options: Sequence[Sequence[Option]]) -> list[int]:
    """Picks for each node, in their order, the first option with which the others can still agree.

    It keeps the options arc consistent, and does not backtrack. So in rare cases it misses an agreement that exists.
    """
    network = _Network(options)
    network.propagate(list(range(len(options))), {})
    for position in range(len(options)):
        for option in network.left[position]:
            if len(network.left[position]) == 1 or network.try_option(position, option):
                break
        else:
            raise NoAgreementError(position)
    return [left[0] for left in network.left]


class _Network:
    def __init__(self, options: Sequence[Sequence[Option]]) -> None:
        self._options = options
        self.left = [list(range(len(each))) for each in options]
        self._nodes_of: dict[str, list[int]] = {}
        for position, each in enumerate(options):
            for name in each[0]:
                self._nodes_of.setdefault(name, []).append(position)

    def try_option(self, position: int, option: int) -> bool:
        """Takes an option if that leaves every node with some, and else changes nothing."""
        earlier = {position: self.left[position]}
        self.left[position] = [option]
        try:
            self.propagate([position], earlier)
        except NoAgreementError:
            for each, left in earlier.items():
                self.left[each] = left
            return False
        return True

    def propagate(self, changed: list[int], earlier: dict[int, list[int]]) -> None:
        """Drops the options that the changed nodes no longer allow. `earlier` gets what each node had before."""
        for position in changed:
            own = [self._options[position][option] for option in self.left[position]]
            for name in own[0]:
                allowed = {option[name] for option in own}
                for other in self._nodes_of[name]:
                    left = [option for option in self.left[other] if self._options[other][option][name] in allowed]
                    if not left:
                        raise NoAgreementError(other)
                    if len(left) < len(self.left[other]):
                        earlier.setdefault(other, self.left[other])
                        self.left[other] = left
                        changed.append(other)
