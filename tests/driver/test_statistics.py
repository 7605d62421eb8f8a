"""The range methods, and statistics that are saved and merged."""

import hashlib
import json

import numpy as np
import onnx
import pytest

from tests.support.onnx_graph import Graph


def two_layers(seed=0):
    graph = Graph(seed)
    x = graph.op("Relu", graph.conv(graph.input([1, 16, 32, 32]), 16, (3, 3), pads=[1] * 4))
    return graph.output(graph.conv(x, 8))


def heavy_tailed(graph, count):
    return {"x": graph.random.standard_t(3, (count, 1, 16, 32, 32)).astype(np.float32)}


def scheme_of(quench, graph, samples, *flags):
    quench.compile(graph, samples, "--save-scheme", "scheme.json", *flags)
    return json.loads((quench.folder / "scheme.json").read_text())


def input_range(quench, graph, samples, *flags):
    return scheme_of(quench, graph, samples, "--effort", "plain", *flags)["tensors"]["x"]["range"]


def squared_error(values, ends):
    step = (ends[1] - ends[0]) / 255
    return np.mean((np.rint(np.clip(values, *ends) / step) * step - values) ** 2)


def test_each_method_gives_the_range_that_it_stands_for(quench):
    graph = two_layers()
    samples = heavy_tailed(graph, 16)
    values = samples["x"].astype(np.float64)

    def chosen(*flags):
        return input_range(quench, graph, samples, "--method", *flags)

    whole = [values.min(), values.max()]
    np.testing.assert_allclose(chosen("minmax"), whole, rtol=1e-6)
    np.testing.assert_allclose(
        chosen("percentile", "--percentile", 99.9), np.percentile(values, [0.1, 99.9]), rtol=0.02
    )
    shares = np.linspace(0.2, 1, 9)
    tried = [squared_error(values, [a * whole[0], b * whole[1]]) for a in shares for b in shares]
    assert squared_error(values, chosen("mse")) < 1.05 * min(tried)
    low, high = chosen("kl")
    assert high - low < 0.9 * np.ptp(values)
    assert np.mean((values < low) | (values > high)) < 1e-3


def test_the_default_ignores_the_extremes_of_a_channel_that_no_layer_reads(quench):
    graph = Graph()
    weights = graph.weights(8, 4, 3, 3)
    weights[:, 0] = 0
    graph.output(graph.op("Conv", graph.input([1, 4, 16, 16]), weights))
    samples = graph.samples(8)
    samples["x"][:, :, 0] *= 20
    assert scheme_of(quench, graph, samples)["tensors"]["x"]["range"][1] < 6
    assert input_range(quench, graph, samples, "--method", "mse")[1] > 40


@pytest.mark.parametrize(
    "flags", [(), ("--method", "kl"), ("--effort", "plain"), ("--precision", "int4")]
)
def test_saved_statistics_give_the_artifact_that_the_samples_do(quench, flags):
    graph = two_layers()
    samples = heavy_tailed(graph, 4)
    quench.compile(graph, samples, "--save-stats", "stats.npz", "--precision", "int16")
    quench.compile(graph, samples, *flags)
    quench("compile", "model.onnx", "-o", "again.qm", "--stats", "stats.npz", *flags)
    assert (quench.folder / "again.qm").read_bytes() == (quench.folder / "model.qm").read_bytes()


def test_merged_statistics_are_those_of_all_the_samples(quench):
    graph = two_layers()
    samples = heavy_tailed(graph, 9)
    parts = [{"x": part} for part in np.split(samples["x"], 3)]
    for index, part in enumerate(parts[:2]):
        quench.compile(graph, part, "--save-stats", f"{index}.npz")
    flags = ("--effort", "plain")
    merged = scheme_of(quench, graph, parts[2], "--stats", "0.npz", "--stats", "1.npz", *flags)
    assert quench.json("inspect", "model.qm")["options"]["calibration_samples"] == 9
    assert merged == scheme_of(quench, graph, samples, *flags)
    assert merged != scheme_of(quench, graph, parts[2], *flags)


