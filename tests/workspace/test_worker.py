import pytest

from opgraph.workspace.background.worker import in_own_process


def test_a_failure_in_another_process_is_raised_in_this_one(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        in_own_process((tmp_path / "absent").read_bytes)
