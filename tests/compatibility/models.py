"""What each frozen artifact is made from. `freeze.py` compiles each case once."""

import dataclasses
from collections.abc import Callable

import numpy as np
import onnx
from PIL import Image

from tests.compatibility import op_models
from tests.compatibility.frozen import PHOTO
from tests.support.onnx_graph import Graph
from tests.support.size_sweep import expected

SAME = {"pads": [1] * 4}
OPENCL = ("--target", "opencl,cpu", "--require-target")
TWO_PLACES = '[{"op": "conv", "target": "opencl"}, {"node": "y", "target": "npu"}]'
NPU = ("--target", "npu,cpu")
# Float sums may be reordered, and where they are then rounded to f16, that rounding may flip.
F32_TOLERANCE = 1e-4
F16_TOLERANCE = 1e-2


@dataclasses.dataclass
class Case:
    """Without `sqnr_db`, ONNX Runtime's own results are kept.

    With it, Quench's are, and they must be that near to ONNX Runtime's.
    """

    model: onnx.ModelProto
    samples: list
    flags: tuple = ()
    calibration: dict | None = None
    sqnr_db: float | None = None
    tolerance: float = F32_TOLERANCE
    # Gives ONNX Runtime's results for the model and the samples.
    oracle: Callable = expected


def unstacked(stacks):
    return [dict(zip(stacks, each, strict=True)) for each in zip(*stacks.values(), strict=True)]


def in_f32(graph, *flags):
    return Case(graph.model, unstacked(graph.samples(1)), flags)


def with_narrow_floats(graph, precision, sqnr_db, tolerance=F32_TOLERANCE):
    samples = unstacked(graph.samples(2))
    return Case(graph.model, samples, ("--precision", precision), None, sqnr_db, tolerance)


def calibrated(graph, *flags, sqnr_db=30):
    stacks = graph.samples(32)
    return Case(graph.model, unstacked(stacks)[:2], flags, stacks, sqnr_db, tolerance=0)


def cnn(channels=3):
    """Every kind of weights: dense, depthwise, grouped, transposed and linear."""
    graph = Graph()
    x = graph.conv(graph.input([1, channels, 6, 6]), 16, (3, 3), **SAME)
    x = graph.conv(graph.op("Relu", x), 16, (3, 3), group=16)
    x = graph.conv_transpose(graph.conv(x, 4, group=2), 3, (2, 2), strides=[2, 1])
    x = graph.op("Flatten", graph.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 1]))
    return graph.output(graph.op("Gemm", x, graph.weights(14, 48), transB=1, name="y"))


def integer_ops():
    """Each op that can have a rescale, between two convolutions."""
    graph = Graph()
    op = graph.op
    x = graph.conv(graph.input([1, 4, 4, 4]), 4)
    x = op("Add", x, graph.conv(op("Tanh", x), 4))
    x = op("Resize", x, "", [1, 1, 1.5, 1.5], mode="linear")
    x = graph.conv(op("AveragePool", x, kernel_shape=[3, 3]), 4)
    x = graph.conv(op("Mul", x, op("Sigmoid", graph.conv(op("ReduceMean", x, [2, 3]), 4))), 4)
    x = op("MatMul", x, graph.conv(x, 4))
    return graph.output(graph.conv(x, 2, name="y"))


def quiet_channels():
    """The quantizer scales the channels between its two layers."""
    graph = Graph()
    loudness = np.geomspace(0.01, 1, 8)[:, None, None]
    x = graph.op("Conv", graph.input([1, 4, 3, 3]), graph.weights(8, 4, 1, 1) * loudness[:, None])
    weights = graph.weights(2, 8, 1, 1) / loudness
    return graph.output(graph.op("Conv", graph.op("Relu", x), weights, name="y"))


