"""Inputs and outputs that are exposed as integers, with their scales."""

import numpy as np
import onnx
import pytest
from PIL import Image

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph

BOTH = ("--integer-inputs", "--integer-outputs")


def network():
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 3, 8, 8]), 8, (3, 3), pads=[1] * 4))
    scores = graph.op("Softmax", graph.conv(x, 5), axis=1, name="scores")
    return graph.output(graph.conv(x, 4, name="y"), scores)


def quantized(reals, port):
    limits = np.iinfo(port["type"].replace("i", "int"))
    steps = np.rint(reals / np.float32(port["scale"])) + port["zero_point"]
    return steps.clip(limits.min, limits.max).astype(limits.dtype)


def real(integers, port):
    return (integers.astype(np.float32) - port["zero_point"]) * np.float32(port["scale"])


@pytest.mark.parametrize(("precision", "element"), [("int8", "i8"), ("int16", "i16")])
def test_the_integers_stand_for_what_float_ports_give(quench, precision, element):
    graph = network()
    samples = graph.samples(8)
    quench.compile(graph, samples, "--precision", precision)
    expected = quench.run(samples)
    summary = quench.compile(graph, samples, "--precision", precision, *BOTH)
    assert {port["type"] for port in summary["inputs"] + summary["outputs"]} == {element}
    integers = {"x": quantized(samples["x"], summary["inputs"][0])}
    for given in (integers, samples):
        actual = quench.run(given)
        for port in summary["outputs"]:
            error = real(actual[port["name"]], port) - expected[port["name"]]
            # Scores peak higher after rounding than calibration has seen them in float.
            inside = actual[port["name"]] < np.iinfo(actual[port["name"]].dtype).max
            inside &= actual[port["name"]] > np.iinfo(actual[port["name"]].dtype).min
            assert inside.mean() > 0.9
            assert np.abs(error[inside]).max() <= 0.51 * port["scale"]
    quench.assert_engines_agree(integers)


def test_compare_and_budgets_count_the_rounding_of_the_ports(quench):
    graph = network()
    samples = graph.samples(8)
    summary = quench.compile(graph, samples, *BOTH)
    expected, actual = graph.expected(samples)["y"], quench.run(samples)["y"]
    oracle = pytest.approx(sqnr_db(expected, real(actual, summary["outputs"][0])), abs=0.01)
    assert summary["accuracy"]["outputs"][0]["sqnr_db"] == oracle
    command = ("compare", "model.onnx", "model.qm", "--report", "page.html", "--data")
    assert quench.json(*command, "data.npz")["outputs"][0]["sqnr_db"] == oracle
    quench.save("integers.npz", {"x": quantized(samples["x"], summary["inputs"][0])})
    assert quench.json(*command, "integers.npz")["outputs"][0]["sqnr_db"] > 30
    assert quench.compile(graph, samples, *BOTH, "--min-sqnr", 20)["budget"]["met"]


def lopsided_features(graph):
    return graph.op("MatMul", graph.input([1, 8, 3]), graph.weights(3, 4), name="y")


def normalized_in_the_model(graph):
    x = graph.op("Sub", graph.input([1, 3, 8, 3]), np.reshape([1.0, 2, 3], (3, 1, 1)))
    return graph.conv(x, 4, (3, 3), pads=[1] * 4, name="y")


def added_to_the_result(graph):
    x = graph.input([1, 3, 8, 3])
    return graph.op("Add", x, graph.conv(x, 3), name="y")


@pytest.mark.parametrize("model", [lopsided_features, normalized_in_the_model, added_to_the_result])
@pytest.mark.parametrize(
    ("flags", "element", "least_db"),
    [
        ([], "i8", 30),
        (["--precision", "int16"], "i16", 40),
        (["--precision", "f16"], "i16", 60),
        (["--min-sqnr", 70], "i16", 70),
    ],
)
def test_any_calibrated_input_can_be_integers(quench, model, flags, element, least_db):
    graph = Graph()
    graph.output(model(graph))
    samples = {"x": graph.samples(12)["x"] * np.float32([1, 3, 0.1])}
    summary = quench.compile(graph, samples, *BOTH, *flags, "--save-scheme", "scheme.json")
    (port,), (output,) = summary["inputs"], summary["outputs"]
    assert (port["type"], output["type"]) == (element, element)
    integers = {"x": quantized(samples["x"], port)}
    expected = graph.expected(samples)["y"]
    assert sqnr_db(expected, real(quench.run(integers)["y"], output)) > least_db
    quench.assert_engines_agree(integers)
    assert quench.compile(graph, None, *BOTH, "--scheme", "scheme.json")["inputs"] == [port]


