"""Settings for the property tests. To search further, set HELDOUT_EXAMPLES to a few thousand."""

import os

from hypothesis import HealthCheck, settings

seeded = settings(
    max_examples=int(os.environ.get("HELDOUT_EXAMPLES", 40)),
    derandomize=True,
    database=None,
    deadline=None,
    # Each example overwrites the fixture's one file, and a busy machine is no fault.
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