def large_images(side, channels):
    """Its ports are small, and the tensors between its layers are not."""
    graph = Graph()
    x = graph.op("Resize", graph.input([1, 2, 4, 4]), "", [1, 1, side / 4, side / 4], mode="linear")
    x = graph.op("Relu", graph.conv(x, channels))
    x = graph.conv(graph.conv(x, channels, (3, 3), group=channels, **SAME), 2)
    x = graph.op("MaxPool", x, kernel_shape=[side // 4] * 2, strides=[side // 4] * 2)
    return graph.output(graph.conv(x, 2, name="y"))


def layers(count):
    """No two have the same shapes."""
    graph = Graph()
    x = graph.input([1, 4, count + 3, count + 3])
    for _ in range(count):
        x = graph.op("Tanh", graph.conv(x, 4, (3, 3), pads=[1, 1, 0, 0]))
    return graph.output(graph.conv(x, 2, name="y"))


def agreements():
    """It has tensors of each class that golden vectors tell apart."""
    graph = Graph()
    x = graph.input([2, 8])
    y = graph.op("MatMul", x, graph.weights(8, 4))
    half = graph.op("Cast", y, to=onnx.TensorProto.FLOAT16)
    return graph.output(y, half, graph.op("ArgMax", y, axis=1), graph.op("ArgMax", x, axis=1))


def project():
    """The model of the frozen scheme, rules and recipe, which gives each of their parts a use."""
    graph = Graph()
    op = graph.op
    loudness = np.geomspace(0.02, 1, 8)[:, None, None]
    weights = graph.weights(8, 3, 3, 3) * loudness[:, None]
    x = op(
        "Relu", op("Conv", graph.input([1, 3, 6, 6]), weights, name="stem/conv"), name="stem/relu"
    )
    x = op("Conv", x, graph.weights(8, 8, 1, 1) / loudness, name="body/mix")
    x = graph.conv(op("Relu", x, name="body/relu"), 8, (3, 3), group=8, name="body/depthwise")
    x = op("Flatten", x, name="head/flatten")
    x = op(
        "LayerNormalization", x, np.geomspace(0.1, 3, 32), np.linspace(-4, 4, 32), name="head/norm"
    )
    return graph.output(op("Gemm", x, graph.weights(4, 32), transB=1, name="head/logits"))


def recurrent():
    """A GRU, and then attention as exporters spell it out."""
    graph = Graph()
    op = graph.op
    weights = graph.weights(1, 6, 2) * 2, graph.weights(1, 6, 2), graph.weights(1, 12)
    x = op("GRU", graph.input([4, 1, 2]), *weights, hidden_size=2, name="gru")
    x = op("Reshape", x, [1, 1, 4, 2])
    query, key, value = (op("MatMul", x, graph.weights(2, 2)) for _ in range(3))
    scores = op("Mul", op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2])), 0.7)
    x = op("MatMul", op("Softmax", scores), value)
    return graph.output(op("MatMul", x, graph.weights(2, 3), name="y"))


def streaming():
    graph = Graph()
    x, state = graph.input([1, 4]), graph.input([1, 4], "state")
    both = graph.op("Concat", x, state, axis=1)
    after = graph.op("Tanh", graph.op("MatMul", both, graph.weights(8, 4)), name="next")
    graph.output(graph.op("MatMul", after, graph.weights(4, 2), name="y"), after)

    def fed_back(model, frames):
        results = [{"next": np.zeros((1, 4), np.float32)}]
        for frame in frames:
            results += expected(model, [frame | {"state": results[-1]["next"]}])
        return results[1:]

    frames = unstacked({"x": graph.samples(3)["x"]})
    return Case(graph.model, frames, ("--state", "next=state"), oracle=fed_back)


def from_pixels(port, shape, prepare, *flags, sqnr_db=None):
    """`prepare` makes the model's input from the pixels, both channels last."""
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    x = np.float32(prepare(pixels)).transpose(2, 0, 1)[None]
    graph = Graph()
    graph.output(graph.conv(graph.input(x.shape), 2, (3, 3), name="y"))
    sample = {port: pixels if port == PHOTO else pixels[None]}
    results = expected(graph.model, [{"x": x}])
    return Case(graph.model, [sample], flags, None, sqnr_db, oracle=lambda *_: results)


