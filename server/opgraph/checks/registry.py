"""The checks. Each registers itself where it is written, in any module of this folder."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TypeAlias

import opgraph.checks
from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import PlacedProblem

Check: TypeAlias = Callable[[Analysis], Iterable[PlacedProblem]]

CHECKS: list[Check] = []
STRUCTURAL_CHECKS: list[Check] = []


def check(function: Check) -> Check:
    """Registers a check that runs for every report. It may read inferred types and other files."""
    CHECKS.append(function)
    return function


def structural_check(function: Check) -> Check:
    """Registers a check that reads neither inferred types nor other files. Its result is kept until the next edit."""
    STRUCTURAL_CHECKS.append(function)
    return function


def load_checks() -> None:
    """Imports every module of this folder, so that its checks register themselves."""
    for module in pkgutil.iter_modules(opgraph.checks.__path__):
        import_module(f"opgraph.checks.{module.name}")
