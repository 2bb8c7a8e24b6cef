"""The part of a background check that touches the disk. It runs in a worker, so it exchanges only plain data."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

from opgraph.analysis.analysis import Analysis
from opgraph.errors import UnreadableError
from opgraph.files import explain, is_folder
from opgraph.inference.overrides import Overrides
from opgraph.stamps import stamp_of
from opgraph.text.document import Encoding, TextDocument
from opgraph.workspace import loading
from opgraph.workspace.background import garbage
from opgraph.workspace.checking import (
    FileReport,
    as_unreadable,
    check_analysis,
    check_failed,
    check_refused,
    is_worth_telling,
)
from opgraph.workspace.companions import Companions, companions_of
from opgraph.workspace.discovery import search_folder
from opgraph.workspace.settings import Configuration, FileSettings, Settings

T = TypeVar("T")

_BATCH_SECONDS = 0.1


class CheckOptions(NamedTuple, Generic[T]):
    """The options that say what to check, and how."""

    roots: tuple[Path, ...] = ()
    """The paths are absolute. A file among them is reported on even if it is not a model."""
    editor_settings: Sequence[Settings] = ()
    overrides: Mapping[Path | None, Overrides] = {}
    """The keys are files. The overrides under None apply to all files."""
    encoding: Encoding = "utf-32"
    limit: int | None = None
    summarise: Callable[[Analysis, TextDocument], T] | None = None
    """This computes whatever else is to be kept of each model."""
    most_scanned: int | None = None
    """A model's weights are left unread if they have more bytes than this."""


class Checked(NamedTuple, Generic[T]):
    report: FileReport
    summary: T | None = None
    companions: Companions = Companions()


class Batch(NamedTuple, Generic[T]):
    done: int
    """This many of the files were handled."""
    models: dict[str, Checked[T]]
    still_changing: list[str]
    complaints: list[str]


def find_files(terms: CheckOptions[T], changed: Sequence[str]) -> tuple[list[str], list[str]]:
    """Gives the files to check among some paths and under them, the likeliest models first, and any complaints."""
    configuration = Configuration(terms.editor_settings)
    paths = list(map(Path, sorted(changed)))
    found = [path for path in paths if path in terms.roots and os.path.lexists(path) and not is_folder(path)]
    complaints: list[str] = []
    for root in filter(is_folder, terms.roots):
        search = search_folder(root, configuration, only=paths)
        found += search.files
        complaints += map(explain, search.errors)
    ordered = sorted(dict.fromkeys(found), key=lambda path: not loading.promises_model(path))
    return list(map(str, ordered)), [*configuration.complaints, *complaints]


def check_files(terms: CheckOptions[T], names: Sequence[str]) -> Batch[T]:
    """Checks as many files as fit in `_BATCH_SECONDS`, and at least one."""
    configuration, deadline = Configuration(terms.editor_settings), monotonic() + _BATCH_SECONDS
    models, still_changing, done = {}, [], 0
    for name in names:
        path = Path(name)
        stamp, checked = stamp_of(path), None
        is_fresh = stamp is not None and stamp.is_fresh
        if not is_fresh:
            try:
                checked = _check(path, terms, configuration)
            except Exception as error:
                checked = Checked(check_failed(path, error, FileSettings()))
        if is_fresh or stamp_of(path) != stamp:
            still_changing.append(name)
        elif checked is not None:
            models[name] = checked
        done += 1
        garbage.sweep()
        if monotonic() > deadline:
            break
    return Batch(done, models, still_changing, configuration.complaints)


def _check(path: Path, terms: CheckOptions[T], configuration: Configuration) -> Checked[T] | None:
    try:
        source = loading.read_file(path)
    except (UnreadableError, OSError) as error:
        if not ((path in terms.roots or is_worth_telling(path, error)) and os.path.lexists(path)):
            return None
        return Checked(check_refused(path, as_unreadable(error), _settings(path, terms, configuration)))
    settings = _settings(path, terms, configuration)
    analysis = loading.analyse(source, settings.overrides)
    summary = terms.summarise(analysis, TextDocument(source.model.text, terms.encoding)) if terms.summarise else None
    found = check_analysis(path, analysis, settings, terms.encoding, terms.limit, terms.most_scanned)
    garbage.discard(analysis)
    return Checked(found, summary, companions_of(analysis))


def _settings(path: Path, terms: CheckOptions[T], configuration: Configuration) -> FileSettings:
    given = terms.overrides.get(None, Overrides()) | terms.overrides.get(path, Overrides())
    return configuration.for_file(path).with_overrides(given)
