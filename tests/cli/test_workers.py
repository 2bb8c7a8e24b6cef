"""Checking many files in other processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from opgraph.cli import batch
from opgraph.workspace.background import worker
from tests.cli.processes import COMMAND
from tests.cli.test_check import SOUND, write
from tests.support import onnx_text

needs_workers = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs /proc and two cores"
)
NODES = "".join(f"v{i + 1} = Relu (v{i})\n" for i in range(2000))
COUNT = 12


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def command_line(pid):
    """It is empty for a process that has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


@pytest.fixture
def checking(opgraph):
    """Gives a running command, and its workers as soon as they have started."""
    for i in range(COUNT):
        write(f"m{i}.onnxtxt", onnx_text(f"net (float[4] v0) => (float[4] v2000) {{\n{NODES}}}"))
    with subprocess.Popen(
        [*COMMAND, "check", "."], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as parent:

        def workers():
            children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
            found = [int(child) for child in children if b"spawn_main" in command_line(child)]
            return found if len(found) > 1 else None

        yield parent, until(workers)
        parent.kill()


@needs_workers
def test_a_killed_worker_costs_one_file_and_the_exit_status(checking):
    parent, workers = checking
    os.kill(workers[0], signal.SIGKILL)
    output, errors = parent.communicate(timeout=120)
    assert (parent.returncode, output) == (
        2,
        f"Checked {COUNT - 1} files: no faults. Failed on 1 path. No target was named.\n",
    )
    assert errors.endswith(".onnxtxt: the process that was checking it died, perhaps for lack of memory.\n")


@needs_workers
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_the_command(checking, name):
    parent, workers = checking
    parent.send_signal(signal.Signals[name])
    assert parent.wait(timeout=60) != 0
    assert until(lambda: not any(map(command_line, workers)))


def test_many_cores_do_not_mean_more_workers_than_windows_can_wait_for(opgraph, monkeypatch):
    started = []

    class InProcess:
        def __init__(self):
            started.append(self)

        async def call(self, function, *arguments):
            return function(*arguments)

        def stop(self):
            pass

    monkeypatch.setattr(worker, "Worker", InProcess)
    monkeypatch.setattr(batch.os, "sched_getaffinity", lambda _: range(128), raising=False)
    for i in range(400):
        write(f"m{i}.onnxtxt", SOUND)
    assert opgraph("check", ".").stdout == "Checked 400 files: no faults. No target was named.\n"
    assert 1 < len(started) <= 61
