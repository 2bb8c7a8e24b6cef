"""The exceptions that end the work on a file, each with a message for the user."""

from __future__ import annotations

from opgraph.diagnostics import codes


class UnreadableError(Exception):
    """No graph can be had from the file. The message says what it is, or which limit it passed."""

    def __init__(self, message: str, code: str = codes.UNSUPPORTED_FORMAT) -> None:
        super().__init__(message)
        # This class is public, so it holds a plain string and not the declaration.
        self.code = str(code)


class RefusalError(Exception):
    """An edit, a conversion or another request cannot be carried out. Nothing was written. The message says why."""
