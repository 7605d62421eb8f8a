"""`quench compare`: its figures, its labels and its warnings."""

import json
import re

import numpy as np
import onnx
import pytest

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph

COMPARE = ("compare", "model.onnx", "model.qm", "--data")


@pytest.mark.parametrize("flags", [(), ("--threads", 2), ("--engine", "simulator")])
def test_the_figures_are_those_against_onnx_runtime(quench, classifier, flags):
    samples = classifier.samples(8)
    expected, actual = classifier.expected(samples)["scores"], quench.run(samples)["scores"]
    report = quench.json(*COMPARE, "data.npz", *flags)
    cosine = np.vdot(expected, actual) / np.linalg.norm(expected) / np.linalg.norm(actual)
    channels = sorted((sqnr_db(expected[..., each], actual[..., each]), each) for each in range(7))
    assert report["outputs"] == [
        {
            "name": "scores",
            "sqnr_db": pytest.approx(sqnr_db(expected, actual), abs=0.01),
            "cosine": pytest.approx(cosine, abs=1e-6),
            "max_error": pytest.approx(np.abs(expected - actual).max(), abs=1e-5),
            "channel_axis": 1,
            "worst_channels": [
                {"channel": channel, "sqnr_db": pytest.approx(sqnr, abs=0.01)}
                for sqnr, channel in channels[:5]
            ],
        }
    ]
    assert report["samples"] == 8
    assert report["top1_agreement"] == np.mean(expected.argmax(-1) == actual.argmax(-1))
    assert (report["top1"], report["top5"]) == (None, None)


def test_the_layers_show_where_accuracy_is_lost(quench):
    graph = Graph()
    x = graph.conv(graph.input([1, 4, 8, 8]), 4, name="sound")
    # Differences between large and nearly equal values drown in the rounding of those values.
    x = graph.op("Conv", x, graph.weights(4, 4, 1, 1), np.full(4, 200.0), name="offset")
    x = graph.op("Conv", x, np.reshape([1.0, -1, 1, -1], (1, 4, 1, 1)), name="difference")
    quench.compile(graph.output(x), graph.samples(4))
    layers = {each["name"]: each for each in quench.json(*COMPARE, "calibration.npz")["layers"]}
    assert layers["sound"]["sqnr_db"] > 30
    assert layers["sound"]["cosine"] > 0.999
    assert layers["difference"]["sqnr_db"] < 25


@pytest.fixture
def ranked(quench, classifier):
    """Ten samples, with labels that float ranks first (six), second (three) and last (one)."""
    samples = classifier.samples(10)
    quench.compile(classifier)
    order = np.argsort(-classifier.expected(samples)["scores"][:, 0])
    return samples["x"], order[range(10), [0] * 6 + [1] * 3 + [6]]


def assert_scores(report):
    assert report["top1"] == {"float": 0.6, "artifact": 0.6}
    assert report["top5"] == {"float": 0.9, "artifact": 0.9}


def test_labels_come_from_a_file(quench, ranked):
    samples, labels = ranked
    np.save(quench.folder / "x.npy", samples)
    np.savetxt(quench.folder / "labels.txt", labels, "%d")
    assert_scores(quench.json(*COMPARE, "x.npy", "--labels", "labels.txt"))
    table = quench(*COMPARE, "x.npy", "--labels", "labels.txt").stdout
    assert re.search(r"Top-1 +60\.0% +60\.0%\nTop-5 +90\.0% +90\.0%", table)

    brief = quench.json(*COMPARE, "x.npy", "--labels", "labels.txt", "--top", 7, "--outputs-only")
    assert (brief["top7"], brief["layers"]) == ({"float": 1, "artifact": 1}, [])
    assert "--top needs" in quench.refusal(*COMPARE, "x.npy", "--top", 7)

    np.savetxt(quench.folder / "labels.txt", labels[1:], "%d")
    assert "labels.txt" in quench.refusal(*COMPARE, "x.npy", "--labels", "labels.txt")


