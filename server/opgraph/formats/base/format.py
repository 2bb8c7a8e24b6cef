"""What a framework's folder provides, as `FORMAT` in its `__init__.py`.

That module is imported to recognise any file, so it imports its readers and tables only when they are called for.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from opgraph.analysis.analysis import Analysis, Semantics
from opgraph.analysis.targets import Target
from opgraph.errors import RefusalError
from opgraph.graph.model import Model, Node
from opgraph.operators.docs import OperatorDocs
from opgraph.syntax.file_bytes import FileBytes

if TYPE_CHECKING:
    from opgraph.formats.base.comparing import Comparing
    from opgraph.formats.base.completion import Template
    from opgraph.formats.base.leads import Lead
    from opgraph.formats.base.rewriting import RewriteRequest, Rewritten
    from opgraph.formats.base.writing import Writer
    from opgraph.graph.tensors.sources import Progress
    from opgraph.text.spans import Edit

Bytes: TypeAlias = bytes | FileBytes


class EditableText(NamedTuple):
    text: str
    """Refers to the binary by its bare name, so it belongs in the binary's folder."""
    suffix: str
    """For the name of a file that holds it."""
    notes: tuple[str, ...]
    """Sentences for the user, on what the text does not carry."""


class Format(ABC):
    name: str
    """As JSON output gives it."""
    suffixes: tuple[str, ...] = ()
    """Lower-case endings that promise a model of this format: such a file is never passed over in silence."""
    usual_suffixes: tuple[str, ...] = ()
    """Lower-case endings that its models often have, and other files too."""
    usual_runtime = ""
    """The name of the target whose oldest release that loads a model is given in a summary."""
    has_editable_binaries = False
    """Whether it has `editable_text`, `build` and `reorder_binary`."""
    has_rewrites = False
    """Whether it has `rewrite` and `rewrite_text`."""

    def skeleton(self, suffix: str) -> Template | None:
        """Gives a small model to begin an empty file with, if a text of this format has that lower-case suffix."""
        return None

    def text_syntax(self, text: str) -> str | None:
        """Gives the syntax of a text of this format, half-typed or not, and None for any other text.

        It is asked of every file in a workspace, so it looks only as far as it must.
        """
        return None

    def read_text(self, text: str, syntax: str, path: Path | None) -> Model:
        """Always gives a model, whatever the text has become since its syntax was recognised."""
        raise NotImplementedError

    def has_trailing_comments(self, syntax: str) -> bool:
        """Tells whether a line of a text model may end in a `#` comment."""
        return syntax != "json"

    def is_binary_model(self, data: Bytes) -> bool:
        """Recognises a model, even a truncated or damaged one, as far as it can be told from unrelated files."""
        return False

    def read_binary(self, data: Bytes, path: Path) -> Model:
        """Gives a model whose text is its listing. Weights stay unread, and nothing may keep a view of `data`."""
        raise NotImplementedError

    def editable_text(self, path: Path) -> EditableText:
        """Gives a binary as text that `build` turns back into it. Raises RefusalError or OSError."""
        raise RefusalError(f"Models in the {self.name} format can be listed, but not edited as text.")

    def build(
        self, text: str, syntax: str, folder: Path, output: Path, *, in_place: bool = False, allow_absent: bool = False
    ) -> tuple[str, ...]:
        """Writes a text as a binary, atomically, and gives notes for the user. Raises RefusalError or OSError.

        `folder` is what the text's references to files count from. `output` may be none of those files, except
        that with `in_place` it may be the binary that `editable_text` was given, whose other files are then kept.
        With `allow_absent`, a reference to a data file that is not there stays a reference.
        """
        raise RefusalError(f"Models in the {self.name} format cannot be built from text.")

    def reorder_binary(self, model: Model, nodes: Sequence[Node], output: Path) -> tuple[str, ...]:
        """Writes a binary again with its top-level nodes in this order, and gives notes as `build` does."""
        raise RefusalError(f"Binary models in the {self.name} format can be read, but not edited.")

    def rewrite(
        self, model: Model, request: RewriteRequest, output: Path, progress: Progress | None = None
    ) -> Rewritten:
        """Writes a changed copy of the file that a model was read from. Raises RefusalError or OSError."""
        raise RefusalError(f"Models in the {self.name} format cannot be rewritten. Convert the model to ONNX first.")

    def rewrite_text(self, model: Model, request: RewriteRequest) -> tuple[list[Edit], Rewritten]:
        """Gives the edits that make the changes in a model's text. Raises RefusalError or OSError."""
        raise RefusalError(f"Models in the {self.name} format cannot be rewritten. Convert the model to ONNX first.")

    def stored_beside(self, model: Model) -> Sequence[str]:
        """Gives glob patterns, from the model's folder, of files that it needs though no statement names them."""
        return ()

    @abstractmethod
    def semantics(self, model: Model) -> Semantics: ...

    def comparing(self, analysis: Analysis) -> Comparing:
        """Tells `opgraph diff` what carries meaning in a model of this format."""
        from opgraph.formats.base.comparing import Comparing

        return Comparing(analysis)

    def target_names(self) -> Sequence[str]:
        """Gives the names of the deployment targets that run this format's models."""
        return ()

    def target_versions(self, name: str) -> Sequence[str]:
        """Gives the known versions of one of those targets, oldest first."""
        raise NotImplementedError

    def target(self, name: str, version: str) -> Target:
        raise NotImplementedError

    def error_leads(self, analysis: Analysis, message: str) -> Sequence[Lead]:
        """Gives a lead for each error in a runtime's text, or none if the format does not know the wording."""
        return ()

    def operator_docs(self, model: Model) -> OperatorDocs:
        return OperatorDocs(model)

    def writer(self, analysis: Analysis) -> Writer | None:
        """Gives the writer of a model that was read from text, or None if the format is read-only."""
        return None

    def dump_styles(self) -> Mapping[str, Callable[[Analysis], str]]:
        """Gives this framework's ways of printing a graph, by `--style` name. They take a model of any format."""
        return {}
