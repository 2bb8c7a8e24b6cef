import logging

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_swallowed_failures(request, caplog):
    """The product logs a failure inside one rule and carries on; a test must not."""
    yield
    failures = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    if not request.node.get_closest_marker("logs_failure"):
        assert not [record.getMessage() for record in failures if record.name.startswith("opgraph")]
