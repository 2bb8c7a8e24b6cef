"""What a deployment target says of one node. It is worked out with the node's types, and remembered with them."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.diagnostics.problems import Problem


class Verdict(NamedTuple):
    """A target's objection to a node. Like a Problem it names no node, so nodes that are alike share it."""

    problem: Problem
    """Verdicts whose problems have one `group` or, without a group, one message get one mark."""
    dtype: str = ""
    """The element type that is to blame. The mark of several such nodes is put where that type enters the graph."""
    when_run: bool = False
    """The target loads the node, and the problem shows only if the node runs."""
    pattern: str = ""
    """The objection holds only among certain neighbours. This tells the target's `review` which to look for."""
    other_version: int = 0
    """The target takes the node in this version of the default operator set. It is 0 if none is known."""
    target: str = ""
    """The target's label. The driver fills in this and `cause`. It is empty if the objection holds on any runtime."""
    cause: str = ""
    """It is the same for verdicts that get one mark."""

    def signed(self, target: str) -> Verdict:
        problem = self.problem
        cause = f"{target} {problem.code} {problem.severity} {problem.group or problem.message}"
        return self._replace(target=target, cause=cause)


INSIDE = Verdict(Problem("", "A block that this node runs has objections."), cause="inside")
"""The engine gives it to such a node, so that the objections can be found without a look at every call."""
