import os
import sys

import pytest

from benchmarks.product import package_folder

pytest.register_assert_rewrite("tests.support")

from tests.support.command import Quench  # noqa: E402 (its asserts must be registered first)

# Tests, and the interpreters that they start, import the Python package from the build tree.
sys.path.insert(0, str(package_folder()))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")]))


@pytest.fixture
def quench(tmp_path):
    return Quench(tmp_path)
