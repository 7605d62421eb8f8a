"""Artifacts that take camera frames. Pillow, NumPy and ONNX Runtime do the same work apart."""

import numpy as np
import onnx
import pytest
from PIL import Image

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph, identity

HEIGHT, WIDTH = 12, 16
MEAN, STD = np.array([123.675, 116.28, 103.53]), np.array([58.4, 57.1, 30.2])
IMAGENET = ("--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD)))
OWN_SIZE = ("--frame", f"{WIDTH}x{HEIGHT}")


def frames(count, height=HEIGHT, width=WIDTH, channels=3):
    return np.random.default_rng(5).integers(0, 256, (count, 1, height, width, channels), np.uint8)


def channels_first(images):
    return np.moveaxis(images, -1, -3).astype(np.float32)


def cnn(pad, channels=3):
    graph = Graph()
    x = graph.conv(graph.input([1, channels, HEIGHT, WIDTH]), 8, (3, 3), pads=[pad] * 4, name="a")
    return graph.output(graph.conv(graph.op("Relu", x), 4, name="y"))


def kinds_before_conv(summary):
    kinds = [op["kind"] for op in summary["ops"]]
    return kinds[: kinds.index("conv")]


@pytest.mark.parametrize("pad", [0, 1])
@pytest.mark.parametrize(("color", "frame_color"), [("rgb", "rgb"), ("bgr", "rgb"), ("rgb", "bgr")])
def test_the_first_layer_takes_over_the_swap_and_the_normalization(quench, pad, color, frame_color):
    graph, given = cnn(pad), frames(3)
    flags = (*OWN_SIZE, *IMAGENET, "--color", color, "--frame-color", frame_color)
    summary = quench.compile(graph, None, *flags)
    (port,) = summary["inputs"]
    assert (port["name"], port["type"], port["shape"]) == ("x", "u8", [1, HEIGHT, WIDTH, 3])
    assert len(kinds_before_conv(summary)) == 2, "a cast and a shift"
    ordered = given if color == frame_color else given[..., ::-1]
    expected = graph.expected({"x": channels_first((ordered - MEAN) / STD)})["y"]
    np.testing.assert_allclose(quench.run({"x": given})["y"], expected, atol=2e-5)


def test_convolutions_that_share_weights_each_take_over_the_normalization(quench):
    graph, given = Graph(), frames(2)
    x, weights = graph.input([1, 3, HEIGHT, WIDTH]), graph.constant(graph.weights(4, 3, 3, 3))
    graph.output(
        graph.op("Conv", x, weights, name="y"), graph.op("Conv", x, weights, pads=[1] * 4, name="z")
    )
    quench.compile(graph, None, *OWN_SIZE, *IMAGENET, "--frame-color", "bgr")
    actual = quench.run({"x": given})
    expected = graph.expected({"x": channels_first((given[..., ::-1] - MEAN) / STD)})
    for name in "yz":
        np.testing.assert_allclose(actual[name], expected[name], atol=2e-5)


@pytest.mark.parametrize(("pad", "mean"), [(0, "100.5,3,7"), (1, "120")])
def test_an_integer_first_layer_reads_the_pixels_unrounded(quench, pad, mean):
    dim = frames(8) // 3
    summary = quench.compile(cnn(pad), {"x": dim}, *OWN_SIZE, "--mean", mean, "--std", "3,50,70")
    assert kinds_before_conv(summary) == ["cast", "lookup"]
    bright = frames(1)
    tensors = quench.integers({"x": bright[0]}, "--engine", "simulator").values()
    assert any(np.array_equal(each, bright[0].astype(int) - 128) for each in tensors)


@pytest.mark.parametrize("pad", [0, 1])
@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_quantized_frames_are_accurate_and_exact(quench, pad, fit):
    given = {"x": frames(8, 31, 23)}
    flags = ("--frame", "23x31", "--resize", fit, "--color", "bgr", *IMAGENET)
    quench.compile(cnn(pad), None, *flags)
    expected = quench.run(given)["y"]
    assert quench.compile(cnn(pad), given, *flags)["exact"]
    measured = sqnr_db(expected, quench.run(given)["y"])
    assert measured > 30
    compared = quench.json("compare", "model.onnx", "model.qm", "--data", "data.npz")
    assert compared["outputs"][0]["sqnr_db"] == pytest.approx(measured, abs=0.01)
    assert {"a", "y"} <= {layer["name"] for layer in compared["layers"]}
    quench.assert_engines_agree(given)


@pytest.mark.parametrize(
    ("size", "fit", "scaled", "corner"),
    [
        ((100, 70), "stretch", (16, 12), (0, 0)),
        ((7, 5), "stretch", (16, 12), (0, 0)),
        ((96, 36), "crop", (32, 12), (0, 8)),
        ((32, 48), "crop", (16, 24), (6, 0)),
        ((64, 32), "letterbox", (16, 8), (0, 0)),
        ((24, 36), "letterbox", (8, 12), (0, 0)),
    ],
)
def test_resizing_agrees_with_pillow(quench, size, fit, scaled, corner):
    given = frames(1, size[1], size[0])
    flags = ("--frame", "x".join(map(str, size)), "--resize", fit)
    quench.compile(identity([1, HEIGHT, WIDTH, 3]), None, *flags)
    actual = quench.run({"x": given})["y"][0, 0]
    resized = np.asarray(Image.fromarray(given[0, 0]).resize(scaled, Image.Resampling.BILINEAR))
    part = resized[corner[0] :, corner[1] :][:HEIGHT, :WIDTH]
    rows, columns, _ = part.shape
    np.testing.assert_allclose(actual[:rows, :columns], part, atol=1)
    assert (actual[rows:] == 114).all()
    assert (actual[:, columns:] == 114).all()


@pytest.mark.parametrize("shape", [[1, 3, HEIGHT, WIDTH], [3, HEIGHT, WIDTH], [HEIGHT, WIDTH, 3]])
def test_a_model_without_a_convolution_gets_ops_of_its_own(quench, shape):
    given = frames(2)
    quench.compile(identity(shape), None, *OWN_SIZE, *IMAGENET, "--color", "bgr")
    expected = (given[..., ::-1] - MEAN) / STD
    expected = expected if shape[-1] == 3 else channels_first(expected)
    np.testing.assert_allclose(
        quench.run({"x": given})["y"], expected.reshape(2, *shape), atol=1e-5
    )


def test_gray_and_colour_convert_both_ways(quench):
    colour, gray = frames(1), frames(1, channels=1)
    flags = (*OWN_SIZE, "--frame-color")
    quench.compile(identity([1, 1, HEIGHT, WIDTH], onnx.TensorProto.UINT8), None, *flags, "bgr")
    luma = np.asarray(Image.fromarray(colour[0, 0, ..., ::-1]).convert("L"))
    np.testing.assert_allclose(quench.run({"x": colour})["y"][0, 0, 0], luma.astype(int), atol=1)
    quench.compile(identity([1, 3, HEIGHT, WIDTH]), None, *flags, "gray")
    np.testing.assert_array_equal(quench.run({"x": gray})["y"], channels_first(gray.repeat(3, -1)))
    summary = quench.compile(cnn(1, channels=1), None, *OWN_SIZE)
    assert summary["image"]["frame_color"] == "gray"
    expected = cnn(1, channels=1).expected({"x": channels_first(gray)})["y"]
    np.testing.assert_allclose(quench.run({"x": gray})["y"], expected, atol=1e-3)


def test_a_photo_becomes_a_frame(quench):
    given = frames(1, 3, 20)
    Image.fromarray(given[0, 0]).save(quench.folder / "photo.png")
    quench.compile(cnn(1), None, "--frame", "20x3", "--frame-color", "bgr", *IMAGENET)
    quench("run", "model.qm", "photo.png", "-o", "photo.npz")
    expected = quench.run({"x": given[0, ..., ::-1]})["y"]
    np.testing.assert_array_equal(quench.load("photo.npz")["y"], expected)


def test_saved_models_and_schemes_keep_the_frame(quench):
    flags = ("--frame", "20x30", *IMAGENET)
    quench.compile(cnn(1), {"x": frames(4, 30, 20)}, *flags, "--save-scheme", "scheme.json")
    quench("compile", "model.onnx", "-o", "saved.mlirbc", "--save-after", "import", *flags)
    quench("compile", "saved.mlirbc", "-o", "resumed.qm", "--calib", "calibration.npz")
    assert (quench.folder / "resumed.qm").read_bytes() == (quench.folder / "model.qm").read_bytes()
    again = ("compile", "model.onnx", "-o", "again.qm", "--scheme", "scheme.json")
    assert "--frame 20x30" in quench.refusal(*again)
    quench(*again, *flags)
    given = {"x": frames(1, 30, 20)}
    np.testing.assert_array_equal(
        quench.run(given, artifact="again.qm")["y"], quench.run(given)["y"]
    )


@pytest.mark.parametrize(
    ("shape", "flags", "message"),
    [
        ([1, 3, 8, 8], ["--frame", "640"], "as in 640x480"),
        ([1, 3, 8, 8], ["--frame", "0x4"], "each side must be in 1..16384"),
        ([1, 3, 8, 8], ["--frame-color", "bgr"], "no effect without --frame"),
        ([1, 3, 8, 8], ["--frame", "8x8", "--integer-inputs"], "no effect with --frame"),
        ([1, 3, 8, 8], ["--frame", "8x8", "--std", "0"], "is not finite"),
        ([1, 64], ["--frame", "8x8"], "is not shaped like one image"),
        ([1, 3, "h", 8], ["--frame", "8x8", "--dim", "h=4..8"], "needs a fixed shape"),
    ],
)
def test_refusals(quench, shape, flags, message):
    onnx.save(identity(shape).model, quench.folder / "model.onnx")
    assert message in quench.refusal("compile", "model.onnx", "-o", "model.qm", *flags)


def test_an_export_refuses_an_output_that_has_the_name_of_the_frame(quench):
    onnx.save(cnn(0).model, quench.folder / "model.onnx")
    command = ("export", "model.onnx", "-o", "out.onnx", "--outputs", "y,x")
    assert "output 'x' is no longer the input" in quench.refusal(*command, *OWN_SIZE)
    quench(*command)
    assert [each.name for each in onnx.load(quench.folder / "out.onnx").graph.output] == ["y", "x"]
