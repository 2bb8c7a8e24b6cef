"""Asks git which paths it ignores, so that every kind of pattern means what it means to git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

# Hooks run with these set for their own repository and folder, which need not be the ones that are searched.
_INHERITED_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class GitIgnores:
    """Answers for the paths under one folder. If git is missing or refuses the repository, nothing is ignored.

    If the folder is in no repository, or is itself ignored, only the `.gitignore` files within it count.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        is_top = os.path.lexists(folder / ".git")
        real = folder.resolve()
        # Git lists the files that were added in spite of a pattern, and fails outside a repository.
        forced = None
        self._is_refused = False
        if is_top or not _matching(real.parent, [real.name]):
            forced = _git(folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
            # Git refuses a repository that another user owns, as a checkout mounted into a container often is.
            self._is_refused = forced is None and any(os.path.lexists(each / ".git") for each in (real, *real.parents))
        self._has_repository = forced is not None
        files = [folder / name for name in forced or ()]
        self._tracked = {path for file in files for path in (file, *file.parents)}

    def among(self, paths: Sequence[Path]) -> set[Path]:
        """Gives those of the paths that are ignored. None of them may lie beyond a link to a folder."""
        names = [path.relative_to(self.folder).as_posix() for path in paths if path not in self._tracked]
        if not names or self._is_refused:
            return set()
        if self._has_repository:
            return {self.folder / name for name in _matching(self.folder, names)}
        # Git reads `.gitignore` files only on behalf of a repository, so it is lent an empty one.
        with TemporaryDirectory(prefix="opgraph-") as empty:
            _git(self.folder, "init", "--quiet", "--bare", "--template=", empty)
            options = (f"--git-dir={empty}", "--work-tree=.", "-c", f"core.excludesFile={Path(empty, 'none')}")
            return {self.folder / name for name in _matching(self.folder, names, options)}


def _matching(folder: Path, names: Sequence[str], options: Sequence[str] = ()) -> list[str]:
    """Gives the names that an ignore pattern matches. With the index, git would go through all of it for each name."""
    # Without the dot, a name that begins with a colon would be read as an option.
    stdin = "".join(f"./{name}\0" for name in names)
    return _git(folder, *options, "check-ignore", "--no-index", "--stdin", "-z", stdin=stdin) or []


def _git(folder: Path, *arguments: str, stdin: str = "") -> list[str] | None:
    """Gives the names that git prints, or None if it fails."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in _INHERITED_VARIABLES and not name.endswith("_PATHSPECS")
    }
    # A repository's own configuration could name a file monitor, which git would run.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, input=os.fsencode(stdin), capture_output=True, env=environment)
    except OSError:
        return None
    if done.returncode != 0:
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1]
