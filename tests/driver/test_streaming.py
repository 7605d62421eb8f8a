"""`--state`: samples as frames, with the state fed back."""

import numpy as np
import onnx
import pytest
from PIL import Image

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph

STATE = ("--state", "next=state")
COMPARE = ("compare", "model.onnx", "model.qm", "--data")


def running_sum(shape=(1, 2)):
    graph = Graph()
    total = graph.op("Add", graph.input(shape), graph.input(shape, "state"), name="next")
    return graph.output(graph.op("Neg", total, name="y"), total)


def gru_cell():
    graph = Graph()
    x, state = graph.input([1, 8]), graph.input([1, 16], "state")

    def gate(function, hidden):
        own = graph.op("Gemm", hidden, graph.weights(16, 16), transB=1)
        fed = graph.op("Gemm", x, graph.weights(16, 8), graph.weights(16), transB=1)
        return graph.op(function, graph.op("Add", own, fed))

    update = gate("Sigmoid", state)
    candidate = gate("Tanh", graph.op("Mul", gate("Sigmoid", state), state))
    kept = graph.op("Mul", update, graph.op("Sub", state, candidate))
    following = graph.op("Add", candidate, kept, name="next")
    y = graph.op("Gemm", following, graph.weights(4, 16), transB=1, name="y")
    return graph.output(y, following)


def test_a_gru_cell_does_not_drift_over_200_frames(quench):
    graph = gru_cell()
    summary = quench.compile(graph, {"x": graph.samples(200)["x"]}, *STATE)
    assert {op["precision"] for op in summary["ops"] if op["kind"] == "linear"} == {"int8"}
    assert summary["states"] == [{"output": "next", "input": "state"}]

    frames = graph.samples(200)["x"]
    state, expected = np.zeros((1, 1, 16), np.float32), []
    for frame in frames:
        results = graph.expected({"x": frame[None], "state": state})
        state = results["next"]
        expected.append(results["y"][0])
    expected, actual = np.stack(expected), quench.run({"x": frames})["y"]
    assert sqnr_db(expected[:50], actual[:50]) > 30
    assert sqnr_db(expected[-50:], actual[-50:]) > 30
    # This holds only if each model is fed its own state.
    reported = quench.json(*COMPARE, "data.npz")["outputs"][0]["sqnr_db"]
    assert reported == pytest.approx(sqnr_db(expected, actual), abs=0.01)


def test_state_starts_at_zero_or_where_the_first_frame_says(quench):
    quench.compile(running_sum(), None, *STATE)
    assert "next feeds state" in quench("inspect", "model.qm").stdout
    x = np.ones((3, 2), np.float32)
    assert quench.run({"x": x})["next"][:, 0].tolist() == [1, 2, 3]
    assert quench.run({"x": x, "state": 10 * x[:1]})["next"][:, 0].tolist() == [11, 12, 13]
    assert quench.run({"x": x, "state": 10 * x})["next"][:, 0].tolist() == [11, 12, 13]


def test_each_stack_is_a_stream_and_so_are_the_loose_frames_of_a_folder(quench):
    quench.compile(running_sum(), None, *STATE)
    rows = {"a": 2, "b": 3, "c1": 1, "c2": 1, "d/10": 1, "d/9": 1}
    (quench.folder / "in/d").mkdir(parents=True)
    for name, count in rows.items():
        np.save(quench.folder / "in" / name, np.ones((count, 2), np.float32))
    assert "pad the numbers" in quench("run", "model.qm", "in", "-o", "out").stderr
    sums = [quench.load(f"out/{name}.npz")["next"][:, 0].tolist() for name in rows]
    assert sums == [[1, 2], [1, 2, 3], [1], [2], [1], [2]]


def test_images_feed_the_input_that_is_not_state(quench):
    quench.compile(running_sum((1, 3, 2, 2)), None, *STATE, "--std", 2)
    (quench.folder / "in").mkdir()
    for name in "ab":
        Image.new("RGB", (2, 2), (8, 8, 8)).save(quench.folder / f"in/{name}.png")
    quench("run", "model.qm", "in", "-o", "out")
    assert (quench.load("out/b.npz")["next"] == 8).all()


def test_compare_takes_the_state_that_the_artifact_lacks(quench):
    graph = gru_cell()
    samples = graph.samples(20)
    samples["state"][...] = 0
    quench.compile(graph, samples)
    frames = quench.save("frames.npz", {"x": samples["x"]})
    assert "no array named 'state'" in quench.refusal(*COMPARE, frames)
    assert "'state' has values in" in quench(*COMPARE, frames, *STATE).stderr


def test_a_saved_model_keeps_its_state(quench):
    onnx.save(running_sum().model, quench.folder / "model.onnx")
    quench("compile", "model.onnx", "-o", "saved.mlirbc", "--save-after", "import", *STATE)
    states = quench.json("compile", "saved.mlirbc", "-o", "model.qm")["states"]
    assert states == [{"output": "next", "input": "state"}]


def test_a_likely_pair_is_suggested_but_not_assumed(quench):
    graph = gru_cell()
    onnx.save(graph.model, quench.folder / "model.onnx")
    frames = quench.save("frames.npz", {"x": graph.samples(2)["x"]})
    message = quench.refusal("compile", "model.onnx", "-o", "model.qm", "--calib", frames)
    assert "add --state next=state" in message


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["next"], "expected OUTPUT=INPUT"),
        (["state=next"], "there is no input 'next'"),
        (["last=state"], "there is no output 'last'; the model has 'y', 'next'"),
        (["y=state"], "the output is f32[1, 4], but the input is f32[1, 16]"),
        (["next=state", "next=state"], "given twice"),
    ],
)
def test_a_wrong_pair_is_refused(quench, pairs, message):
    onnx.save(gru_cell().model, quench.folder / "model.onnx")
    flags = [f"--state={pair}" for pair in pairs]
    assert message in quench.refusal("compile", "model.onnx", "-o", "model.qm", *flags)
