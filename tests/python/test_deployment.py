"""Devices and integer ports, from Python."""

import os
import signal

import numpy as np
import pytest
import quench


def test_integer_ports_convert_as_the_artifact_would(cnn, samples, int8):
    session = quench.Session(quench.compile(cnn.model, calib=samples, integer_inputs=True))
    port = session.inputs["x"]
    assert port.dtype.kind == "i"
    x = samples[0].copy()
    ties = (np.arange(-4, 4) + 0.5) * port.scale
    x.flat[:12] = [*ties, 1e38, -np.inf, np.inf, np.nan]
    expected = quench.Session(int8).run(x)["y"]
    np.testing.assert_array_equal(session.run(port.quantize(x))["y"], expected)
    inside = samples[0].clip(-1, 1)
    np.testing.assert_allclose(port.dequantize(port.quantize(inside)), inside, atol=port.scale / 2)
    with pytest.raises(quench.InputError, match="quantize"):
        session.run(samples[0])


def test_targets_are_those_of_the_command_line(command):
    assert quench.targets() == command.json("targets")["targets"]
    assert [quench.target_exists(name) for name in ("cpu", "opencl", "k230")] == [True, True, False]


@pytest.fixture(scope="module")
def on_device(cnn, samples):
    placement = {"target": "opencl", "op": "Conv"}
    return quench.compile(cnn.model, calib=samples, target=["opencl", "cpu"], placement=placement)


def test_a_device_gives_the_simulators_results(on_device, samples, tmp_path):
    expected = quench.Session(on_device, engine="simulator").run(samples[0])["y"]
    for options in ({"portable": True}, {"device": {"opencl": 0}, "cache_dir": tmp_path}):
        assert list(tmp_path.iterdir()) == []
        actual = quench.Session(on_device, **options).run(samples[0])["y"]
        np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert list(tmp_path.iterdir()) != []
    with pytest.raises(quench.InputError, match="99"):
        quench.Session(on_device, device=99)
    with pytest.raises(quench.InputError, match="no_such_key"):
        quench.Session(on_device, target_option={"no_such_key": 1})


def test_a_chain_gives_device_options_to_the_parts_that_have_the_target(cnn, samples, tmp_path):
    placement = [{"target": "cpu"}, {"target": "opencl", "node": "second"}]
    options = {"calib": samples, "target": ["opencl", "cpu"], "placement": placement}
    path = quench.split(cnn.model, tmp_path, at="relu", **options)["path"]
    expected = quench.Session(path, engine="simulator").run(samples[0])["y"]
    actual = quench.Session(path, device=0, no_cache=True).run(samples[0])["y"]
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    for refused in ({"device": 99}, {"target_option": {"99": 1}}, {"device": {"99": 0}}):
        with pytest.raises(quench.InputError, match="99"):
            quench.Session(path, **refused)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_the_device_instead_of_hanging(on_device, samples):
    session = quench.Session(on_device, no_cache=True)
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.alarm(60)
            with pytest.raises(quench.InputError, match="spawn"):
                session.run(samples[0])
            with pytest.raises(quench.InputError, match="spawn"):
                quench.Session(on_device)
            del session
            quench.Session(on_device, portable=True).run(samples[0])
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
