"""A script that runs pytest once for each line of its input, and answers with the exit status.

Each run is a fork, so the libraries are imported only once, and heldout anew every time.
"""

import gc
import importlib
import json
import os
import sys

import pytest

LIBRARIES = ("pandas", "pyarrow.compute", "scipy.stats", "sklearn.metrics", "torch._dynamo")


class AfterSetup:
    """Sets environment variables once a test's fixtures are built."""

    def __init__(self, env):
        self._env = env

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self._env.items():
                patch.setenv(name, value)
            return (yield)


def run(arguments, output, env, env_after_setup):
    os.environ.update(env)
    descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    return pytest.main(arguments, [AfterSetup(env_after_setup)])


if __name__ == "__main__":
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()  # Or every fork would sweep their objects again.
    for request in sys.stdin:
        if not os.fork():
            sys.exit(run(**json.loads(request)))
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
