"""Finds the deployment target that a flag or a setting names, such as `NAME@1.17`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

from opgraph.analysis.targets import Target
from opgraph.formats.base.format import Format
from opgraph.formats.registry import formats
from opgraph.text.names import quoted
from opgraph.text.wording import listed, suggestion

_VERSION = re.compile(r"v?([0-9]{1,9}(?:\.[0-9]{1,9})*)")


def known_targets() -> dict[str, Sequence[str]]:
    """Gives the versions of every target by its name, oldest first. It loads all their tables."""
    return {name: format_.target_versions(name) for format_ in formats() for name in format_.target_names()}


@cache
def resolve(text: str) -> Target:
    """Reads `NAME` or `NAME@VERSION`. It raises ValueError, with a message for the user."""
    name, at, wanted = (part.strip() for part in text.lower().partition("@"))
    format_ = next((each for each in formats() if name in each.target_names()), None)
    if format_ is None:
        known = known_targets()
        choices = listed([f"{each} ({_shown(versions)})" for each, versions in known.items()], "and")
        raise ValueError(f"{quoted(text)} is not a target.{suggestion(name, known)} The targets are {choices}.")
    versions = format_.target_versions(name)
    return format_.target(name, _matching(name, wanted, versions) if at else versions[-1])


def targets_for(format_: Format, names: Sequence[str]) -> tuple[Target, ...]:
    """Gives, once each, those of the named targets that run models of this format."""
    by_id = {target.id: target for target in map(resolve, names)}
    return tuple(target for target in by_id.values() if target.name in format_.target_names())


def _matching(name: str, wanted: str, versions: Sequence[str]) -> str:
    """A patch release stands for the version that it belongs to."""
    known = f"The known versions are {_shown(versions)}." if len(versions) > 1 else f"It knows only {versions[0]}."
    if match := _VERSION.fullmatch(wanted):
        numbers = _numbers(match[1])
        for version in versions:
            if numbers[: len(_numbers(version))] == _numbers(version):
                return version
        if numbers > _numbers(versions[-1]):
            raise ValueError(
                f"{name} {wanted} is newer than any that this opgraph knows. {known} "
                f"Upgrade opgraph, or name {name}@{versions[-1]}."
            )
    raise ValueError(f"opgraph does not know version {quoted(wanted)} of {name}. {known}")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, takewhile(str.isdecimal, version.split("."))))


def _shown(versions: Sequence[str]) -> str:
    """Lists versions, or gives their range if they are many and none between them is missing."""
    first, last = _numbers(versions[0]), _numbers(versions[-1])
    if len(versions) > 3 and first[:-1] == last[:-1] and last[-1] - first[-1] + 1 == len(versions):
        return f"{versions[0]} to {versions[-1]}"
    return ", ".join(versions)
