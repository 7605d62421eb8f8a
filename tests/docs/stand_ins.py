"""Small models and data under the names that the manual gives to a reader's own."""

import shutil

import numpy as np
import onnx
from PIL import Image

from benchmarks.product import REPOSITORY
from tests.support.command import Quench
from tests.support.onnx_graph import Graph

PHOTO_FOLDERS = ("photos", "other-photos", "calibration", "day", "night")
PHOTOS = 6
SIDE = 16


def rename(graph, old, new):
    """Of a tensor that is no port."""
    for tensor in graph.model.graph.initializer:
        tensor.name = new if tensor.name == old else tensor.name
    for node in graph.model.graph.node:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]


def classifier():
    """It has the names that rules.md and schemes.md use."""
    graph = Graph()
    x = graph.conv(graph.input([1, 3, SIDE, SIDE], "images"), 8, (3, 3), name="/stem/Conv")
    x = graph.conv(graph.op("Relu", x, name="/stem/Relu"), 8, (3, 3), group=8, name="/body/Conv")
    x = graph.conv(graph.op("Relu", x), 8, name="/head/reduce/Conv")
    x = graph.conv(graph.op("Relu", x), 10, (SIDE - 4, SIDE - 4), name="/head/cls/Conv")
    rename(graph, "/stem/Relu", "/stem/Relu_output_0")
    return graph.output(graph.op("Flatten", x, name="logits"))


def from_paddle():
    graph = Graph()
    x = graph.conv(graph.input([1, 3, SIDE, SIDE]), 3, name="conv2d_0.tmp_0")
    rename(graph, "constant0", "conv1_weights")
    return graph.output(graph.op("Softmax", graph.op("Add", x, "x", name="sum_0.tmp_0")))


def encoder():
    graph = Graph()
    tokens = graph.input(["batch_size", "sequence_length"], "input_ids", onnx.TensorProto.INT64)
    vectors = graph.op("Gather", graph.weights(100, 8), tokens)
    return graph.output(graph.op("MatMul", vectors, graph.weights(8, 8)))


def reader():
    graph = Graph()
    return graph.output(graph.conv(graph.input(["batch", 3, 48, "width"]), 4, (48, 3)))


def voice_detector():
    graph = Graph()
    heard = graph.op("MatMul", graph.input([1, 32], "input"), graph.weights(32, 8))
    state = graph.op("Tanh", graph.op("Add", heard, graph.input([1, 8], "state")), name="stateN")
    return graph.output(graph.op("MatMul", state, graph.weights(8, 1), name="output"), state)


MODELS = {
    "model": classifier,
    "paddle": from_paddle,
    "encoder": encoder,
    "reader": reader,
    "vad": voice_detector,
}


def write_data(folder):
    random = np.random.default_rng(0)
    for name in PHOTO_FOLDERS:
        (folder / name).mkdir()
        for index in range(PHOTOS):
            pixels = random.integers(0, 256, (SIDE, SIDE, 3), np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{index:03}.jpg")
    shutil.copy(folder / "photos/000.jpg", folder / "photo.jpg")
    (folder / "labels.txt").write_text("".join(f"{index}\n" for index in range(PHOTOS)))
    np.save(folder / "samples.npy", random.normal(size=(4, 3, SIDE, SIDE)).astype(np.float32))
    for name in ("recordings", "other-recordings"):
        (folder / name).mkdir()
        np.save(folder / name / "speech.npy", random.normal(size=(20, 32)).astype(np.float32))


def write(folder):
    """Fills a folder, which also stands for the root of the sources."""
    shutil.copytree(REPOSITORY / "examples", folder / "examples")
    write_data(folder)
    for name, model in MODELS.items():
        onnx.save(model().model, folder / f"{name}.onnx")
    (folder / "rules.json").write_text('{"node": "/stem/Conv", "precision": "int16"}')
    quench = Quench(folder)
    quench("compile", "model.onnx", "-o", "model.qm", "--calib", "photos")
    quench("export", "model.onnx", "-o", "model-qdq.onnx", "--calib", "photos")
