"""Bad input gets status 2 and a message with the file and the cause, and changes no file."""

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.support.mishaps import contents_of
from tests.support.onnx_graph import Graph

# Each place where a command takes a file, and a good file for that place.
PLACES = {
    "compile {} -o kept": "model.onnx",
    "compile model.onnx -o kept --calib {}": "calibration.npz",
    "compile model.onnx -o kept --calib {} --mean 1": "photo.jpg",
    "compile model.onnx -o kept --const x={}": "sample.npy",
    "run {} sample.npy -o kept": "model.qm",
    "run model.qm {} -o kept": "sample.npy",
    "compare {} model.qm --data sample.npy": "model.onnx",
    "compare model.onnx {} --data sample.npy": "model.qm",
    "compare model.onnx model.qm --data {}": "photo.png",
    "compare model.onnx model.qm --data sample.npy --labels {}": "labels.npy",
    "bench {} --seconds 0.001": "model.qm",
    "bench model.qm --seconds 0.001 --data {}": "sample.npy",
    "inspect {}": "model.qm",
}
DATA_PLACES = [
    "compile model.onnx -o kept --calib {}",
    "run model.qm {} -o kept",
    "compare model.onnx model.qm --data {}",
    "bench model.qm --data {}",
]


@pytest.fixture
def refusal(quench, classifier):
    """Puts a file in a command's place, and gives the message that refuses it."""
    np.save(quench.folder / "sample.npy", classifier.samples(1)["x"][0])
    np.save(quench.folder / "labels.npy", [3])
    photo = Image.fromarray(classifier.random.integers(0, 256, (64, 64, 3), np.uint8))
    photo.save(quench.folder / "photo.jpg")
    photo.save(quench.folder / "photo.png")
    (quench.folder / "kept").write_text("an earlier result")

    def refuse(place, file):
        before = contents_of(quench.folder)
        message = quench.refusal(*place.format(file).split())
        assert file in message
        assert contents_of(quench.folder) == before
        return message.replace(file, "")

    return refuse


@pytest.mark.parametrize(("place", "good"), PLACES.items())
def test_a_missing_empty_truncated_or_wrong_kind_of_file_is_refused(quench, refusal, place, good):
    bad = (quench.folder / good).with_stem("bad")
    whole = (quench.folder / good).read_bytes()
    assert "no such file" in refusal(place, bad.name).lower()
    bad.write_bytes(b"")
    assert "empty" in refusal(place, bad.name)
    bad.write_bytes(whole[: len(whole) * 2 // 3])
    assert "truncated" in refusal(place, bad.name)
    other, kind = ("photo.png", "PNG") if good.startswith("model") else ("model.qm", "Quench")
    bad.write_bytes((quench.folder / other).read_bytes())
    assert kind in refusal(place, bad.name)

    bad.write_bytes(whole)
    quench(*place.format(bad.name).split())


def test_a_model_and_an_artifact_are_told_apart(refusal):
    assert "quench compile" in refusal("inspect {}", "model.onnx")
    assert "Quench artifact" in refusal("compile {} -o kept", "model.qm")


def test_a_damaged_artifact_is_refused(quench, refusal):
    damaged = bytearray((quench.folder / "model.qm").read_bytes())
    damaged[-100] ^= 1
    (quench.folder / "bad.qm").write_bytes(damaged)
    assert "checksum" in refusal("run {} sample.npy -o kept", "bad.qm")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "empty"),
        ("\nfunc.func @main(", "line 2"),
        ("module {}", "no function @main"),
        ("func.func private @main()", "one block"),
    ],
)
def test_bad_ir_is_refused(quench, refusal, source, cause):
    (quench.folder / "bad.mlir").write_text(source)
    assert cause in refusal("run {} sample.npy -o kept", "bad.mlir")


@pytest.mark.parametrize("place", DATA_PLACES)
def test_data_of_the_wrong_shape_or_without_samples_is_refused(quench, refusal, place):
    np.save(quench.folder / "bad.npy", np.zeros((1, 8, 8, 3), np.float32))
    message = refusal(place, "bad.npy")
    assert "[1, 8, 8, 3]" in message
    assert "[1, 3, 8, 8]" in message
    np.save(quench.folder / "bad.npy", np.zeros((0, 3, 8, 8), np.float32))
    assert "no samples" in refusal(place, "bad.npy")
    (quench.folder / "hollow").mkdir()
    assert "the folder is empty" in refusal(place, "hollow")


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinit")])
def test_calibration_data_must_be_finite(quench, classifier, refusal, value, cause):
    samples = classifier.samples(5)["x"]
    samples[3, 0, 1, 2, 3] = value
    np.save(quench.folder / "bad.npy", samples)
    assert cause in refusal(DATA_PLACES[0], "bad.npy")


def test_a_node_that_gives_nan_during_calibration_is_named(quench, refusal):
    graph = Graph()
    graph.output(graph.conv(graph.op("Sqrt", graph.input([1, 3, 8, 8]), name="root"), 2))
    onnx.save(graph.model, quench.folder / "model.onnx")
    assert "node 'root' gives NaN" in refusal(DATA_PLACES[0], "sample.npy")


def test_all_unsupported_nodes_are_listed_at_once(quench, refusal):
    graph = Graph()
    x = graph.input([4])
    graph.output(
        graph.op("Bernoulli", x, name="coin"), graph.op("RandomNormalLike", x, name="hiss")
    )
    onnx.save(graph.model, quench.folder / "bad.onnx")
    message = refusal("compile {} -o kept", "bad.onnx")
    assert "'coin' (Bernoulli, opset 19)" in message
    assert "'hiss' (RandomNormalLike, opset 19)" in message


@pytest.mark.parametrize(
    ("place", "file"),
    [
        ("compile model.onnx -o {}", "model.onnx"),
        ("compile model.onnx --calib calibration.npz -o {}", "calibration.npz"),
        ("run model.qm calibration.npz -o {}", "calibration.npz"),
        ("run model.qm calibration.npz -o {}", "model.qm"),
    ],
)
def test_an_output_may_not_overwrite_an_input(refusal, place, file):
    assert "overwrite" in refusal(place, file)


@pytest.mark.parametrize("place", ["compile model.onnx -o {}", "run model.qm sample.npy -o {}"])
def test_an_output_that_cannot_be_written_is_refused(quench, refusal, place):
    assert "folder" in refusal(place, "absent/result")
    (quench.folder / "taken").mkdir()
    assert "folder" in refusal(place, "taken")
