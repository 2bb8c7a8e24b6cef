"""What a format provides so that completion and signature help work in its text."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable
from enum import Enum
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import START, Graph, Node, Value
from opgraph.graph.operations import Operation
from opgraph.operators.schema import Schema
from opgraph.text.spans import Span


class Wanted(Enum):
    OPERATOR = "operator"
    INPUT = "input"
    ATTRIBUTE = "attribute"
    ATTRIBUTE_VALUE = "attribute value"


class Slot(NamedTuple):
    """A place in a node that is being typed."""

    wanted: Wanted
    span: Span
    """This covers the word or string that is there so far, with its quotes."""
    operation: Operation
    """This is the node's operator, with the attributes that it has so far."""
    position: int = 0
    """This is the index of the input, if an input is wanted."""
    attribute: str = ""
    is_control: bool = False


class Template(NamedTuple):
    """A piece of text to fill in. It holds no name from a model."""

    label: str
    snippet: str
    """Each blank is written `${1:default}`, and each level of indentation as a tab."""
    description: str = ""

    @property
    def plain_text(self) -> str:
        return re.sub(r"\$\{[0-9]+:([^}]*)\}", r"\1", self.snippet)


class Completer(ABC):
    def __init__(self, analysis: Analysis, spell: Callable[[str], str]) -> None:
        """`spell` writes a name as the text does."""
        self.analysis = analysis
        self.text = analysis.model.text
        self.spell = spell

    @abstractmethod
    def slot_at(self, offset: int) -> Slot | None:
        """Finds what is being typed there. The statement may be incomplete."""

    def templates_in(self, slot: Slot, schema: Schema | None) -> Iterable[Template]:
        """Gives constructs for a slot. One replaces the plain word that has its label."""
        return ()

    def templates_at(self, offset: int) -> tuple[Span, list[Template]] | None:
        """Gives what can be typed at a place outside the nodes, with the word that is there so far."""
        return None

    def spell_in(self, slot: Slot, word: str) -> str:
        """Writes an operator, an attribute's name or its value for a slot. Gives nothing if it cannot stand there."""
        return self.spell(word)

    def reference(self, value: Value, slot: Slot) -> str:
        """Writes a value as an input names it."""
        return self.spell(value.node.outputs[value.port])


def statement_before(graph: Graph, offset: int) -> Node | None:
    """Gives the last statement that begins at or before an offset."""
    index = bisect_right(graph.statements, offset, key=START)
    return graph.statements[index - 1] if index else None
