"""Each framework is installed in a scratch environment, and started once for all the tests."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from scripts.scratch import SCRATCH, environment

# Neither framework has telemetry of its own. These settings keep their logs short, and their work on one thread.
SETTINGS = {
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "MXNET_ENGINE_TYPE": "NaiveEngine",
    "OMP_NUM_THREADS": "1",
    "DO_NOT_TRACK": "1",
}


@contextmanager
def started(python, framework):
    """Gives a function that passes its keywords to the framework's function in worker.py."""
    command = [python, Path(__file__).with_name("worker.py"), framework]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | SETTINGS) as worker:

        def run(**request):
            print(json.dumps(request), file=worker.stdin, flush=True)
            line = worker.stdout.readline()
            assert line, f"{framework} has stopped. If its installation is damaged, delete {python.parents[1]}."
            answer = json.loads(line)
            assert "error" not in answer, answer["error"]
            return answer["results"]

        yield run


@pytest.fixture(scope="session")
def tensorflow():
    python = environment(SCRATCH / "tensorflow-2.22.1", "tensorflow-cpu==2.22.1")
    with started(python, "tensorflow") as run:
        yield run


@pytest.fixture(scope="session")
def mxnet():
    # MXNet uses numpy.bool, which NumPy 1.24 removed.
    python = environment(SCRATCH / "mxnet-1.9.1", "mxnet==1.9.1", "numpy==1.23.5")
    with started(python, "mxnet") as run:
        yield run
