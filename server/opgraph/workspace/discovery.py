"""The files under a folder that may be models: all but those that git or the settings pass over."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from opgraph.workspace.settings import Configuration, patterns

_SKIPPED_FOLDERS = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", "site-packages"})
# Models are told by content, but opening every source file and picture of a large project would be wasted work.
_NEVER_MODELS = re.compile(
    r"\.(py[ci]?|ipynb|c|cc|cpp|h|hpp|cu|rs|go|java|class|js|ts|map|css|html|md|rst|lua|sh|toml|ya?ml|xml|lock|csv"
    r"|png|jpe?g|gif|svg|pdf|wav|mp[34]|so|o|a|dll|np[yz])",
    re.IGNORECASE,
)


class Discovery:
    """Reads each `.gitignore` once. Make a new one when any of them changes. Paths are absolute."""

    def __init__(self, root: Path, configuration: Configuration) -> None:
        self.root = root
        self._configuration = configuration
        self._ignores: dict[Path, list[tuple[Path, GitIgnoreSpec]]] = {}
        # A folder that git ignores is still checked when it is asked for by name.
        self._ignores[root] = self._own_ignores(root) if self._git_ignores(root, True) else self._ignores_in(root)

    def files(self, folder: Path | None = None) -> Iterator[Path]:
        """In a fixed order. Links to folders are not followed."""
        for parent, folders, names in os.walk(folder or self.root):
            folders[:] = sorted(name for name in folders if self._admits(Path(parent, name), True))
            yield from (path for name in sorted(names) if self._admits(path := Path(parent, name), False))

    def includes(self, path: Path, is_folder: bool = False) -> bool:
        """Whether `files` would come to this path, if it existed."""
        if not path.is_relative_to(self.root):
            return False
        between = path.parents[: len(path.parts) - len(self.root.parts) - 1] if path != self.root else ()
        return all(self._admits(folder, True) for folder in between) and self._admits(path, is_folder)

    def _admits(self, path: Path, is_folder: bool) -> bool:
        if path == self.root:
            return True
        if path.name in _SKIPPED_FOLDERS if is_folder else _NEVER_MODELS.fullmatch(path.suffix):
            return False
        return not (self._git_ignores(path, is_folder) or self._configuration.excludes(path, is_folder))

    def _git_ignores(self, path: Path, is_folder: bool) -> bool:
        for folder, spec in reversed(self._ignores_in(path.parent) if path.parent != path else []):
            verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False

    def _ignores_in(self, folder: Path) -> list[tuple[Path, GitIgnoreSpec]]:
        """The `.gitignore` files that bear on a folder, outermost first. Above the root, only its repository's do."""
        if folder not in self._ignores:
            inherits = folder != self.root and folder.is_relative_to(self.root)
            if not inherits and not os.path.lexists(folder / ".git"):
                inherits = any(os.path.lexists(above / ".git") for above in folder.parents)
            counts = inherits or folder == self.root or os.path.lexists(folder / ".git")
            outer = self._ignores_in(folder.parent) if inherits else []
            self._ignores[folder] = outer + (self._own_ignores(folder) if counts else [])
        return self._ignores[folder]

    @staticmethod
    def _own_ignores(folder: Path) -> list[tuple[Path, GitIgnoreSpec]]:
        file = folder / ".gitignore"
        try:
            return [(folder, patterns(file.read_text("utf-8-sig", "replace").splitlines()))] if file.is_file() else []
        except OSError:
            return []
