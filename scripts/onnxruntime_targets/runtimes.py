"""A real onnxruntime in another process, since some releases crash on some models."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scripts.scratch import SCRATCH, environment

_LAST_FOR_NUMPY_1 = (1, 18)


class Outcome(NamedTuple):
    stage: str
    """It is "load", "run" or "crash" for a failure, and otherwise empty."""
    message: str


class Runtime:
    def __init__(self, *command):
        self._command = [str(word) for word in command]
        self._process = None

    def describe(self):
        """Gives the release's version, schemas and CPU kernels."""
        return self._ask({})

    def attempt(self, model, feeds=None):
        """Loads a ModelProto and, if there are feeds, runs it. They are NumPy arrays by name."""
        if feeds is not None:
            feeds = {name: [array.dtype.name, array.shape, _elements(array)] for name, array in feeds.items()}
        answer = self._ask({"model": base64.b64encode(model.SerializeToString()).decode(), "feeds": feeds})
        return Outcome(*answer) if answer else Outcome("crash", "")

    def _ask(self, request):
        if self._process is None:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"},
            )
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            self.close()
            return None
        return json.loads(answer)

    def close(self):
        if self._process is not None:
            self._process.communicate()
            self._process = None


def _elements(array):
    """JSON has no infinities and no NaN."""
    return (np.nan_to_num(array) if array.dtype.kind == "f" else array).ravel().tolist()


def python_runtime(python=sys.executable):
    return Runtime(python, Path(__file__).with_name("worker.py"))


def installed(version, scratch=SCRATCH):
    """Gives a release such as 1.17, which is installed into a scratch environment if it is not there yet."""
    numpy = "numpy<2" if version_key(version) <= _LAST_FOR_NUMPY_1 else "numpy"
    return python_runtime(environment(scratch / f"onnxruntime-{version}", f"onnxruntime=={version}.*", numpy))


def installed_web(version, scratch=SCRATCH):
    """Gives a release of onnxruntime-web, which runs its WebAssembly build under Node.js."""
    folder = scratch / f"onnxruntime-web-{version}"
    if not (folder / "node_modules" / "onnxruntime-web").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["npm", "install", "--ignore-scripts", "--prefix", folder, f"onnxruntime-web@{version}"], check=True
        )
    return Runtime("node", Path(__file__).with_name("worker.mjs"), folder.absolute())


def version_key(version):
    return tuple(map(int, version.split(".")))
