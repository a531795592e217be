"""Lets the tests' one-worker studies share a worker, since a new one takes seconds to import torch.

Studies that are run as commands, or on several workers, start their own as usual.
"""

import os
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def warm_worker():
    from formsense.studies.commands import run as runner

    open_pool, kept = runner.open_pool, {}

    def shared(workers, *more, **ahead):
        if workers != 1:
            return open_pool(workers, *more, **ahead)
        # A worker has the environment in which it was started.
        key = frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST"), more
        if key not in kept:
            pools.close()
            kept.clear()
            kept[key] = pools.enter_context(open_pool(workers, *more))
        kept[key].call(os.chdir, Path.cwd())
        return nullcontext(kept[key])

    with ExitStack() as pools, pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "open_pool", shared)
        yield
