"""Two servers serve all the tests of a run: one for a client that can do everything, one for the barest."""

import pytest
import pytest_asyncio

from tests.lsp.editor import MODERN, started
from tests.lsp.in_process import Client


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("modèles 100% sûrs")


@pytest.fixture
def folder(root, request):
    """This test's own, in the workspace of `editor`."""
    made = root / request.node.name
    made.mkdir()
    return made


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def editor(root):
    async with started(root, MODERN) as client:
        yield client


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def bare_editor():
    async with started(None, {}, {"rules": {"out-of-order": "error"}}) as client:
        yield client


@pytest.fixture
async def client():
    """A server of this test's own, which it can look into."""
    client = Client()
    await client.answer(client.post("initialize", capabilities={}))
    return client