def test_statistics_that_do_not_belong_are_refused(quench):
    graph = two_layers()
    quench.compile(graph, graph.samples(2), "--save-stats", "stats.npz")
    arrays = quench.load("stats.npz")
    quench.save("short.npz", arrays | {"counts": arrays["counts"][:-1]})
    quench.save("retyped.npz", arrays | {"lowest": arrays["lowest"].astype(np.float64)})
    quench.save("newer.npz", {"quench_statistics": np.array([2])})

    def refusal(*flags):
        return quench.refusal("compile", "model.onnx", "-o", "a.qm", "--stats", *flags)

    assert "incomplete" in refusal("short.npz")
    assert "incomplete" in refusal("retyped.npz")
    assert "version 2, but this Quench reads version 1; upgrade" in refusal("newer.npz")
    assert "holds no statistics" in refusal("calibration.npz")
    assert "other options for the graph" in refusal("stats.npz", "--outputs", "relu1")
    assert "would overwrite" in refusal("stats.npz", "--save-stats", "stats.npz")
    quench.compile(two_layers(seed=1))
    assert "another model" in refusal("stats.npz")


def test_saved_files_notice_that_external_weights_changed(quench):
    graph = two_layers()
    samples = quench.save("calibration.npz", graph.samples(2))
    external = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(graph.model, quench.folder / "model.onnx", **external)
    command = ("compile", "model.onnx", "-o", "a.qm")
    saving = ("--save-stats", "stats.npz", "--save-scheme", "scheme.json")
    quench(*command, "--calib", samples, "--effort", "plain", *saving)
    weights = quench.folder / "weights.bin"
    both = (quench.folder / "model.onnx").read_bytes() + weights.read_bytes()
    assert quench.json("inspect", "a.qm")["source_sha256"] == hashlib.sha256(both).hexdigest()
    quench(*command, "--stats", "stats.npz", "--effort", "plain")
    (np.fromfile(weights, np.float32) * 10).tofile(weights)
    assert "a file other than" in quench("compare", "model.onnx", "a.qm", "--data", samples).stderr
    assert "another model" in quench.refusal(*command, "--stats", "stats.npz", "--effort", "plain")
    assert "another ONNX file" in quench(*command, "--scheme", "scheme.json").stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--percentile 99", "without --method percentile"),
        ("--method percentile --percentile 30", "above 50"),
        ("--precision int16 --method kl", "--method has no effect in int16"),
        ("--precision f32 --save-scheme s.json", "--save-scheme has no effect"),
        ("--save-scheme s --save-stats ./s", "two outputs"),
        ("--holdout calibration.npz", "--holdout has no effect"),
        ("--labels calibration.npz", "--labels has no effect"),
    ],
)
def test_an_option_without_effect_is_refused(quench, flags, cause):
    graph = two_layers()
    quench.compile(graph, graph.samples(1))
    command = ("compile", "model.onnx", "-o", "a.qm", "--calib", "calibration.npz")
    assert cause in quench.refusal(*command, *flags.split())


@pytest.mark.parametrize("size", [4, 1024])
def test_statistics_for_another_constant_or_preprocessing_are_refused(quench, size):
    graph = Graph()
    y = graph.conv(graph.op("Mul", graph.input([1, 3, 2, size]), graph.input([size], name="k")), 4)
    for value in (1, 2):
        np.save(quench.folder / f"{value}.npy", np.arange(size, dtype=np.float32) * value)
    samples = {"x": graph.output(y).samples(2)["x"]}
    quench.compile(graph, samples, "--const", "k=1.npy", "--mean", 9, "--save-stats", "stats.npz")
    command = ("compile", "model.onnx", "-o", "a.qm", "--stats", "stats.npz", "--const")
    assert "--const" in quench.refusal(*command, "k=2.npy", "--mean", 9)
    assert "another --mean" in quench.refusal(*command, "k=1.npy")
    quench(*command, "k=1.npy", "--mean", 9)
    # What counts is the value that the model sees, and not the file's bytes.
    np.save(quench.folder / "wide.npy", np.arange(size, dtype=np.float64))
    quench(*command, "k=wide.npy", "--mean", 9)
    np.save(quench.folder / "bits.npy", np.arange(size, dtype=np.float32).view(np.int32))
    assert "--const" in quench.refusal(*command, "k=bits.npy", "--mean", 9)
