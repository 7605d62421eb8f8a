import os

import pytest

from benchmarks import catalog


@pytest.fixture(scope="module", autouse=True)
def _real_models():
    if not os.environ.get(catalog.DATA_VARIABLE):
        pytest.skip(f"{catalog.DATA_VARIABLE} is not set")
