"""Other models than the bundled one on QEMU's Cortex-M4, and what is refused there."""

import numpy as np
import onnx
import pytest

from tests.driver.random_cnn import RandomCnn
from tests.support.onnx_graph import Graph

CPU = ("--cpu", "cortex-m4")


def assert_close(actual, expected, tolerance):
    assert list(actual) == list(expected)
    for name, reference in expected.items():
        scale = max(np.abs(reference).max(), 1)
        given = actual[name].reshape(reference.shape)
        np.testing.assert_allclose(given, reference, atol=tolerance * scale, rtol=0, err_msg=name)


def separable_cnn():
    """As for keyword spotting, with the wide blocks of MobileNetV2."""
    graph = Graph()
    x = graph.conv(graph.input([1, 3, 48, 40]), 8, (3, 3), strides=(2, 2), pads=(0, 0, 1, 1))
    for stride, channels in ((1, 8), (2, 16), (1, 16)):
        wide = graph.op("Clip", graph.conv(x, 48), 0.0, 6.0)
        wide = graph.conv(wide, 48, (3, 3), group=48, strides=(stride, stride), pads=(1, 1, 1, 1))
        narrow = graph.conv(graph.op("HardSwish", wide), channels)
        x = graph.op("Add", x, narrow) if stride == 1 else narrow
    x = graph.op("Flatten", graph.op("GlobalAveragePool", x))
    return graph.output(graph.op("Gemm", x, graph.weights(12, 16), transB=1))


def mlp():
    graph = Graph()
    x = graph.input([1, 40])
    for function in ("Relu", "Tanh", "Sigmoid"):
        x = graph.op(function, graph.op("Gemm", x, graph.weights(40, 40), transB=1))
    return graph.output(graph.op("Gemm", x, graph.weights(4, 40), transB=1))


@pytest.mark.parametrize("precision", ["int8", "int16"])
@pytest.mark.parametrize("build", [separable_cnn, mlp])
def test_quantized_models_give_the_bytes_of_the_usual_artifact(board, quench, build, precision):
    graph = build()
    samples = graph.samples(3)
    flags = ("--precision", precision, "--effort", "plain")
    quench.compile(graph, samples, *flags)
    expected = quench.run(samples, "--engine", "simulator")
    actual = board.replay(quench.folder, quench.compile(graph, samples, *flags, *CPU), samples)
    assert [each.tobytes() for each in actual.values()] == [
        each.tobytes() for each in expected.values()
    ]


@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_camera_frames_and_integer_outputs_give_the_simulators_bytes(board, quench, fit):
    frames = {"x": np.random.default_rng(1).integers(0, 256, (3, 1, 60, 80, 3), np.uint8)}
    image = ("--frame", "80x60", "--frame-color", "bgr", "--resize", fit, "--mean", "120,110,100")
    summary = quench.compile(separable_cnn(), frames, *image, "--integer-outputs", *CPU)
    (actual,) = board.replay(quench.folder, summary, frames).values()
    (expected,) = quench.run(frames, "--engine", "simulator").values()
    assert actual.dtype == expected.dtype == np.int8
    assert actual.tobytes() == expected.tobytes()
    assert len(np.unique(actual)) > 5


def test_strips_save_most_of_a_separable_cnns_memory_for_little_work(board, quench):
    graph = separable_cnn()
    usual, small = quench.compile(graph), quench.compile(graph, None, *CPU)
    widest = 24 * 20 * 48 * 4
    assert small["arena_bytes"] < widest
    work = [sum(op["macs"] for op in summary["ops"]) for summary in (usual, small)]
    assert work[0] < work[1] < 1.3 * work[0]
    samples = graph.samples(1)
    assert_close(board.replay(quench.folder, small, samples), graph.expected(samples), 1e-5)


@pytest.mark.parametrize("seed", range(16))
def test_random_cnns_agree_with_onnx_runtime_and_the_simulator(board, quench, seed):
    graph = RandomCnn(seed).build()
    samples = graph.samples(2)
    actual = board.replay(quench.folder, quench.compile(graph, None, *CPU), samples)
    assert_close(actual, graph.expected(samples), 1e-4)
    actual = board.replay(quench.folder, quench.compile(graph, samples, *CPU), samples)
    assert_close(actual, quench.run(samples, "--engine", "simulator"), 1e-5)


