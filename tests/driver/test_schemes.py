"""A scheme is saved, edited, and compiled again without data."""

import json

import numpy as np
import onnx
import pytest

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph

LOUDNESS = np.geomspace(0.01, 1, 32)


def mapped_channels(seed=0):
    """Its input is smoothed, and channels are equalized through ReLU and after hard swish."""
    graph = Graph(seed)
    x = graph.input([1, 8, 32])
    for name, activation in (("first", "Relu"), ('odd "name"', "HardSwish")):
        weights = graph.weights(32, 32) * LOUDNESS / LOUDNESS[:, None]
        x = graph.op(activation, graph.op("MatMul", x, weights, name=name), name=activation)
    graph.output(graph.op("MatMul", x, graph.weights(32, 32) / LOUDNESS[:, None], name="y"))
    return graph


class Saved:
    def __init__(self, quench, *flags):
        self.quench = quench
        self.graph = mapped_channels()
        self.samples = {"x": self.graph.samples(64)["x"] * LOUDNESS.astype(np.float32)}
        quench.compile(self.graph, self.samples, "--save-scheme", "scheme.json", *flags)
        self.scheme = json.loads((quench.folder / "scheme.json").read_text())
        self.first = quench.run(self.samples)["y"]

    def command(self, *flags):
        (self.quench.folder / "edited.json").write_text(json.dumps(self.scheme, indent=1))
        return ("compile", "model.onnx", "-o", "model.qm", "--scheme", "edited.json", *flags)

    def precisions(self, *flags):
        ops = self.quench.json(*self.command(*flags))["ops"]
        return [op["precision"] for op in ops if op["kind"] == "linear"]

    def accuracy(self):
        return sqnr_db(self.graph.expected(self.samples)["y"], self.quench.run(self.samples)["y"])


@pytest.mark.parametrize("flags", ["", "--precision int4", "--precision int16", "--min-sqnr 40"])
def test_an_unedited_scheme_gives_the_same_results_and_the_same_scheme(quench, flags):
    saved = Saved(quench, *flags.split())
    quench(*saved.command("--save-scheme", "again.json"))
    np.testing.assert_array_equal(quench.run(saved.samples)["y"], saved.first)
    assert (quench.folder / "again.json").read_text() == (quench.folder / "scheme.json").read_text()


def test_edited_precisions_take_effect(quench):
    saved = Saved(quench)
    assert {"x", "Relu", "HardSwish"} <= set(saved.scheme["channels"])
    before = saved.accuracy()
    saved.scheme["layers"]["first"]["precision"] = "f32"
    saved.scheme["layers"]["y"]["precision"] = "int16"
    assert saved.precisions() == ["f32", "int8", "int16"]
    assert saved.accuracy() > before + 2
    (quench.folder / "rules.json").write_text('{"op": "MatMul", "precision": "f32"}')
    assert saved.precisions("--rules", "rules.json") == ["f32"] * 3
    assert saved.accuracy() > 100


def test_an_edited_range_becomes_the_scale(quench):
    saved = Saved(quench)
    saved.scheme["tensors"]["Relu"]["range"] = [0, 25.5]
    quench(*saved.command())
    tensors = quench.dump({"x": saved.samples["x"][0]}, "--engine", "simulator")
    assert next(each["scale"] for each in tensors if each["name"] == "Relu") == pytest.approx(0.1)


def test_the_image_options_and_input_ranges_carry_over(quench):
    graph = Graph()
    graph.output(graph.conv(graph.input([1, 3, 8, 8]), 4))
    flags = ("--mean", "1,2,3", "--color", "bgr", "--save-scheme", "scheme.json")
    image = quench.compile(graph, graph.samples(2), *flags)["image"]
    assert quench.compile(graph, None, "--scheme", "scheme.json")["image"] == image
    changed = quench.compile(graph, None, "--scheme", "scheme.json", "--color", "rgb")["image"]
    assert changed == image | {"color": "rgb"}
    data = quench.save("loud.npz", {"x": 255 * graph.samples(2)["x"]})
    assert "far outside" in quench("compare", "model.onnx", "model.qm", "--data", data).stderr


def test_a_retrained_model_does_not_get_the_old_weights(quench):
    saved = Saved(quench)
    saved.graph = mapped_channels(seed=1)
    quench.compile(saved.graph)
    warnings = quench(*saved.command()).stderr
    assert "another ONNX file" in warnings
    assert "the weights of 3 of the scheme's layers" in warnings
    assert saved.accuracy() > 10


