"""`quench compile` and its options."""

import hashlib
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from benchmarks.peer import sqnr_db
from tests.support.command import INSTRUCTION_SETS, Quench
from tests.support.onnx_graph import Graph, identity

COMPILE = ("compile", "model.onnx", "-o", "model.qm")


def test_the_summary_gives_sizes_memory_float_ops_and_accuracy(quench, classifier):
    done = quench(*COMPILE, "--calib", "calibration.npz")
    lines = dict(line.split("  ", 1) for line in done.stdout.splitlines())
    assert f"{(quench.folder / 'model.qm').stat().st_size / 1000:.1f} kB" in lines["Size"]
    assert "arena" in lines["Memory"]
    assert lines["Left in float"].strip() == "1 softmax"
    assert "dB (SQNR on 16 of 16 calibration samples)" in lines["Accuracy"]


def test_the_summarys_accuracy_is_the_real_one(quench, classifier):
    samples = classifier.samples(8)
    (reported,) = quench.compile(classifier, samples)["accuracy"]["outputs"]
    measured = sqnr_db(classifier.expected(samples)["scores"], quench.run(samples)["scores"])
    assert reported["sqnr_db"] == pytest.approx(measured, abs=0.01)


@pytest.mark.parametrize(
    ("flags", "precision"),
    [
        ((), "f32"),
        (("--calib", "calibration.npz"), "int8"),
        (("--calib", "calibration.npz", "--precision", "f32"), "f32"),
    ],
)
def test_the_precision_follows_from_the_options(quench, classifier, flags, precision):
    ops = quench.json(*COMPILE, *flags)["ops"]
    assert [op["precision"] for op in ops if op["kind"] in ("conv", "linear")] == [precision] * 2


def test_minmax_keeps_a_rare_extreme_that_mse_gives_up(quench):
    graph = Graph()
    x = graph.op("Conv", graph.input([1, 1, 1024, 1024]), np.ones((1, 1, 1, 1)), name="y")
    graph.output(x)
    samples = graph.samples(16)
    samples["x"][0, 0, 0, 0, 0] = 50
    quench.compile(graph, samples, "--method", "minmax")
    assert quench.run(samples)["y"].max() == pytest.approx(50, abs=0.25)
    quench.compile(graph, samples, "--method", "mse")
    assert quench.run(samples)["y"].max() < 45


def test_the_same_inputs_give_the_same_bytes_in_any_folder_and_on_any_cpu(quench, classifier):
    other = Quench(quench.folder / "another folder")
    other.folder.mkdir()
    model = shutil.copy(quench.folder / "model.onnx", other.folder / "renamed.onnx")
    data = quench.folder / "calibration.npz"
    for isa in INSTRUCTION_SETS:
        other("compile", model, "-o", "copy.qm", "--calib", data, QUENCH_ISA=isa)
        assert (other.folder / "copy.qm").read_bytes() == (quench.folder / "model.qm").read_bytes()


def test_the_artifact_records_its_source(quench, classifier):
    digest = hashlib.sha256((quench.folder / "model.onnx").read_bytes()).hexdigest()
    report = quench.json("inspect", "model.qm")
    assert report["source_sha256"] == digest
    assert report["options"]["calibration_samples"] == 16


def test_the_ir_after_every_pass_can_be_run(quench, classifier):
    samples = classifier.samples(4)
    quench.compile(classifier, samples, "--dump-dir", "stages")
    stages = sorted((quench.folder / "stages").iterdir())
    assert [stages[0].name, stages[-1].name[3:]] == ["00-import.mlir", "nn-fuse.mlir"]
    expected = classifier.expected(samples)["scores"]
    for stage in stages:
        scores = quench.run(samples, artifact=stage)["scores"]
        assert sqnr_db(expected, scores) > (25 if "quantize " in stage.read_text() else 100), stage
    np.testing.assert_array_equal(scores, quench.run(samples, "--engine", "simulator")["scores"])


def test_each_input_is_calibrated_on_its_own_array(quench):
    graph = Graph()
    small, large = graph.input([1, 4, 6, 6], "small"), graph.input([1, 2, 3, 3], "large")
    graph.output(graph.conv(small, 4), graph.op("Conv", large, graph.weights(4, 2, 1, 1)))
    samples = graph.samples(8)
    samples = {"large": samples["large"] * 1000, "small": samples["small"]}
    quench.compile(graph, samples)
    actual = quench.run(samples)
    for name, expected in graph.expected(samples).items():
        assert 30 < sqnr_db(expected, actual[name]) < 70


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        (("--shape", "x=2x3x5x4"), [2, 3, 5, 4]),
        (("--dim", "height=5", "--dim", "width=4"), [1, 3, 5, 4]),
        (("--calib", "data.npz"), [1, 3, 6, 7]),
    ],
)
def test_open_dimensions_are_settled(quench, flags, shape):
    quench.save("data.npz", {"x": np.ones((1, 3, 6, 7), np.float32)})
    report = quench.compile(identity(["batch", 3, "height", "width"]), None, *flags)
    assert [(port["name"], port["shape"]) for port in report["inputs"]] == [("x", shape)]