@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize(("cell", "gates"), [("GRU", 3), ("LSTM", 4)])
def test_a_streaming_model_carries_its_states(board, quench, cell, gates, calibrated):
    graph = Graph()
    x, past, hidden = graph.input([1, 8, 2]), graph.input([1, 8, 4], "past"), "hidden"
    graph.input([1, 1, 12], hidden)
    window = graph.op("Concat", past, x, axis=2)
    kept = graph.op("Slice", window, [2], [6], [2], name="kept")
    features = graph.op("Relu", graph.conv(graph.op("Log", graph.op("Softplus", window)), 6, (6,)))
    weights = graph.weights(gates * 12, 6)[None], graph.weights(gates * 12, 12)[None]
    step = graph.op("Transpose", features, perm=(2, 0, 1))
    _, following = graph.op(cell, step, *weights, "", "", hidden, hidden_size=12, results=2)
    scores = graph.op("Softmax", graph.op("MatMul", following, graph.weights(12, 5)), name="y")
    graph.output(scores, kept, following)

    frames = {"x": graph.samples(12)["x"]}
    states = ("--state", "kept=past", "--state", f"{following}={hidden}")
    summary = quench.compile(graph, frames if calibrated else None, *CPU, *states)
    actual = board.replay(quench.folder, summary, frames)
    assert_close(actual, quench.run(frames, "--engine", "simulator"), 1e-5)
    state = {
        "past": np.zeros((1, 1, 8, 4), np.float32),
        hidden: np.zeros((1, 1, 1, 12), np.float32),
    }
    for frame, given in zip(frames["x"], actual["y"], strict=True):
        results = graph.expected({"x": frame[None], **state})
        state = {"past": results["kept"], hidden: results[following]}
        np.testing.assert_allclose(given, results["y"][0], atol=0.1 if calibrated else 1e-5)


def test_the_rarer_kernels_keep_to_the_stack_too(board, quench):
    graph = Graph()
    op = graph.op
    x = graph.input([1, 2, 6, 4])
    normed = op("LayerNormalization", x, graph.weights(4), graph.weights(4))
    scores = op("MatMul", normed, op("Transpose", x, perm=(0, 1, 3, 2)))
    attended = op("MatMul", op("Softmax", op("Mul", scores, 0.5)), x)
    best = op("ArgMax", op("Reshape", x, [12, 4]), axis=1, keepdims=0)
    deep = op("Reshape", x, [1, 2, 2, 3, 2, 1, 2, 1])
    graph.output(
        attended,
        op("Gather", graph.weights(4, 3), best),
        op("Where", op("Less", x, normed), x, op("CumSum", x, 2)),
        op("Expand", op("Cast", best, to=onnx.TensorProto.FLOAT), [2, 12]),
        op("ScatterND", op("Reshape", x, [12, 4]), [[3], [1]], graph.weights(2, 4)),
        op("Resize", deep, "", [1.0, 1.5, 1.5, 2, 1.5, 2, 1.5, 2]),
        op("Resize", x, "", [1.0, 1, 1.5, 0.5], mode="cubic", antialias=1),
        op("Concat", *(op("Add", x, float(n)) for n in range(1, 71)), axis=1),
    )
    samples = graph.samples(2)
    summary = quench.compile(graph, None, *CPU)
    kinds = {each["kind"] for each in summary["ops"]}
    assert {"layer_norm", "top_k", "gather", "select", "cumulate", "scatter", "resize"} <= kinds
    assert_close(board.replay(quench.folder, summary, samples), graph.expected(samples), 1e-4)


def test_the_usual_artifact_is_refused_on_the_device(board, quench):
    graph = Graph()
    quench.compile(graph.output(graph.conv(graph.input([1, 3, 4, 4]), 8, name="packed")))
    message = board.refusal(quench.folder, 1 << 16)
    assert "--cpu cortex-m4" in message
    assert "--cpu cortex-m4" in quench.refusal("embed", "model.qm", "-o", "model.c")


@pytest.mark.parametrize(
    ("kind", "attributes", "flags", "reason"),
    [
        ("NonZero", {}, (), "there is no kernel for it"),
        ("Atan", {}, (), "no kernel for 'atan'"),
        ("Cast", {"to": onnx.TensorProto.DOUBLE}, (), "f64"),
        ("Relu", {}, ("--dim", "length=1..9"), "fixed shapes"),
    ],
)
def test_what_cannot_run_is_refused_by_node_name(quench, kind, attributes, flags, reason):
    graph = Graph()
    x = graph.input([1, "length" if flags else 4])
    onnx.save(graph.output(graph.op(kind, x, name="odd", **attributes)).model, quench.folder / "m")
    message = quench.refusal("compile", "m", "-o", "model.qm", *CPU, *flags)
    assert "--cpu cortex-m4: node 'odd'" in message
    assert reason in message
    assert not (quench.folder / "model.qm").exists()


def test_a_target_is_refused(quench):
    onnx.save(mlp().model, quench.folder / "m")
    message = quench.refusal("compile", "m", "-o", "model.qm", *CPU, "--target", "opencl,cpu")
    assert "--cpu cortex-m4 loads no plugins" in message
    quench("compile", "m", "-o", "model.qm", *CPU, "--target", "cpu")


def test_options_that_would_save_nothing_are_refused(quench):
    graph = mlp()
    quench.compile(graph, graph.samples(4))
    command = ("compile", "model.onnx", "-o", "small.qm", *CPU)
    assert "int8 without --calib" in quench.refusal(*command, "--precision", "int8")
    (quench.folder / "rules.json").write_text('[{"node": "gemm2", "precision": "int4"}]')
    message = quench.refusal(*command, "--calib", "calibration.npz", "--rules", "rules.json")
    assert "node 'gemm2' has int4" in message
