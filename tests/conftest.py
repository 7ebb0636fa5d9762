import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def benchmark_data():
    """The folder of benchmark sets. Tests that ask for it skip without one."""
    folder = os.environ.get("SPARSEBOOK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SPARSEBOOK_DATA names no folder")
    return Path(folder)