def test_an_open_batch_becomes_one_with_a_note_and_other_open_dimensions_need_a_flag(quench):
    onnx.save(identity(["batch", 3]).model, quench.folder / "model.onnx")
    assert "leading dimension of input 'x' [batch, 3] is set to 1" in quench(*COMPILE).stderr
    onnx.save(identity([1, "length"]).model, quench.folder / "model.onnx")
    assert "--shape x=1xN" in quench.refusal(*COMPILE)


def test_const_fixes_an_input_whose_name_may_hold_an_equals_sign(quench):
    graph = Graph()
    graph.output(graph.op("Add", graph.input([2]), graph.input([2], "a=b"), name="y"))
    np.save(quench.folder / "b.npy", np.float32([10, 20]))
    report = quench.compile(graph, None, "--const", "a=b=b.npy")
    assert [port["name"] for port in report["inputs"]] == ["x"]
    assert quench.run({"x": np.float32([1, 2])})["y"].tolist() == [11, 22]
    (output,) = quench.json("compare", "model.onnx", "model.qm", "--data", "data.npz")["outputs"]
    assert output["max_error"] == 0


def test_outputs_cuts_the_model(quench, classifier):
    report = quench.compile(classifier, None, "--outputs", "relu,first")
    assert "linear" not in [op["kind"] for op in report["ops"]]
    results = quench.run(classifier.samples(1))
    assert results["first"].min() < 0
    np.testing.assert_array_equal(results["relu"], np.maximum(results["first"], 0))


