"""Writes the seeds in inputs/ with `quench`. Run it as `python -m tests.fuzz.make_seeds`."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.command import Quench
from tests.support.onnx_graph import Graph
from tests.targets.conftest import MIRROR
from tests.targets.manifests import NPU, SAME, STRICTEST, manifest_of

SEEDS = Path(__file__).parent / "inputs" / "artifact"


def tiny():
    graph = Graph()
    x = graph.input([1, 4])
    return graph.output(graph.op("Relu", graph.op("Add", x, x)))


def cnn():
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 3, 6, 6]), 4, (3, 3), **SAME))
    x = graph.op("Add", x, graph.conv(x, 4, (3, 3), group=4, **SAME))
    x = graph.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = graph.op("Flatten", graph.op("GlobalAveragePool", x))
    return graph.output(graph.op("Softmax", graph.op("Gemm", x, graph.weights(4, 3))))


def decoder():
    graph = Graph()
    x = graph.input([1, 2, 3, 3])
    larger = graph.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0], mode="linear")
    x = graph.op("Concat", larger, graph.conv_transpose(x, 2, (2, 2), strides=[2, 2]), axis=1)
    x = graph.op("Pad", graph.op("Sigmoid", x), [0, 0, 1, 0, 0, 0, 0, 1], mode="reflect")
    return graph.output(graph.op("Slice", x, [1], [6], [3], [2]))


def linear():
    graph = Graph()
    return graph.output(graph.op("MatMul", graph.input([2, 64]), graph.weights(64, 16)))


def sequence():
    graph = Graph()
    x = graph.op("LayerNormalization", graph.input([1, "n", 4]), graph.weights(4))
    scores = graph.op("MatMul", x, graph.op("Transpose", x, perm=[0, 2, 1]))
    x = graph.op("MatMul", graph.op("Softmax", scores), x)
    x = graph.op("Gather", graph.op("CumSum", x, 1), [3, 0, 1], axis=2)
    return graph.output(*graph.op("TopK", x, [2], results=2), graph.op("NonZero", x))


def recurrent():
    graph = Graph()
    weights = graph.weights(1, 8, 3), graph.weights(1, 8, 2)
    return graph.output(graph.op("LSTM", graph.input(["n", 1, 3]), *weights, hidden_size=2))


def convolution():
    graph = Graph()
    x = graph.conv(graph.input([1, 3, 4, 4]), 4, (3, 3), **SAME)
    return graph.output(graph.op("AveragePool", x, kernel_shape=[2, 2]))


def main(folder):
    quench = Quench(folder)
    os.environ["QUENCH_PLUGIN_PATH"] = str(folder)
    shutil.copy(MIRROR, folder / "quench_npu.so")
    manifest = manifest_of("npu") | {"quantization": STRICTEST}
    (folder / "quench_npu.json").write_text(json.dumps(manifest))
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(pixels).save(folder / "photo.png")

    def write(name, graph, *flags, calibrated=False):
        quench.compile(graph, graph.samples(8) if calibrated else None, *flags)
        shutil.copy(folder / "model.qm", SEEDS / f"{name}.qm")

    write("tiny", tiny())
    write("f32", cnn())
    write("int8", cnn(), calibrated=True)
    write("int16", decoder(), "--precision", "int16", calibrated=True)
    write("int4", linear(), "--precision", "int4")
    write("dynamic", sequence(), "--dim", "n=1..9")
    write("recurrent", recurrent(), "--dim", "n=1..5")
    write("frame", convolution(), "--frame", "8x6", "--resize", "letterbox", "--calib", "photo.png")
    write("region", convolution(), *NPU, calibrated=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
