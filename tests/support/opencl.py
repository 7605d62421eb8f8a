"""What tests of the opencl target share."""

from benchmarks.product import program

CONVOLUTIONS = ("conv", "conv_transpose")


def use_pocl(monkeypatch, folder):
    """All tests share PoCL's own cache, since a kernel takes half a second to build."""
    monkeypatch.setenv("POCL_CACHE_DIR", str(program().resolve().parents[1] / "tests/opencl/pocl"))
    # Otherwise PoCL compiles each kernel again for its size of work group.
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
    monkeypatch.setenv("QUENCH_CACHE_DIR", str(folder / "cache"))


def targets_of(summary, kinds):
    return {op["target"] for op in summary["ops"] if op["kind"] in kinds}
