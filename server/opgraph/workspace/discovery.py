"""Finds the files under a folder that may be models: all except those that git ignores or the settings exclude."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.files import is_folder
from opgraph.workspace.settings import Configuration

_SKIPPED_FOLDERS = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", "site-packages"})
# Models are recognised by content, but opening every source file and picture of a large project would be wasted work.
_NEVER_MODELS = re.compile(
    r"\.(py[ci]?|ipynb|c|cc|cpp|h|hpp|cu|rs|go|java|class|js|ts|map|css|html|md|rst|lua|sh|toml|ya?ml|xml|lock|csv"
    r"|png|jpe?g|gif|svg|pdf|wav|mp[34]|so|o|a|dll|np[yz])",
    re.IGNORECASE,
)


class Reason(StrEnum):
    """The reason why a path was skipped. The values appear in the JSON report."""

    IGNORED = "ignored"
    EXCLUDED = "excluded"
    LINKED_FOLDER = "linked-folder"
    UNSUPPORTED = codes.UNSUPPORTED_FORMAT
    POINTER = "pointer"


class PassedOver(NamedTuple):
    path: Path
    reason: Reason


class FolderEntry(NamedTuple):
    path: Path
    is_folder: bool


@dataclass
class Search:
    files: list[Path] = field(default_factory=list)
    """Each folder's files come in the order of their names, before those of its subfolders."""
    passed_over: list[PassedOver] = field(default_factory=list)
    """These files and whole folders were skipped, whether they hold models or not."""
    errors: list[OSError] = field(default_factory=list)
    """There is one for each folder that could not be listed."""


def search_folder(root: Path, configuration: Configuration, only: Iterable[Path] | None = None) -> Search:
    """Searches a folder or, with `only`, just those paths in it. All paths are absolute.

    It goes one level at a time, so that git is asked once for each level, and an ignored folder is never entered.
    """
    from opgraph.workspace.git_ignores import GitIgnores

    search = Search()
    wanted = _Wanted(root, [root] if only is None else only)
    repositories: dict[Path, GitIgnores] = {}
    # Each folder comes with the root or the nested repository whose patterns hold in it.
    level = [(root, root)]
    while level:
        by_repository: dict[Path, list[FolderEntry]] = defaultdict(list)
        for folder, outer in level:
            top = folder if os.path.lexists(folder / ".git") else outer
            try:
                by_repository[top] += wanted.entries(folder)
            except OSError as error:
                search.errors.append(error)
        level = []
        for top, entries in by_repository.items():
            candidates = [entry.path for entry in entries if configuration.honours_git(entry.path)]
            if candidates and top not in repositories:
                repositories[top] = GitIgnores(top)
            ignored = repositories[top].among(candidates) if candidates else set()
            for entry in entries:
                if reason := _reason_to_pass_over(entry, ignored, configuration):
                    search.passed_over.append(PassedOver(entry.path, reason))
                elif entry.is_folder:
                    level.append((entry.path, top))
                else:
                    search.files.append(entry.path)
    search.files.sort(key=lambda path: (path.parent.parts, path.name))
    return search


def entries_of(folder: Path) -> Iterator[FolderEntry]:
    """Lists a folder, without what never is or holds a model. Raises OSError."""
    with os.scandir(folder) as listing:
        for found in listing:
            # The listing cannot say whether a link leads to a folder, and raises if it may not look.
            leads_to_folder = is_folder(Path(found.path)) if found.is_symlink() else found.is_dir()
            entry = FolderEntry(Path(found.path), leads_to_folder)
            if _may_matter(entry):
                yield entry


def _may_matter(entry: FolderEntry) -> bool:
    if entry.is_folder:
        return entry.path.name not in _SKIPPED_FOLDERS
    return not _NEVER_MODELS.fullmatch(entry.path.suffix)


def _reason_to_pass_over(entry: FolderEntry, ignored: set[Path], configuration: Configuration) -> Reason | None:
    if configuration.excludes(entry.path, entry.is_folder):
        return Reason.EXCLUDED
    if entry.is_folder and entry.path.is_symlink():
        return Reason.LINKED_FOLDER
    return Reason.IGNORED if entry.path in ignored else None


class _Wanted:
    """The paths that a search is for. Only the way down to them is followed, and they are then searched in full."""

    def __init__(self, root: Path, paths: Iterable[Path]) -> None:
        self._paths = {path for path in paths if path.is_relative_to(root)}
        self._steps: dict[Path, set[Path]] = defaultdict(set)
        for path in self._paths:
            while path != root:
                self._steps[path.parent].add(path)
                path = path.parent

    def entries(self, folder: Path) -> list[FolderEntry]:
        if not self._paths.isdisjoint((folder, *folder.parents)):
            return list(entries_of(folder))
        steps = (FolderEntry(path, is_folder(path)) for path in self._steps[folder] if os.path.lexists(path))
        return list(filter(_may_matter, steps))
