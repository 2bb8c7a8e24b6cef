import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from opgraph.workspace.background.checker import BackgroundChecker, Listener
from opgraph.workspace.background.inspection import CheckOptions, check_files
from tests.lsp.editor import FAULTY, SOUND, until
from tests.workspace.poison import die_on_poison


async def test_a_file_that_kills_the_worker_is_reported_and_costs_no_other_report(tmp_path):
    for name, text in (("a", SOUND + "# poison"), ("b", FAULTY)):
        (tmp_path / f"{name}.onnxtxt").write_text(text)
    checker = BackgroundChecker()
    checker.start_over(CheckOptions((tmp_path,), summarise=die_on_poison))
    running = asyncio.create_task(checker.run(Listener()))
    await until(lambda: len(checker.results) == 2)
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
    assert checker.results[tmp_path / "b.onnxtxt"].summary == "g"
    assert [found.code for found in checker.results[tmp_path / "a.onnxtxt"].report.diagnostics] == ["internal-error"]


@pytest.mark.logs_failure
def test_a_file_whose_check_raises_is_reported(tmp_path):
    path = tmp_path / "a.onnxtxt"
    path.write_text(SOUND)
    os.utime(path, (0, 0))
    batch = check_files(CheckOptions((tmp_path,), summarise=lambda *_: 1 / 0), [str(path)])
    assert [found.code for found in batch.models[str(path)].report.diagnostics] == ["internal-error"]


def test_check_watch_reports_again_after_a_change(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(FAULTY)
    # A test run in the background inherits a Ctrl-C that is ignored, and the command would then never end.
    program = (
        "import signal; from opgraph.cli.main import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); main()"
    )
    command = [sys.executable, "-c", program, "check", "--watch", "m.onnxtxt"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            assert watcher.stdout.readline().startswith("m.onnxtxt:3:")
            (tmp_path / "m.onnxtxt").write_text(SOUND)
            assert "Checked 1 file: no faults. No target was named.\n" in watcher.stdout
        finally:
            # On Windows, Ctrl-C goes to a whole console, and cannot be sent to one process.
            watcher.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
    if os.name == "posix":
        assert watcher.returncode == 0
