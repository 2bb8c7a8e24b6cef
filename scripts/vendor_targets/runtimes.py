"""A real runtime in another process, which is started again whenever a model crashes it."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scripts.scratch import environment

PACKAGES = {"openvino": "openvino", "opencv": "opencv-python-headless"}
STEPS = ("read", "prepare", "run")
_CRASH = "crash"
_SIDE_BY_SIDE = {"openvino": 24}
_NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1", "CI": "true"}


class Outcome(NamedTuple):
    step: str = ""
    """The step that failed. It is empty if none did."""
    message: str = ""
    results: list | None = None


class Runtime:
    """A job is a dict of a serialised `model`, its `feeds`, the names of its `outputs`, and the `steps` to take."""

    def __init__(self, name, python=sys.executable):
        self.name = name
        self._command = [python, Path(__file__).with_name("worker.py"), name]
        self._process = None

    def attempt(self, job):
        return self._ask([job], job["steps"])[0]

    def attempt_all(self, jobs):
        """Gives what `attempt` would give for each job, sooner if the runtime can take several at once."""
        size = _SIDE_BY_SIDE.get(self.name)
        if size is None:
            return list(map(self.attempt, jobs))
        outcomes = [self._ask([job], ["read"])[0] for job in jobs]
        for steps in {job["steps"] for job in jobs}:
            waiting = [index for index, job in enumerate(jobs) if job["steps"] == steps and not outcomes[index].step]
            for start in range(0, len(waiting), size):
                group = waiting[start : start + size]
                for index, outcome in zip(group, self._together([jobs[each] for each in group]), strict=True):
                    outcomes[index] = outcome
        return outcomes

    def _together(self, jobs):
        """A failure counts only when it is one job's alone, so a group that fails is halved."""
        outcomes = self._ask(jobs, jobs[0]["steps"])
        if len(jobs) == 1 or not outcomes[0].step:
            return outcomes
        # Halving would crash it again at each level, and starting it takes longer than trying every job alone.
        if outcomes[0].message == _CRASH:
            return list(map(self.attempt, jobs))
        half = len(jobs) // 2
        return self._together(jobs[:half]) + self._together(jobs[half:])

    def _ask(self, jobs, steps):
        is_fresh = self._process is None
        if is_fresh:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _NO_TELEMETRY,
            )
        with suppress(BrokenPipeError):
            pickle.dump((jobs, steps), self._process.stdin)
            self._process.stdin.flush()
        step = None
        while self._process.stdout.peek(1):
            kind, value = pickle.load(self._process.stdout)
            if kind == "refused":
                return [Outcome(step, value)] * len(jobs)
            if kind == "done":
                return [Outcome(results=results) for results in value or [None] * len(jobs)]
            step = value
        self.close()
        # An earlier model may have damaged its memory, so a crash counts only in a fresh process.
        if not is_fresh and (len(jobs) == 1 or step is None):
            return self._ask(jobs, steps)
        if step is None:
            raise RuntimeError(f"{self.name} does not start. Run {' '.join(map(str, self._command))} to see why.")
        return [Outcome(step, _CRASH)] * len(jobs)

    def close(self):
        if self._process is not None:
            self._process.communicate()
            self._process = None


def installed(name, version, scratch):
    return Runtime(name, environment(scratch / f"{name}-{version}", f"{PACKAGES[name]}=={version}.*"))
