import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

from opgraph.workspace.inspection import Terms
from opgraph.workspace.survey import Listener, Survey
from tests.lsp.editor import FAULTY, SOUND, until


def die_on_poison(analysis, text):
    if "poison" in text.text:
        os._exit(1)
    return analysis.model.main.name


async def test_a_file_that_kills_the_worker_costs_only_its_own_report(tmp_path):
    for name, text in (("a", SOUND + "# poison"), ("b", FAULTY)):
        (tmp_path / f"{name}.onnxtxt").write_text(text)
    survey = Survey()
    survey.start_over(Terms((tmp_path,), summarise=die_on_poison))
    running = asyncio.create_task(survey.run(Listener()))
    await until(lambda: survey.results)
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
    assert {path.name: result.summary for path, result in survey.results.items()} == {"b.onnxtxt": "g"}


def test_check_watch_reports_again_after_a_change(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(FAULTY)
    command = [sys.executable, "-m", "opgraph", "check", "--watch", "m.onnxtxt"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            assert watcher.stdout.readline().startswith("m.onnxtxt:3:")
            (tmp_path / "m.onnxtxt").write_text(SOUND)
            assert "Checked 1 file: no faults.\n" in watcher.stdout
        finally:
            # On Windows, Ctrl-C goes to a whole console, and cannot be sent to one process.
            watcher.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
    if os.name == "posix":
        assert watcher.returncode == 0
