"""Artifacts, splits and golden vectors of format 1 keep giving the results that they first gave."""

import pytest

from tests.compatibility.frozen import ARTIFACTS, FORMAT1, assert_gives, read_json
from tests.support.replay import Replay

# Besides those of models.py, `f32` and `int8` hold Conv, Relu, MaxPool and Gemm.
NAMES = sorted(path.stem for path in ARTIFACTS.glob("*.qm"))


def assert_holds(actual, frozen, where="the summary"):
    """An object may have gained keys."""
    if isinstance(frozen, dict):
        for key, value in frozen.items():
            assert key in actual, f"{where} lacks '{key}'"
            assert_holds(actual[key], value, f"{where}.{key}")
    elif isinstance(frozen, list):
        assert len(actual) == len(frozen), where
        for index, value in enumerate(frozen):
            assert_holds(actual[index], value, f"{where}[{index}]")
    else:
        assert actual == frozen, where


@pytest.mark.parametrize("name", NAMES)
def test_an_artifact_gives_its_results_on_every_engine(quench, name):
    record = read_json(ARTIFACTS / f"{name}.json")

    def check(*flags, **environment):
        files = ARTIFACTS / f"{name}.qm", ARTIFACTS / f"{name}.npz"
        assert_gives(quench, *files, *flags, tolerance=record["tolerance"], **environment)

    check()
    check("--threads", 2, QUENCH_ISA="portable")
    if not record["inspect"]["stripped"]:
        check("--engine", "simulator")
        if record["inspect"]["regions"]:
            check("--portable")


@pytest.mark.parametrize("name", NAMES)
def test_an_artifact_tells_all_that_it_first_told(quench, name):
    record = read_json(ARTIFACTS / f"{name}.json")
    summary = quench.json("inspect", ARTIFACTS / f"{name}.qm")
    assert_holds(summary, record["inspect"])
    assert sorted({op["kind"] for op in summary["ops"]}) == record["kinds"]


@pytest.mark.parametrize("flags", [(), ("--one-at-a-time",), ("--engine", "simulator")])
def test_a_split_gives_its_results(quench, flags):
    assert_gives(quench, FORMAT1 / "split/split.json", FORMAT1 / "split/results.npz", *flags)


@pytest.mark.parametrize("instruction_set", ["portable", "avx512"])
def test_golden_vectors_replay(tmp_path, instruction_set):
    vectors = FORMAT1 / "golden/vectors.qg"
    assert Replay(tmp_path).assert_agrees(vectors, QUENCH_ISA=instruction_set)["samples"] == 2
