"""Real detectors, split between a device and the CPU. These need QUENCH_TEST_DATA."""

import shutil

import pytest

from benchmarks import catalog, peer, product
from tests.support.opencl import CONVOLUTIONS, targets_of, use_pocl
from tests.support.plugins import TOY_NPU, assert_device_is_simulator, build_plugin

# Only the tensors that leave a region can be compared. With this placement, many do.
CUT_AT_CONCATS = '[{"op": "conv", "target": "opencl"}, {"op": "concat", "target": "cpu"}]'


@pytest.fixture(scope="module", params=["yolox-nano", "ultraface-rfb-320"])
def model(request):
    return catalog.image_model(request.param)


@pytest.fixture(scope="module")
def calibration(model):
    return catalog.samples(model, None, "calibration")[:4]


@pytest.fixture(scope="module")
def photos(model):
    return catalog.samples(model, None, "evaluation")[:1]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return build_plugin(shutil.copytree(TOY_NPU, tmp_path_factory.mktemp("toy") / "npu"), "toy-npu")


@pytest.fixture(autouse=True)
def devices(monkeypatch, tmp_path, toy):
    use_pocl(monkeypatch, tmp_path)
    monkeypatch.setenv("QUENCH_PLUGIN_PATH", str(toy))


def compile_for(quench, target, model, calibration, *flags):
    artifact = quench.folder / "model.qm"
    product.compile_model(model, artifact, calibration, "--target", f"{target},cpu", *flags)
    return quench.json("inspect", artifact)


@pytest.mark.parametrize("flags", [(), ("--placement", CUT_AT_CONCATS)], ids=["whole", "cut"])
def test_opencl_runs_every_convolution_with_the_simulators_integers(
    quench, model, calibration, photos, flags
):
    summary = compile_for(quench, "opencl", model, calibration, *flags)
    assert (len(summary["regions"]) > 1) == bool(flags)
    assert summary["exact"]
    assert targets_of(summary, CONVOLUTIONS) == {"opencl"}
    assert_device_is_simulator(quench, {model.input_name: photos})


def test_opencl_in_f32_reaches_80_db(quench, model, photos):
    assert targets_of(compile_for(quench, "opencl", model, None), CONVOLUTIONS) == {"opencl"}
    expected = peer.run(model.path, model, photos)
    actual = product.run(quench.folder / "model.qm", model, photos)
    assert min(peer.sqnr_db(expected[name], actual[name]) for name in expected) >= 80


def test_the_toy_npu_runs_most_convolutions_with_the_simulators_integers(
    quench, model, calibration, photos
):
    summary = compile_for(quench, "toy-npu", model, calibration)
    assert summary["exact"]
    convolutions = [op["target"] for op in summary["ops"] if op["kind"] == "conv"]
    assert convolutions.count("toy-npu") > 0.9 * len(convolutions)
    assert any(op["target"] == "cpu" and op["reason"] for op in summary["ops"])
    assert any(region["spilled_bytes"] for region in summary["regions"])
    assert_device_is_simulator(quench, {model.input_name: photos})
