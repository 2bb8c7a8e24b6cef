"""Frees models that are no longer needed.

A model is full of cycles, and is built with the collector paused, so Python would let a hundred pile up.
"""

from __future__ import annotations

import asyncio
import gc

from opgraph.analysis.analysis import Analysis
from opgraph.workspace.dismantling import dismantle_analysis, dismantle_model

# About 20 MB of models. A collection takes time in proportion to all that is alive, so it must be worth it.
_COLLECTION_THRESHOLD = 15_000
_LARGE_MODEL = 1_000
_DELAY_SECONDS = 0.2
# Dismantling leaves the collector little more than the text.
_STATEMENTS_FOR_EACH_LEFT = 30
_discarded = 0


def keep(analysis: Analysis) -> None:
    """Hides a large new model from the collector, each of whose passes over it would stop all threads."""
    if analysis.index.size >= _LARGE_MODEL:
        gc.freeze()


def discard(analysis: Analysis) -> None:
    global _discarded
    _discarded += analysis.index.size


def sweep() -> None:
    global _discarded
    if _discarded >= _COLLECTION_THRESHOLD:
        _discarded = 0
        gc.unfreeze()
        gc.collect()
        gc.freeze()


def discard_soon(analysis: Analysis | None) -> None:
    """Discards a model from the event loop. The delay lets the callers that still hold it return."""
    if analysis is not None:
        discard(analysis)
        asyncio.get_running_loop().call_later(_DELAY_SECONDS, sweep)


def dismantle_soon(analysis: Analysis, with_model: bool) -> None:
    """Frees, in a thread and without a collection, what nothing else uses any more. Call it on the event loop."""
    global _discarded
    _discarded += analysis.index.size // _STATEMENTS_FOR_EACH_LEFT
    model = analysis.model

    def dismantle() -> None:
        dismantle_analysis(analysis)
        if with_model:
            dismantle_model(model)

    loop = asyncio.get_running_loop()
    loop.run_in_executor(None, dismantle)
    loop.call_later(_DELAY_SECONDS, sweep)
