import pytest

from tests.support.opencl import use_pocl

pytest.register_assert_rewrite("tests.compatibility.frozen")

from tests.compatibility import frozen  # noqa: E402 (its asserts must be registered first)


@pytest.fixture(autouse=True)
def devices(tmp_path, monkeypatch):
    use_pocl(monkeypatch, tmp_path)
    for name, value in frozen.install_npu(tmp_path).items():
        monkeypatch.setenv(name, value)
