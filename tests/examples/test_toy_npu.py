"""examples/toy-npu, built out of tree against the installed package and the frozen headers."""

import shutil

import numpy as np
import pytest

from benchmarks.product import REPOSITORY
from tests.support.manual import follow
from tests.support.plugins import TOY_NPU, assert_device_is_simulator, build_plugin, cases, check

FASHION = REPOSITORY / "examples" / "fashion"
# The headers as they were when ABI 1 was defined. They must never change.
FROZEN = REPOSITORY / "tests" / "plugin" / "abi1"
SRAM_BYTES = 256 * 1024


@pytest.fixture(scope="module")
def built(installation, root):
    follow(
        "examples/toy-npu/README.md", installation, root, CFLAGS="-Wall -Wextra -Wpedantic -Werror"
    )
    return root / "build-toy-npu"


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = shutil.copytree(TOY_NPU, tmp_path_factory.mktemp("frozen") / "toy-npu")
    return build_plugin(folder, "toy-npu", FROZEN)


def test_it_is_labelled_as_simulated(quench, built):
    listing = quench("targets", QUENCH_PLUGIN_PATH=str(built)).stdout
    assert any("toy-npu" in line and "simulated" in line for line in listing.splitlines())


def test_a_build_against_the_frozen_headers_passes_on_this_host(quench, frozen):
    assert cases(check(quench, frozen, "toy-npu"), "passed", "regions")


def test_less_sram_spills_and_changes_no_result(quench, frozen, monkeypatch):
    monkeypatch.setenv("QUENCH_PLUGIN_PATH", str(frozen))
    images = np.load(FASHION / "test.npy")[:4].astype(np.float32)
    samples = {"image": images.reshape(4, 1, 1, 28, 28)}
    flags = ("-o", "model.qm", "--calib", FASHION / "calibration.npy", "--target", "toy-npu,cpu")
    spills, results = [], []
    for limit in (SRAM_BYTES, 16384, 0):
        summary = quench.json("compile", FASHION / "model.onnx", *flags, "--fast-memory", limit)
        assert {op["target"] for op in summary["ops"] if op["kind"] == "conv"} == {"toy-npu"}
        # The model has a dead channel, whose weights would take the whole of a shared scale.
        assert summary["accuracy"]["outputs"][0]["sqnr_db"] > 30
        assert max(region["fast_bytes"] for region in summary["regions"]) <= limit
        spills.append(sum(region["spilled_bytes"] for region in summary["regions"]))
        results.append(assert_device_is_simulator(quench, samples))
    assert 0 == spills[0] < spills[1] < spills[2]
    np.testing.assert_equal(results[1:], results[:-1])