def test_a_photo_is_quantized_for_the_input(quench):
    pixels = np.random.default_rng(1).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(quench.folder / "photo.png")
    results = []
    for flags in ([], ["--integer-inputs"]):
        quench.compile(network(), None, "--calib", "photo.png", "--mean", 90, "--std", 40, *flags)
        quench("run", "model.qm", "photo.png", "-o", "photo.npz")
        results.append(quench.load("photo.npz")["y"])
    np.testing.assert_array_equal(*results)


def test_a_scheme_has_the_scales_only_if_it_was_saved_with_them(quench):
    graph = network()
    samples = graph.samples(4)
    first = quench.compile(graph, samples, *BOTH, "--save-scheme", "with.json")
    again = quench.compile(graph, None, *BOTH, "--scheme", "with.json")
    assert (again["inputs"], again["outputs"]) == (first["inputs"], first["outputs"])
    quench.compile(graph, samples, "--save-scheme", "without.json")
    command = ("compile", "model.onnx", "-o", "model.qm", "--scheme", "without.json", *BOTH)
    assert "'y' has no scale" in quench.refusal(*command)


def test_a_quantized_model_shows_its_own_scales(quench):
    graph = network()
    inner = quench.compile(graph, graph.samples(4), "--integer-inputs")["inputs"]
    quench("export", "model.onnx", "--calib", "calibration.npz", "-o", "qdq.onnx")
    assert quench.json("compile", "qdq.onnx", "-o", "qdq.qm", "--integer-inputs")["inputs"] == inner


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["compile", "--integer-inputs"], "'x' has no scale"),
        (["compile", "--integer-outputs", "--precision", "int8"], "'y' has no scale"),
        (["export", "--integer-outputs"], "no scales on its ports"),
    ],
)
def test_refusals(quench, command, message):
    onnx.save(network().model, quench.folder / "model.onnx")
    assert message in quench.refusal(*command, "model.onnx", "-o", "out")


def test_an_output_that_repeats_another_has_its_scale(quench):
    graph = network()
    graph.output(graph.op("Identity", "y", name="again"))
    ports = {
        port["name"]: port for port in quench.compile(graph, graph.samples(4), *BOTH)["outputs"]
    }
    assert ports["y"]["scale"] > 0
    assert ports["again"] == ports["y"] | {"name": "again"}


@pytest.mark.parametrize(("precision", "element"), [("int8", "i8"), ("int16", "i16")])
def test_a_constant_output_is_integers_too(quench, precision, element):
    graph = network()
    anchors = np.float32([[8, 16.5, 32], [-3, 0, 100]])
    # These have the same integers, and only their scales differ.
    constants = {"anchors": anchors, "doubled": 2 * anchors}
    graph.output(*(graph.op("Identity", each, name=name) for name, each in constants.items()))
    samples = graph.samples(4)
    flags = ("--precision", precision, "--save-scheme", "scheme.json")
    ports = quench.compile(graph, samples, "--integer-outputs", *flags)["outputs"][-2:]
    results = quench.run({"x": samples["x"][0]})
    for port, (name, expected) in zip(ports, constants.items(), strict=True):
        assert (port["name"], port["type"]) == (name, element)
        assert port["scale"] < np.ptp(expected) / {"i8": 250, "i16": 10_000}[element]
        np.testing.assert_allclose(real(results[name], port), expected, atol=port["scale"] / 2)
    scheme = ("--integer-outputs", "--scheme", "scheme.json")
    parts = quench.json("split", "model.onnx", *scheme, "--parts", 2, "-o", "parts")["parts"]
    assert [each["scale"] for each in parts[1]["outputs"][-2:]] == [each["scale"] for each in ports]
    assert quench.compile(graph, None, *scheme)["outputs"][-2:] == ports
