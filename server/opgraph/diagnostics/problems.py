"""A problem as a reader, an operator's rule or a check reports it, before it is tied to names and lines."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import Literal, NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.codes.declaration import Severity as Severity
from opgraph.text.spans import Span


class Part(NamedTuple):
    """A piece of a statement. `key` is an index, or an attribute's name."""

    kind: Literal["statement", "label", "operator", "input", "output", "control", "attribute", "declared"]
    key: int | str = 0


STATEMENT = Part("statement")
LABEL = Part("label")
OPERATOR = Part("operator")
DECLARED = Part("declared")


class Suspicion(Enum):
    """What a rule cannot tell from one node. `checks/baked_sizes.py` confirms or drops it."""

    FOLDED_AXIS = auto()
    PICKED_SAMPLE = auto()


class Problem(NamedTuple):
    """What is wrong, and in which part of a statement. It names no node, so nodes that are alike can share it."""

    code: str
    message: str
    """It may hold `operand(i)`. Names from the model go through `quoted`."""
    where: Part | Span = OPERATOR
    """A span counts from the statement's start or, in `Model.problems`, from the text's."""
    severity: Severity | None = None
    """It is given only where it differs from the code's own."""
    group: str = ""
    """Problems with one code and one group have one cause: the first is marked, and links the others."""
    only_if_used: bool = False
    """Runtimes notice it only if something reads the statement's results. If nothing does, it is a mere warning."""
    likely_cause: str = ""
    """A sentence that names a possible cause. Many problems that share it get one mark, whatever their codes."""
    subject: str = ""
    """The name that the problem is about, for a fix to act on."""
    suggestion: str = ""
    """The name that was probably meant. `FixKind.USE_SUGGESTION` puts it in place of the marked one."""
    supersedes: str = ""
    """The code of a warning on the same node that a target's problem makes needless."""
    suspicion: Suspicion | None = None


def internal_error(activity: str, error: Exception, where: Part | Span = OPERATOR) -> Problem:
    """Describes an exception in opgraph's own code. `activity` is what failed, such as "reading the model"."""
    message = (
        f"opgraph failed while {activity} ({type(error).__name__}), so the check is incomplete. "
        "This is a bug in opgraph, and says nothing about the model."
    )
    return Problem(codes.INTERNAL_ERROR, message, where, group=activity)


_OPERAND = re.compile(r"\0(\d+)\0")


def operand(index: int) -> str:
    """Stands for input `index` in a message: it becomes that value's name, with a link to its definition.

    Rules cannot use the name itself, since one result serves every node with the same operation and input types.
    """
    return f"\0{index}\0"


def name_operands(message: str, name_of: Callable[[int], str]) -> str:
    return _OPERAND.sub(lambda match: name_of(int(match[1])), message)


def operands_in(message: str) -> list[int]:
    return list(dict.fromkeys(map(int, _OPERAND.findall(message))))
