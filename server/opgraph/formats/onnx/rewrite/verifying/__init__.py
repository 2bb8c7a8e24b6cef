"""`--verify`: runs the original and the result on the same inputs, and refuses a result that differs."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import RewriteRequest
from opgraph.formats.onnx.rewrite.draft import Draft, FreedAxis
from opgraph.formats.onnx.rewrite.verifying.comparing import compare, random_outputs, tolerance_of
from opgraph.formats.onnx.rewrite.verifying.samples import RECIPES, Sampler
from opgraph.formats.onnx.roundtrip.binary import write_binary
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.inference.overrides import Overrides
from opgraph.text.names import printable, quoted
from opgraph.text.wording import listed

_RUNS_JOINED = 3
_LONGEST_MESSAGE = 400
_RUNNER = Path(__file__).with_name("runner.py")

Feed = dict[str, Any]


class _Trial(NamedTuple):
    """One run of the result, and the runs of the original that it must equal. Names are those of the result."""

    feed: Feed
    parts: list[Feed]
    batch: FreedAxis | None = None
    size: int = 0
    """This is the size of that batch in `feed`."""


class _Outcome(NamedTuple):
    runtime: str
    """It is empty for onnx's reference implementation."""
    attempt: int
    runs: list[list[Any]]


class _RunError(Exception):
    """A model did not load, did not run, or crashed the runtime."""


def require_runtime() -> None:
    if find_spec("onnxruntime") is None:
        raise RefusalError("Verifying needs onnxruntime. Install it, or opgraph's extra `verify`, with pip.")


def verify(original: Draft, result: Draft, request: RewriteRequest, folder: Path, external: Collection[str]) -> None:
    """Raises RefusalError unless the two agree.

    They are written to a new folder in `folder`, where the weights from the `external` locations stay external.
    """
    for location in external:
        if not original.sources.resolve(location).exists():
            raise RefusalError(f"Cannot verify, since the weights in {quoted(location)} were not found.")
    attempts = _attempts(result, request)
    old_names = {new: old for old, new in request.renames.items()}
    parts = [
        [{old_names.get(name, name): part[name] for name in part} for trial in trials for part in trial.parts]
        for trials in attempts
    ]
    with TemporaryDirectory(prefix=".opgraph-", dir=folder) as scratch:
        try:
            # A model that is rewritten for a target is often one that onnxruntime refuses.
            expected = _run(original, Path(scratch, "original.onnx"), external, parts, allows_reference=True)
        except _RunError as error:
            raise RefusalError(f"Cannot verify, since the original does not run on sample inputs: {error}") from None
        trials = attempts[expected.attempt]
        try:
            feeds = [[trial.feed for trial in trials]]
            found = _run(result, Path(scratch, "result.onnx"), external, feeds, allows_reference=not expected.runtime)
        except _RunError as error:
            raise RefusalError(f"The result does not run, so it was not written: {error}") from None

    before = original.analyse()
    names, random = [each.name for each in original.model.graph.output], random_outputs(before)
    tolerance = max(tolerance_of(before), tolerance_of(result.analyse()))
    largest, runs = 0.0, iter(expected.runs)
    for trial, results in zip(trials, found.runs, strict=True):
        own = [next(runs) for _ in trial.parts]
        for index, name in enumerate(names):
            for wanted in _expected_values(trial, name, [run[index] for run in own], name in random):
                difference = compare(results[index], wanted, None if name in random else tolerance)
                if difference.fault:
                    at = f"At {printable(trial.batch.name)} = {trial.size}, the" if trial.batch else "The"
                    raise RefusalError(f"{at} output {quoted(name)} {difference.fault}, so nothing was written.")
                largest = max(largest, difference.largest)
    _report(result, trials, found, expected, largest if len(random) < len(set(names)) else None)
    if random:
        shown = listed([quoted(name) for name in names if name in random], "and")
        result.notes.append(f"These outputs depend on random numbers, so their values were not compared: {shown}.")


