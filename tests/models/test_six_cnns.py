"""Real models against ONNX Runtime. These run when QUENCH_TEST_DATA names their folder."""

import pytest

from benchmarks import catalog, peer, product
from tests.support.command import Quench


@pytest.fixture(scope="module", params=catalog.SIX_CNNS)
def model(request):
    return next(each for each in catalog.six_cnns() if each.name == request.param)


@pytest.fixture(scope="module")
def calibration(model):
    return catalog.samples(model, None, "calibration")


@pytest.fixture(scope="module")
def evaluation(model):
    return catalog.samples(model, None, "evaluation")


@pytest.fixture(scope="module")
def accuracy(model, evaluation):
    """Gives the SQNR of each output against ONNX Runtime's float results."""
    expected = peer.run(model.path, model, evaluation)
    return lambda actual: {name: peer.sqnr_db(expected[name], actual[name]) for name in expected}


@pytest.fixture(scope="module")
def int8_artifact(model, calibration, tmp_path_factory):
    return product.compile_model(model, tmp_path_factory.mktemp("int8") / "model.qm", calibration)


def test_f32_reaches_80_db(model, evaluation, accuracy, tmp_path):
    artifact = product.compile_model(model, tmp_path / "model.qm", None)
    ours = accuracy(product.run(artifact, model, evaluation))
    assert all(sqnr >= 80 for sqnr in ours.values()), ours


def test_the_arena_is_within_a_tenth_of_the_live_tensors(model, int8_artifact, tmp_path):
    for artifact in (int8_artifact, product.compile_model(model, tmp_path / "model.qm", None)):
        summary = Quench(tmp_path).json("inspect", artifact)
        assert summary["live_bytes"] <= summary["arena_bytes"] <= 1.1 * summary["live_bytes"]


def test_the_runtimes_integers_are_the_simulators(model, evaluation, int8_artifact):
    quench = Quench(int8_artifact.parent)
    assert quench.json("inspect", int8_artifact)["exact"]
    quench.assert_engines_agree({model.input_name: evaluation})


def test_int8_is_as_accurate_as_onnx_runtimes_at_worst_and_on_average(
    model, calibration, evaluation, accuracy, int8_artifact, tmp_path
):
    peer.quantize(model, calibration, tmp_path / "peer.onnx")
    theirs = list(accuracy(peer.run(tmp_path / "peer.onnx", model, evaluation)).values())
    ours = list(accuracy(product.run(int8_artifact, model, evaluation)).values())
    assert min(ours) >= min(theirs), (ours, theirs)
    assert sum(ours) >= sum(theirs), (ours, theirs)
