import logging
import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def skip_without_symbolic_links(tmp_path_factory):
    """Where links cannot be made, a test is skipped as it tries to make one."""
    link = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        link.symlink_to("target")

    def skip(*_, **__):
        pytest.skip("needs symbolic links, which are a privilege on Windows and which Wine only pretends to make")

    with pytest.MonkeyPatch.context() as patch:
        if not link.is_symlink():
            patch.setattr(os, "symlink", skip)
        yield


@pytest.fixture(autouse=True)
def no_swallowed_failures(request, caplog):
    """The product logs a failure inside one rule and carries on; a test must not."""
    yield
    failures = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    if not request.node.get_closest_marker("logs_failure"):
        assert not [record.getMessage() for record in failures if record.name.startswith("opgraph")]
