"""From a file or a text to its analysis. The format is told by content."""

from __future__ import annotations

import gc
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from stat import S_ISREG
from threading import Lock
from typing import NamedTuple

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics import codes
from opgraph.errors import UnreadableError
from opgraph.formats.base.format import Bytes, Format
from opgraph.formats.registry import format_named, formats
from opgraph.graph.model import Model
from opgraph.inference.overrides import Overrides
from opgraph.interruption import checkpoint, may_be_interrupted
from opgraph.stamps import stamp_of
from opgraph.syntax.file_bytes import FileBytes
from opgraph.workspace.dismantling import dismantle_analysis, dismantle_model
from opgraph.workspace.lookalikes import describe
from opgraph.workspace.targets import targets_for

# Recognition sees this much of a text file first, so that a large unrelated one is never read whole.
_HEAD_BYTES = 256 * 1024
# A larger binary is read only where it is looked at, which leaves its weights on disk.
LARGEST_READ_WHOLE = 32 * 2**20
_SLICE_SECONDS = 0.005

_pause_lock = Lock()
_pauses = 0
_collector_was_enabled = True


class NotAModelError(UnreadableError):
    """The file is none of ours. Unless the user named it, or its suffix promises a model, nothing is said."""


class Syntax(NamedTuple):
    format: Format
    name: str


class LoadedModel(NamedTuple):
    """A model as read, before any analysis."""

    format: Format
    model: Model

    @property
    def syntax(self) -> Syntax:
        return Syntax(self.format, self.model.syntax)

    def analysis(self, overrides: Overrides | None = None) -> Analysis:
        """Gives an analysis whose names are resolved, and whose types `advance` has yet to infer."""
        targets = () if overrides is None else targets_for(self.format, overrides.targets)
        with collector_paused():
            return Analysis(self.format.name, self.model, self.format.semantics(self.model), overrides, targets=targets)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building a graph makes many objects and no garbage; collecting meanwhile doubles the time.

    The collector serves all threads, so it resumes only when the last of them has left.
    """
    global _pauses, _collector_was_enabled
    with _pause_lock:
        if not _pauses:
            _collector_was_enabled = gc.isenabled()
            gc.disable()
        _pauses += 1
    try:
        yield
    finally:
        with _pause_lock:
            _pauses -= 1
            if not _pauses and _collector_was_enabled:
                gc.enable()


def promises_model(path: Path) -> bool:
    return any(path.name.lower().endswith(format_.suffixes) for format_ in formats())


def may_be_model(path: Path) -> bool:
    """Tells whether the name is one that models often have, though other files have it too."""
    return promises_model(path) or any(path.name.lower().endswith(format_.usual_suffixes) for format_ in formats())


def holds_model(path: Path) -> bool:
    """Recognises a file as `read_file` does, without reading the model. A file that cannot be opened holds none."""
    try:
        with _opened(path) as (head, data):
            return _is_text_model(head) or _binary_format(data) is not None
    except (OSError, NotAModelError):
        return False


def recognise(text: str) -> Syntax | None:
    return next((Syntax(format_, name) for format_ in formats() if (name := format_.text_syntax(text))), None)


def read_text(text: str, path: Path | None = None, syntax: Syntax | None = None) -> LoadedModel:
    """`syntax` is what the text was when last recognised: half-way through an edit it may look like nothing."""
    syntax = recognise(text) or syntax
    if syntax is None:
        raise NotAModelError(describe(text[:_HEAD_BYTES].encode(errors="replace")))
    _refuse_long_text(len(text))
    with collector_paused():
        return _within_limits(syntax.format, syntax.format.read_text(text, syntax.name, path))


def read_file(path: Path) -> LoadedModel:
    """Raises OSError, or UnreadableError. Nothing stays open: exporters overwrite their files."""
    stamp = stamp_of(path)
    with _opened(path) as (head, data):
        if _is_text_model(head):
            _refuse_long_text(len(data))
            return read_text(data[:].decode("utf-8-sig", "replace"), path)
        loaded = _read_binary(data[:] if len(data) <= LARGEST_READ_WHOLE else data, path)
    loaded.model.stamp = stamp
    return loaded


def _read_binary(data: Bytes, path: Path) -> LoadedModel:
    format_ = _binary_format(data)
    if format_ is None:
        head = data[:_HEAD_BYTES]
        # PowerShell's `>` writes UTF-16. Such a file is still a model, so it must not be passed over in silence.
        if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and recognise(head.decode("utf-16", "replace")):
            raise UnreadableError(describe(head))
        raise NotAModelError(describe(head))
    with collector_paused():
        return _within_limits(format_, format_.read_binary(data, path))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[bytes, FileBytes]]:
    """Gives the head of a file, and the means to read the rest."""
    if not S_ISREG(path.stat().st_mode):
        raise NotAModelError("This is not a regular file.")
    with path.open("rb") as file:
        data = FileBytes(file)
        yield data[:_HEAD_BYTES], data


def _is_text_model(head: bytes) -> bool:
    return b"\0" not in head[:1024] and recognise(head.decode("utf-8-sig", "replace")) is not None


def _binary_format(data: Bytes) -> Format | None:
    return next((format_ for format_ in formats() if data and format_.is_binary_model(data)), None)


def _refuse_long_text(size: int) -> None:
    if size > limits.TEXT_BYTES:
        message = f"This text is {size >> 20:,} MiB long, and the limit is {limits.TEXT_BYTES >> 20} MiB."
        raise UnreadableError(f"{message} Check the model's binary form, which may be of any size.", codes.TOO_LARGE)


def _within_limits(format_: Format, model: Model) -> LoadedModel:
    count = sum(len(graph.statements) for graph in model.graphs())
    if count > limits.NODES:
        raise UnreadableError(
            f"This model has {count:,} statements, and the limit is {limits.NODES:,}.", codes.TOO_LARGE
        )
    return LoadedModel(format_, model)


def analyse(source: LoadedModel, overrides: Overrides | None = None) -> Analysis:
    """Gives a complete analysis."""
    analysis = source.analysis(overrides)
    complete(analysis)
    return analysis


def complete(analysis: Analysis) -> None:
    """Infers all that is left."""
    # After each slice, the rules of all the nodes around the block in progress must run again.
    seconds = _SLICE_SECONDS if may_be_interrupted() else inf
    with collector_paused():
        while not analysis.advance(seconds):
            checkpoint()


@contextmanager
def reanalysed(analysis: Analysis, text: str) -> Iterator[Analysis]:
    """Lends a complete analysis of another text of the same model, and frees it afterwards."""
    model = analysis.model
    source = read_text(text, model.path, Syntax(format_named(analysis.format_name), model.syntax))
    copy = source.analysis(analysis.overrides)
    try:
        complete(copy)
        yield copy
    finally:
        dismantle_analysis(copy)
        dismantle_model(source.model)