def test_labels_come_from_class_folders(quench, ranked):
    for index, (sample, label) in enumerate(zip(*ranked, strict=True)):
        folder = quench.folder / "classes" / str(label)
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / str(index), sample)
    assert_scores(quench.json(*COMPARE, "classes"))


def test_labels_need_a_classifier(quench, classifier):
    quench.compile(classifier, None, "--outputs", "relu")
    (quench.folder / "labels.txt").write_text("0\n" * 16)
    assert "classifier" in quench.refusal(*COMPARE, "calibration.npz", "--labels", "labels.txt")


@pytest.mark.parametrize(
    ("calibrated", "fed", "warning"), [(1, 255, "far outside"), (255, 1, "a sliver of")]
)
def test_data_that_is_preprocessed_otherwise_gets_a_warning(
    quench, classifier, calibrated, fed, warning
):
    calibration, data = classifier.random.random((2, 4, 3, 8, 8), np.float32)
    quench.compile(classifier, {"x": calibration * calibrated})
    assert quench(*COMPARE, quench.save("right.npz", {"x": data * calibrated})).stderr == ""
    wrong = quench.save("wrong.npz", {"x": data * fed})
    assert f"{warning} the calibrated range" in quench(*COMPARE, wrong).stderr
    assert warning in quench("run", "model.qm", wrong, "-o", "result.npz").stderr


def test_another_model_gets_a_warning_or_is_refused(quench, classifier):
    classifier.model.doc_string = "retrained"
    onnx.save(classifier.model, quench.folder / "model.onnx")
    assert "from a file other than" in quench(*COMPARE, "calibration.npz").stderr

    other = Graph()
    other.output(other.op("Neg", other.input([1], "z")))
    onnx.save(other.model, quench.folder / "model.onnx")
    assert "is not compiled from" in quench.refusal(*COMPARE, "calibration.npz")


def test_a_constant_other_than_the_artifacts_is_refused(quench):
    graph = Graph()
    graph.output(graph.op("Add", graph.input([2]), graph.input([2], "b")))
    for name, values in {"b": np.float32([1, 2]), "wide": [1.0, 2.0], "other": [1.0, 3.0]}.items():
        np.save(quench.folder / name, values)
    quench.compile(graph, None, "--const", "b=b.npy")
    command = (*COMPARE, "b.npy", "--const")
    assert quench.json(*command, "b=wide.npy")["outputs"][0]["max_error"] == 0
    assert "compiled with another value" in quench.refusal(*command, "b=other.npy")


def test_integer_constants_that_one_float_would_hold_are_told_apart(quench):
    graph = Graph()
    inputs = [graph.input([1], name, onnx.TensorProto.INT64) for name in "xb"]
    graph.output(graph.op("Add", *inputs))
    for offset in (0, 1):
        np.save(quench.folder / f"{offset}.npy", [2**40 + offset])
    quench.compile(graph, None, "--const", "b=0.npy")
    command = (*COMPARE, "0.npy", "--const")
    quench(*command, "b=0.npy")
    assert "compiled with another value" in quench.refusal(*command, "b=1.npy")


def test_a_classifier_with_a_range_of_batches_takes_labels_and_says_how_it_read_the_rows(quench):
    graph = Graph()
    graph.output(graph.op("Relu", graph.input(["batch", 3])))
    quench.compile(graph, None, "--dim", "batch=1..4")
    np.save(quench.folder / "rows.npy", np.tile(np.eye(3, dtype=np.float32), (2, 1)))
    np.save(quench.folder / "labels.npy", [0, 1, 2, 0, 0, 0])
    flags = ("--data", "rows.npy", "--labels", "labels.npy", "--json")
    done = quench("compare", "model.onnx", "model.qm", *flags)
    assert json.loads(done.stdout)["top1"]["artifact"] == pytest.approx(4 / 6)
    assert "rows.npy: each row is taken as a sample" in done.stderr