def test_what_onnx_does_not_name_goes_by_its_node_or_its_source(quench):
    graph = Graph()
    x = graph.op("Cast", graph.input([1, 3, 6, 6]), to=onnx.TensorProto.FLOAT16, name="half")
    weights = graph.op("Cast", graph.weights(4, 3, 3, 3), to=onnx.TensorProto.FLOAT16)
    x = graph.op("Cast", graph.op("Conv", x, weights, name="stem"), to=onnx.TensorProto.FLOAT)
    x = graph.op("Add", graph.conv(x, 4, name="conv"), graph.weights(4, 4, 4), name="shift")
    x = graph.op("Pow", graph.op("Reshape", x, [4, 16], name="rows"), 3.0, name="cube")
    graph.output(graph.op("MatMul", x, graph.weights(16, 2), name="y"))
    quench.compile(graph, graph.samples(2), "--save-scheme", "scheme.json")
    scheme = json.loads((quench.folder / "scheme.json").read_text())
    assert list(scheme["layers"]) == ["stem", "conv", "shift", "cube", "cube#mul", "y"]
    generated = [name for name in scheme["tensors"] if "#" in name]
    assert generated == [
        "half#cast",
        "half#transpose",
        "shift#constant",
        "cube#mul",
        "cube#transpose",
    ]


def two_directions(*order):
    """Two layers with one name, as the directions of a recurrent node have."""
    graph = Graph()
    x = graph.input([1, 8])
    for node in order:
        graph.op("MatMul", x, graph.weights(8, 8), name=node)
    for node in graph.model.graph.node:
        node.name = "both"
    return graph.output("forward", "backward")


def test_a_numbered_name_never_passes_to_another_layer(quench):
    graph = two_directions("forward", "backward")
    quench.compile(graph, graph.samples(4), "--save-scheme", "scheme.json", "--effort", "plain")
    scheme = json.loads((quench.folder / "scheme.json").read_text())
    assert list(scheme["layers"]) == ["both", "both#linear"]
    quench.compile(two_directions("backward", "forward"))
    command = ("compile", "model.onnx", "-o", "model.qm", "--scheme", "scheme.json")
    assert "delete the key 'graph'" in quench.refusal(*command)
    del scheme["graph"]
    (quench.folder / "scheme.json").write_text(json.dumps(scheme))
    quench(*command)


def test_a_scheme_serves_another_size_of_the_same_graph(quench):
    graph = Graph()
    graph.output(graph.conv(graph.op("Relu", graph.conv(graph.input([1, 3, "h", 8]), 4)), 2))
    samples = {"x": np.float32(graph.random.normal(size=(4, 1, 3, 8, 8)))}
    quench.compile(graph, samples, "--save-scheme", "scheme.json")
    expected = quench.run(samples)
    quench.compile(graph, None, "--scheme", "scheme.json", "--dim", "h=4..16")
    np.testing.assert_equal(quench.run(samples), expected)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("quench_scheme",), 2, "version 2"),
        (("graph",), "0123456789abcdef", "a graph with other layers"),
        (("layer",), {}, "'layers'"),
        (("layers", "frist"), {"precision": "f32"}, "nearest are 'first'"),
        (("layers", "first", "precision"), "int3", "'int3' is not one of"),
        (("tensors", "Relu"), {}, "needs a range for tensor 'Relu'"),
        (("tensors", "Relu", "range"), [6, 0], "low end and then the high end"),
        (("tensors", "Relu", "range"), [0, 1e60], "too large"),
        (("channels", "Relu"), {}, "tensors that it is tied to"),
        (("channels", "x", "factors"), [1, 2], "has 32 channels, not 2"),
        (("channels", "x", "factors"), [0] * 32, "not positive"),
        (("channels", "y"), {"equalization": [2] * 32}, "cannot be equalized"),
        (("weights", "first", "fit"), "AAAA", "is damaged"),
    ],
)
def test_a_bad_edit_is_refused_with_its_place(quench, path, value, cause):
    saved = Saved(quench)
    entry = saved.scheme
    for key in path[:-1]:
        entry = entry[key]
    entry[path[-1]] = value
    message = quench.refusal(*saved.command())
    assert "edited.json" in message
    assert cause in message


def test_options_that_the_scheme_has_settled_are_refused(quench):
    saved = Saved(quench)
    assert "no effect with --scheme" in quench.refusal(*saved.command("--precision", "int4"))
