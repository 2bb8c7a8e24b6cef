"""Frees a model by breaking its cycles, a part at a time.

Python's collector would do it in one pass, during which no other thread runs.
"""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Model
from opgraph.inference.results import FrameResults

_STATEMENTS_AT_ONCE = 2_000


def dismantle_analysis(analysis: Analysis) -> None:
    """Leaves the analysis empty and of no use. Its model stays whole."""
    analyses = {analysis, analysis.as_declared}
    frames = [frame for each in analyses for frame in _frames_of(each)]
    engines = [each.engine for each in analyses]
    for part in [*frames, *engines, *analysis.index.scopes(), analysis.index, *analyses]:
        vars(part).clear()


def dismantle_model(model: Model) -> None:
    model.reparse = None
    for graph in list(model.graphs()):
        while graph.statements:
            del graph.statements[-_STATEMENTS_AT_ONCE:]
        # This makes it forget the statements that it had sorted by kind.
        graph.adopt()


def _frames_of(analysis: Analysis) -> list[FrameResults]:
    frames = analysis.root_frames
    seen = set(frames)
    for frame in frames:
        fresh = {block for call in frame.scope.callers for block, _ in frame.result(call).blocks} - seen
        seen |= fresh
        frames += fresh
    return frames
