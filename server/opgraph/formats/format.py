"""What a framework's folder provides, as `FORMAT` in its `__init__.py`.

That module is imported to recognise any file, so it imports its readers and tables only when they are called for.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from opgraph.graph.conventions import Conventions
from opgraph.graph.model import Model
from opgraph.shapes.application import Rule

if TYPE_CHECKING:
    from opgraph.analysis.analysis import Analysis

Bytes: TypeAlias = bytes | mmap


class UnreadableError(Exception):
    """No graph can be had from the file. The message says what it is, or which limit it passed."""

    def __init__(self, message: str, code: str = "unsupported-format") -> None:
        super().__init__(message)
        self.code = code


class Format(ABC):
    name: str
    """As JSON output gives it."""
    suffixes: tuple[str, ...] = ()
    """Lower-case endings that promise a model of this format: such a file is never passed over in silence."""

    def text_syntax(self, text: str) -> str | None:
        """The syntax of a text of this format, half-typed or not; None for any other text.

        It is asked of every file in a workspace, so it looks only as far as it must.
        """
        return None

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        """Always gives a model, whatever the text has become since its syntax was recognised."""
        raise NotImplementedError

    def is_binary_model(self, data: Bytes) -> bool:
        """True for a truncated or damaged model too, as far as it can be told from unrelated files."""
        return False

    def read_binary(self, data: Bytes, path: Path) -> Model:
        """A model whose text is its listing. Weights stay unread, and nothing may keep a view of `data`."""
        raise NotImplementedError

    @abstractmethod
    def conventions(self, model: Model) -> Conventions: ...

    @abstractmethod
    def rule(self, model: Model) -> Rule:
        """Checks any operation of the model against its signature, and infers its results."""

    def dump_styles(self) -> Mapping[str, Callable[[Analysis], str]]:
        """This framework's ways of printing a graph, by `--style` name. They take a model of any format."""
        return {}