def letterboxed(bgr):
    small = np.array(Image.fromarray(bgr).resize((6, 3), Image.Resampling.BILINEAR))
    padded = np.pad(small, [(0, 3), (0, 0), (0, 0)], constant_values=114)
    return (padded[..., ::-1] - [120.0, 110, 100]) / [60, 50, 40]


def photo():
    flags = ("--color", "bgr", "--resize", "crop", "--mean", "90,100,110", "--std", 64)
    return from_pixels(PHOTO, (4, 8, 3), lambda x: (x[:, 2:6, ::-1] - [90, 100, 110]) / 64, *flags)


def frame():
    flags = ("--frame", "12x6", "--frame-color", "bgr", "--resize", "letterbox")
    normalization = ("--mean", "120,110,100", "--std", "60,50,40")
    return from_pixels("x", (6, 12, 3), letterboxed, *flags, *normalization, sqnr_db=35)


def gray_frame():
    flags = ("--frame", "4x4", "--frame-color", "gray", "--color", "gray", "--std", 255)
    return from_pixels("x", (4, 4, 1), lambda x: x / 255, *flags)


def integers():
    graph, samples = op_models.integers()
    return Case(graph.model, samples)


CASES = {
    "elementwise": lambda: in_f32(op_models.elementwise()),
    "integers": integers,
    "windows": lambda: in_f32(op_models.windows()),
    "resizes": lambda: in_f32(op_models.resizes()),
    "old_resize": lambda: in_f32(op_models.old_resize()),
    "lines": lambda: in_f32(op_models.lines()),
    "sequences": lambda: in_f32(op_models.sequences()),
    "movement": lambda: in_f32(op_models.movement()),
    "sizes": lambda: Case(*op_models.sizes(), ("--dim", "n=2..9")),
    "choices": lambda: Case(*op_models.choices(), ("--max-passes", 3)),
    "cnn_f16": lambda: with_narrow_floats(cnn(), "f16", 60, F16_TOLERANCE),
    "cnn_int8_weights": lambda: with_narrow_floats(cnn(), "int8_weights", 40),
    "cnn_int4_weights": lambda: with_narrow_floats(cnn(), "int4_weights", 20),
    "cnn_int16": lambda: calibrated(cnn(), "--precision", "int16", sqnr_db=40),
    "cnn_int8": lambda: calibrated(cnn(), "--integer-inputs", "--integer-outputs"),
    "cnn_int4": lambda: calibrated(cnn(), "--precision", "int4", sqnr_db=20),
    "cnn_arm_matrices": lambda: calibrated(cnn(channels=8), "--cpu", "cortex-a710"),
    "integer_ops": lambda: calibrated(integer_ops(), "--effort", "plain"),
    "quiet_channels": lambda: calibrated(quiet_channels()),
    "clipped_channels": lambda: calibrated(
        quiet_channels(), "--method", "percentile", "--percentile", 99, sqnr_db=20
    ),
    "bands": lambda: in_f32(large_images(96, 32)),
    "microcontroller": lambda: calibrated(large_images(24, 16), "--cpu", "cortex-m4"),
    "streaming": streaming,
    "photo": photo,
    "frame": frame,
    "gray_frame": gray_frame,
    "hints": lambda: calibrated(layers(7), "--tuning", "tuning.json"),
    "npu": lambda: calibrated(cnn(), *NPU, "--fast-memory", 256, "--target-option", "most_ops=50"),
    "npu_stripped": lambda: calibrated(layers(1), *NPU, "--strip-portable"),
    "two_targets": lambda: calibrated(
        layers(1), "--target", "opencl,npu", "--placement", TWO_PLACES
    ),
    "opencl_stripped": lambda: calibrated(layers(1), *OPENCL, "--strip-portable"),
}