@pytest.mark.parametrize(
    ("flags", "top_left", "bottom_right"),
    [
        ((), [10, 20, 40], [10, 20, 40]),
        (("--color", "bgr", "--mean", "1,2,4", "--std", "2"), [19.5, 9, 3], [19.5, 9, 3]),
        (("--resize", "letterbox"), [10, 20, 40], [114, 114, 114]),
    ],
)
def test_image_options_are_stored_for_later_commands(quench, flags, top_left, bottom_right):
    quench.compile(identity([1, 3, 4, 4]), None, *flags)
    Image.new("RGB", (16, 8), (10, 20, 40)).save(quench.folder / "photo.png")
    quench("run", "model.qm", "photo.png", "-o", "result.npz")
    (pixels,) = quench.load("result.npz")["y"]
    assert [pixels[:, 0, 0].tolist(), pixels[:, 3, 3].tolist()] == [top_left, bottom_right]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--precision int16", "--calib"),
        ("--precision int3", "int3"),
        ("--method minmax", "--method has no effect"),
        ("--shape z=1x3x8x8", "no such input"),
        ("--shape x=1x3x8", "3 dimensions do not suit"),
        ("--shape x=1x4x8x8", "is fixed"),
        ("--shape x=1xthree", "'three' is not a whole number"),
        ("--shape 1x3x8x8", "NAME=VALUE"),
        ("--shape x=1x3x8x8 --shape x=1x3x8x8", "given twice"),
        ("--dim length=4", "no open dimension has that name"),
        ("--const x=absent.npy", "absent.npy"),
        ("--outputs logit", "no tensor named 'logit'; the nearest are 'logits'"),
        ("--outputs logits,", "no tensor named ''"),
        ("--state x=scores", "the output comes first, as in --state scores=x"),
        ("--fast-memory 1M", "'1M' is not a size"),
        ("--mean 1,2", "one value, or three"),
        ("--mean nan", "not a number"),
        ("--std 0", "--std"),
        ("--color cmyk", "cmyk"),
        ("--resize fill", "fill"),
        ("--unknown", "--unknown"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(quench, classifier, flags, cause):
    assert cause in quench.refusal(*COMPILE, *flags.split())


def test_image_options_are_refused_for_an_input_that_is_no_image(quench):
    onnx.save(identity([5]).model, quench.folder / "model.onnx")
    assert "image options cannot apply" in quench.refusal(*COMPILE, "--mean", "3")


@pytest.mark.parametrize(("offset", "warns"), [(0.0, False), (1000.0, True)])
def test_a_poor_output_gets_a_warning_that_names_the_layer(quench, offset, warns):
    """A large offset leaves the signal under one step, which shows once it is taken off again."""
    graph = Graph()
    weights = np.eye(4).reshape(4, 4, 1, 1)
    x = graph.op("Conv", graph.input([1, 4, 8, 8]), weights, np.full(4, offset))
    graph.output(graph.op("Conv", x, weights, np.full(4, -offset), name="restore"))
    quench.compile(graph, graph.samples(4))
    messages = quench(*COMPILE, "--calib", "calibration.npz").stderr
    assert ("warning: output 'restore' has an SQNR of only" in messages) == warns
    assert ("from 'restore' (conv, 100%)" in messages) == warns
    assert ('{"node": "restore", "precision": "int16"}' in messages) == warns


def test_the_artifact_may_not_overwrite_a_constants_file(quench):
    graph = Graph()
    quench.compile(graph.output(graph.op("Add", graph.input([2]), graph.input([2], name="b"))))
    np.save(quench.folder / "b.npy", np.ones(2, np.float32))
    message = quench.refusal("compile", "model.onnx", "--const", "b=b.npy", "-o", "b.npy")
    assert "b.npy: the artifact would overwrite this input" in message
    assert np.load(quench.folder / "b.npy").tolist() == [1, 1]


def test_cutting_the_graph_drops_the_inputs_that_it_no_longer_needs(quench):
    graph = Graph()
    y = graph.conv(graph.input([1, 4, 8, 8]), 4)
    samples = graph.samples(4)
    graph.output(y, graph.op("Neg", graph.input([1, "length"], name="other")))
    summary = quench.compile(graph, samples, "--outputs", y)
    assert [port["name"] for port in summary["inputs"]] == ["x"]
    report = quench.json("compare", "model.onnx", "model.qm", "--data", "calibration.npz")
    assert report["outputs"][0]["sqnr_db"] > 30


def test_dumps_replace_those_of_an_earlier_compile_and_nothing_else(quench, classifier):
    quench.compile(classifier, classifier.samples(4), "--dump-dir", "stages")
    (quench.folder / "stages" / "20-mine.mlir").touch()
    quench.compile(classifier, None, "--dump-dir", "stages")
    stages = sorted(path.name[3:] for path in (quench.folder / "stages").iterdir())
    assert "nn-calibrate.mlir" not in stages
    assert (stages.count("nn-fuse.mlir"), stages.count("mine.mlir")) == (1, 1)


def test_ir_refuses_a_photo_since_it_holds_no_image_options(quench):
    graph = Graph()
    graph.output(graph.op("Relu", graph.input([1, 3, 4, 4])))
    quench.compile(graph, None, "--mean", "127", "--dump-dir", "stages")
    Image.new("RGB", (4, 4)).save(quench.folder / "photo.png")
    message = quench.refusal("run", "stages/00-import.mlir", "photo.png", "-o", "result.npz")
    assert "IR does not say how to preprocess an image" in message


def test_a_dry_run_checks_the_options_and_touches_no_file(quench):
    command = ("compile", "absent.onnx", "-o", "model.qm", "--dry-run")
    assert quench.json(*command, "--calib", "absent", "--method", "kl") == {}
    assert "--method has no effect" in quench.refusal(*command, "--method", "kl")
    assert list(quench.folder.iterdir()) == []


def test_outputs_may_have_commas_in_their_names(quench):
    graph = Graph()
    x = graph.op("Neg", graph.op("Abs", graph.input([3]), name="a"), name="b")
    graph.output(graph.op("Exp", graph.op("Neg", x, name="c,d"), name="y"))
    summary = quench.compile(graph, None, "--outputs", "c,d", "--outputs", "b,a")
    assert [port["name"] for port in summary["outputs"]] == ["c,d", "b", "a"]


def test_a_node_in_place_of_an_output_is_answered_with_its_result(quench):
    model = identity([3]).model
    (node,) = model.graph.node
    node.name = "head"
    onnx.save(model, quench.folder / "model.onnx")
    assert f"that node gives '{node.output[0]}'" in quench.refusal(*COMPILE, "--outputs", "head")


@pytest.mark.parametrize(("word", "value"), [("16000", 16000), ("-2.5", -2.5), ("true", 1)])
def test_a_scalar_constant_needs_no_file(quench, word, value):
    graph = Graph()
    graph.output(graph.op("Mul", graph.input([3]), graph.input([], name="rate"), name="y"))
    quench.compile(graph, None, "--const", f"rate={word}")
    x = np.float32([1, 2, 3])
    np.testing.assert_array_equal(quench.run({"x": x})["y"], x * value)


def test_one_error_has_the_flags_for_all_open_dimensions(quench):
    graph = Graph()
    ids, mask = (graph.input([1, "tokens"], name=name) for name in ("ids", "mask"))
    onnx.save(graph.output(graph.op("Mul", ids, mask)).model, quench.folder / "model.onnx")
    assert "add --dim tokens=N, or --shape ids=1xN --shape mask=1xN" in quench.refusal(*COMPILE)


def test_preprocessing_that_is_likely_wrong_is_pointed_out(quench, classifier):
    pixels = classifier.random.integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(quench.folder / "photo.png")

    def messages(*flags):
        return quench(*COMPILE, "--calib", "photo.png", *flags).stderr

    torchvision = messages("--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225")
    assert "give --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375" in torchvision
    assert "pixels as they are" in messages("--resize", "crop")
    for flags in (("--mean", 0), ("--std", 255), ("--mean", 127.5, "--std", 127.5)):
        assert "pixels" not in messages(*flags)


def test_the_summary_tells_of_weights_that_alone_are_quantized(quench, classifier):
    assert "in float with int8 weights" in quench(*COMPILE, "--precision", "int8").stdout
    assert "not quantized" in quench(*COMPILE).stdout
