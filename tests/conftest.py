import pytest

pytest.register_assert_rewrite("tests.support.command")

from tests.support.command import Quench  # noqa: E402 (its asserts must be registered first)


@pytest.fixture
def quench(tmp_path):
    return Quench(tmp_path)
