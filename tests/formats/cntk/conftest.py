import pytest

from tests.formats.cntk.builder import Builder
from tests.support import analyse_file


@pytest.fixture
def model():
    return Builder()


@pytest.fixture
def load(tmp_path, model):
    """Analyses a file's bytes, or the model that ends in a variable."""

    def loaded(result, overrides=None):
        path = tmp_path / "net.model"
        path.write_bytes(result if isinstance(result, bytes) else model.model(result))
        return analyse_file(path, overrides)

    return loaded