def _report(draft: Draft, trials: Sequence[_Trial], found: _Outcome, expected: _Outcome, largest: float | None) -> None:
    reference = "onnx's reference implementation"
    sizes = [f"{printable(trial.batch.name)} = {trial.size}" for trial in trials if trial.batch]
    where = (found.runtime or reference) + (f" at {listed(sizes, 'and')}" if sizes else "")
    if largest is None:
        draft.changes.append(f"Ran both models in {where}.")
    else:
        draft.changes.append(f"Verified in {where}: the largest difference is {largest:.3g}.")
    if not found.runtime:
        draft.notes.append("The installed onnxruntime loads neither the original nor the result.")
    elif not expected.runtime:
        draft.notes.append(f"onnxruntime does not load the original, so {reference} ran that.")


def _attempts(result: Draft, request: RewriteRequest) -> list[list[_Trial]]:
    """Gives the trials for each way of making inputs. The original runs only where freed axes have their old sizes."""
    resized = [axis for axis in result.freed_axes if request.axes.get(axis.name, axis.size) != axis.size]
    if resized and (len(resized) > 1 or resized[0].outputs is None):
        name = quoted(resized[-1].name)
        raise RefusalError(f"Cannot verify, since the original does not run at the new size of {name}.")
    old_sizes = {axis.name: axis.size for axis in result.freed_axes if axis.name not in request.axes}
    analysis = result.analyse(Overrides(axes=old_sizes))
    batches = resized or [axis for axis in result.freed_axes if axis.outputs is not None and axis.name in old_sizes]
    attempts = []
    for recipe in RECIPES:
        sampler = Sampler(analysis, recipe)
        trials = [] if resized else [_Trial(feed := sampler.feed({}), [feed])]
        for axis in batches:
            size = request.axes.get(axis.name, _RUNS_JOINED * axis.size)
            positions = {request.renames.get(name, name): position for name, position in axis.inputs.items()}
            trials.append(_joined_trial(sampler, axis, positions, size))
        attempts.append(trials)
    return attempts


def _joined_trial(sampler: Sampler, batch: FreedAxis, positions: Mapping[str, int], size: int) -> _Trial:
    """The inputs that have no batch are the same in all the runs."""
    old_sizes = {name: (position, batch.size) for name, position in positions.items()}
    feeds = [sampler.feed(old_sizes) for _ in range(0, max(size, 1), batch.size)]
    parts = [feeds[0] | {name: feed[name] for name in positions} for feed in feeds]
    joined = {name: _joined([part[name] for part in parts], axis, size, batch) for name, axis in positions.items()}
    return _Trial(feeds[0] | joined, parts, batch, size)


def _joined(parts: Sequence[NDArray[Any]], axis: int, size: int, batch: FreedAxis) -> NDArray[Any]:
    """Joins arrays of the old batch. Samples past the new size are dropped, and each may take several positions."""
    whole = np.concatenate(parts, axis)
    return whole.take(np.arange(whole.shape[axis] * size // (len(parts) * batch.size)), axis)


def _expected_values(trial: _Trial, name: str, parts: list[Any], is_random: bool) -> list[Any]:
    """Gives what an output of the result must equal. One that has no batch must equal that of each run."""
    axis = (trial.batch.outputs or {}).get(name) if trial.batch else None
    if trial.batch is None or axis is None or is_random:
        return parts
    if isinstance(parts[0], list):
        return [[item for part in parts for item in part][: trial.size]]
    try:
        return [_joined(parts, axis, trial.size, trial.batch)]
    except ValueError:
        raise RefusalError(f"The shape of {quoted(name)} differs between samples, so nothing was written.") from None


def _run(
    draft: Draft, path: Path, external: Collection[str], attempts: Sequence[Sequence[Feed]], allows_reference: bool
) -> _Outcome:
    # Writing points a model's references at the new data file, so a copy is written.
    write_binary(copy_of(draft.model), draft.sources, path, may_replace=None, allow_absent=False, external=external)
    exchange = path.with_suffix(".pickle")
    exchange.write_bytes(pickle.dumps((str(path), attempts, allows_reference)))
    done = subprocess.run(
        [sys.executable, "-P", str(_RUNNER), str(exchange)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
        check=False,
    )
    if done.returncode:
        raise _RunError(f"the runtime crashed or was killed, with status {done.returncode}.")
    outcome = pickle.loads(exchange.read_bytes())
    for file in path.parent.iterdir():
        file.unlink()
    if isinstance(outcome, str):
        raise _RunError(" ".join(outcome.replace(str(path), draft.path.name).split())[:_LONGEST_MESSAGE])
    return _Outcome(*outcome)
