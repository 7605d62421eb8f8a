"""--min-sqnr and --max-drop, checked on new samples against ONNX Runtime."""

import json

import numpy as np
import pytest

from benchmarks.peer import sqnr_db
from tests.support.command import NOT_MET
from tests.support.onnx_graph import Graph


def one_fragile_layer(classes=16):
    """`fragile` takes differences of channels that share a large common part."""
    graph = Graph()
    x = graph.input([1, 16, 8, 8])
    for name in ("a", "b", "c"):
        x = graph.op("Conv", x, np.linalg.qr(graph.weights(16, 16))[0][..., None, None], name=name)
    mixing = np.eye(16)
    mixing[:, 0] = 127
    x = graph.op("Conv", x, mixing[..., None, None], name="mixing")
    differences = np.eye(16) - np.roll(np.eye(16), 1, axis=1)
    x = graph.op("Conv", x, differences[..., None, None], name="fragile")
    x = graph.op("Conv", x, graph.weights(classes, 16, 8, 8), name="last")
    return graph.output(graph.op("Flatten", x, name="y"))


def precisions(summary):
    return {op["name"]: op["precision"] for op in summary["ops"] if op["kind"] == "conv"}


def accuracy(quench, graph):
    samples = graph.samples(16)
    return sqnr_db(graph.expected(samples)["y"], quench.run(samples)["y"])


def raised(summary):
    return {name for name, precision in precisions(summary).items() if precision != "int8"}


def test_only_the_fragile_layer_is_raised(quench):
    graph = one_fragile_layer()
    samples = graph.samples(48)
    quench.compile(graph, samples)
    assert accuracy(quench, graph) < 10
    summary = quench.compile(graph, samples, "--min-sqnr", 25)
    assert raised(summary) == {"fragile"}
    assert accuracy(quench, graph) > 25
    assert summary["budget"]["met"]
    assert (summary["options"]["calibration_samples"], summary["budget"]["samples"]) == (32, 16)


@pytest.mark.parametrize("precision", ["int8", "int4", "int16", "f16", "int4_weights"])
@pytest.mark.parametrize("decibels", [33, 45, 90])
def test_a_budget_is_met_from_any_precision(quench, precision, decibels):
    graph = one_fragile_layer()
    quench.compile(graph, graph.samples(48), "--min-sqnr", decibels, "--precision", precision)
    assert accuracy(quench, graph) > decibels


def test_the_check_uses_the_holdout_and_calibration_does_not(quench):
    graph = one_fragile_layer()
    samples = graph.samples(16)
    assert raised(quench.compile(graph, samples, "--min-sqnr", 25)) == {"fragile"}
    louder = quench.save("louder.npz", {"x": 10 * graph.samples(4)["x"]})
    summary = quench.compile(graph, samples, "--min-sqnr", 25, "--holdout", louder)
    assert set(precisions(summary).values()) == {"f32"}
    assert summary["options"]["calibration_samples"] == 16


def test_a_budget_out_of_reach_gives_status_1_and_the_nearest_result(quench):
    graph = one_fragile_layer()
    quench.compile(graph, graph.samples(12))
    (quench.folder / "rules.json").write_text('{"node": "fragile", "precision": "int8"}')
    command = ("compile", "model.onnx", "-o", "near.qm", "--calib", "calibration.npz", "--json")
    done = quench(*command, "--min-sqnr", 25, "--rules", "rules.json", status=NOT_MET)
    assert "the budget cannot be met" in done.stderr
    assert not json.loads(done.stdout)["budget"]["met"]
    assert raised(quench.json("inspect", "near.qm")) == {"a", "b", "c", "mixing", "last"}
    quench(*command, "--min-sqnr", 160, status=NOT_MET)
    assert set(precisions(quench.json("inspect", "near.qm")).values()) == {"f32"}


def test_max_drop_keeps_top_1(quench):
    graph = one_fragile_layer(classes=4)
    samples, fresh = graph.samples(400), graph.samples(400)
    np.save(quench.folder / "labels.npy", graph.expected(samples)["y"].argmax(-1).ravel())

    def drop():
        return 100 * np.mean(
            graph.expected(fresh)["y"].argmax(-1) != quench.run(fresh)["y"].argmax(-1)
        )

    quench.compile(graph, samples)
    assert drop() > 15
    summary = quench.compile(graph, samples, "--max-drop", 6, "--labels", "labels.npy")
    assert raised(summary) == {"fragile"}
    assert 0 <= summary["budget"]["top1_drop_points"] <= 6
    assert drop() < 6


@pytest.mark.parametrize(
    ("count", "flags", "cause"),
    [
        (1, "--calib calibration.npz --min-sqnr 20", "needs at least 2"),
        (4, "--calib calibration.npz --max-drop 1", "needs the class of each sample"),
        (4, "--calib calibration.npz --min-sqnr 20 --precision f32", "--min-sqnr has no effect"),
        (4, "--min-sqnr 20", "needs samples to check on"),
        (4, "--calib calibration.npz --max-drop=-1", "at least 0"),
    ],
)
def test_a_budget_that_cannot_be_checked_is_refused(quench, count, flags, cause):
    graph = one_fragile_layer()
    quench.compile(graph, graph.samples(count))
    assert cause in quench.refusal("compile", "model.onnx", "-o", "a.qm", *flags.split())


def test_a_stream_is_checked_with_the_state_that_it_builds_up(quench):
    graph = Graph()
    frame = graph.op("Relu", graph.op("MatMul", graph.input([1, 16]), graph.weights(16, 16)))
    kept = graph.op("MatMul", graph.input([1, 16], name="h"), 0.98 * np.eye(16))
    graph.output(graph.op("Add", kept, frame, name="next"))
    frames, fresh = ({"x": graph.samples(150)["x"]} for _ in range(2))
    summary = quench.compile(graph, frames, "--state", "next=h", "--min-sqnr", 26)
    assert summary["budget"]["samples"] == 50
    report = quench.json("compare", "model.onnx", "model.qm", "--data", quench.save("f.npz", fresh))
    assert report["outputs"][0]["sqnr_db"] > 26


def test_nan_in_a_held_out_sample_is_refused(quench):
    graph = one_fragile_layer()
    samples = graph.samples(3)
    samples["x"][2, 0, 0, 0, 0] = np.nan
    quench.compile(graph)
    flags = ("--calib", quench.save("nan.npz", samples), "--min-sqnr", 20)
    assert "nan.npz[2]" in quench.refusal("compile", "model.onnx", "-o", "a.qm", *flags)
