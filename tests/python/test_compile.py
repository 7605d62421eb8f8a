"""`quench.compile`: the forms of a model and its data, and what comes back."""

import logging
import os
import pickle
import signal
import tempfile
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import quench
from onnxruntime.quantization import CalibrationDataReader
from PIL import Image

from tests.support.onnx_graph import Graph


class Reader(CalibrationDataReader):
    def __init__(self, samples):
        self._feeds = ({"x": sample} for sample in samples)

    def get_next(self):
        return next(self._feeds, None)


class Indexed:
    def __init__(self, samples):
        self._samples = samples

    def __len__(self):
        return len(self._samples)

    def __getitem__(self, index):
        return self._samples[index % len(self)]


def reusing_one_buffer(samples):
    buffer = np.empty_like(samples[0])
    for sample in samples:
        buffer[:] = sample
        yield buffer


FORMS = {
    "dict": lambda samples: {"x": samples},
    "list": list,
    "nested lists": lambda samples: samples.tolist(),
    "generator": reusing_one_buffer,
    "dicts": lambda samples: ({"x": sample} for sample in samples),
    "batches": lambda samples: np.split(samples[:, 0], 3),
    "reader": Reader,
    "data set": Indexed,
    "fortran f64": lambda samples: np.asfortranarray(samples, ">f8"),
}


def test_the_artifact_is_that_of_the_command_line(command, cnn, samples, int8):
    summary = command.compile(cnn, {"x": samples})
    assert int8.bytes == bytes(int8) == (command.folder / "model.qm").read_bytes()
    assert int8.summary == summary
    assert quench.inspect(int8) == command.json("inspect", "model.qm")


def test_a_model_may_be_a_path_or_bytes(cnn, samples, int8, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(cnn.model, "-é $(x).onnx")
    np.save("-calib.npy", samples)
    for model in ("-é $(x).onnx", Path("-é $(x).onnx"), cnn.model.SerializeToString()):
        assert quench.compile(model, calib="-calib.npy") == int8


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_calibration_data_gives_the_same_artifact(form, cnn, samples, int8):
    assert quench.compile(cnn.model, calib=FORMS[form](samples)) == int8


def test_a_generator_is_not_held_in_memory(cnn, samples):
    given, alive = [], []

    def generate():
        for sample in samples:
            alive.append(sum(each() is not None for each in given))
            fresh = sample.copy()
            given.append(weakref.ref(fresh))
            yield fresh

    quench.compile(cnn.model, calib=generate())
    assert len(alive) == len(samples)
    assert max(alive) == 1


def test_images_get_the_image_options_as_files_or_from_pillow(cnn, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 20, 30, 3), np.uint8)
    images = [Image.fromarray(each) for each in pixels]
    for index, image in enumerate(images):
        image.save(tmp_path / f"{index}.png")
    options = {"mean": (100, 110, 120), "std": 64}
    expected = quench.compile(cnn.model, calib=tmp_path, **options)
    assert quench.compile(cnn.model, calib=sorted(tmp_path.iterdir()), **options) == expected
    assert quench.compile(cnn.model, calib=images, **options) == expected


def test_an_input_may_have_any_name():
    graph = Graph()
    graph.output(graph.op("Add", graph.input([1, 4], "file"), graph.input([1, 4], "a/b:0")))
    assert quench.compile(graph.model, calib=graph.samples(3)).summary["accuracy"]["samples"] == 3


@pytest.mark.parametrize(
    ("calib", "message"),
    [
        (lambda good: iter(()), "calib gave no samples"),
        (lambda good: 7, "calib must be a path, .* but is a int"),
        (
            lambda good: [good, good[..., :3]],
            r"^calib\[1\]: the shape \[1, 3, 10, 3\] does not fit",
        ),
        (lambda good: [good, good * np.nan], r"^calib\[1\]: input 'x' holds NaN"),
        (lambda good: [(good, 3)], r"calib\[0\] is a tuple with arrays in it"),
        (lambda good: [good, None], r"calib\[1\] must be an array of real numbers"),
        (lambda good: {"x": good * 1j}, r"calib\['x'\] must be .* complex64"),
        (lambda good: ["missing.png"], r"calib\[0\]: missing.png: no such file"),
    ],
)
def test_bad_samples_are_named(calib, message, cnn, samples):
    with pytest.raises(quench.InputError, match=message):
        quench.compile(cnn.model, calib=calib(samples[0]))


def test_an_error_has_the_message_of_the_command_line(command, monkeypatch):
    monkeypatch.chdir(command.folder)
    Path("model.onnx").write_text("<!DOCTYPE html><html></html>")
    with pytest.raises(quench.InputError) as caught:
        quench.compile("model.onnx")
    assert f"error: {caught.value}\n" == command.refusal("compile", "model.onnx", "-o", "m.qm")
    with pytest.raises(quench.InputError, match=r"^model: is empty$"):
        quench.compile(b"")
    with pytest.raises(quench.InputError, match="but is a list"):
        quench.compile([])


def test_a_missed_budget_raises_with_the_nearest_artifact(cnn, samples):
    with pytest.raises(quench.GoalError, match="budget cannot be met") as caught:
        quench.compile(cnn.model, calib=samples, min_sqnr=199, rules={"precision": "int8"})
    nearest = pickle.loads(pickle.dumps(caught.value)).result
    assert nearest.summary["budget"]["met"] is False
    assert quench.Session(nearest).run(samples[0])["y"].shape == (1, 5)


def test_notes_are_logged_and_kept(caplog):
    graph = Graph()
    graph.output(graph.op("Relu", graph.input(["batch", 4])))
    with caplog.at_level(logging.INFO, "quench"):
        artifact = quench.compile(graph.model)
    assert caplog.messages == ["the leading dimension of input 'x' [batch, 4] is set to 1"]
    assert list(artifact.notes) == caplog.messages


def test_a_warning_points_at_the_caller(cnn, samples, int8):
    with pytest.warns(quench.QuenchWarning, match="calibrat") as caught:
        quench.compare(cnn.model, int8, samples * 255)
    assert caught[0].filename == __file__


def test_export_writes_a_model_that_onnx_runtime_runs(cnn, samples, tmp_path):
    path = tmp_path / "qdq.onnx"
    assert quench.export(cnn.model, path, calib=Reader(samples))["precision"] == "int8"
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(path).graph.node}
    # Without this, its int8 sums saturate on an x86 CPU that lacks VNNI.
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    (actual,) = onnxruntime.InferenceSession(path, options).run(None, {"x": samples[0]})
    np.testing.assert_allclose(actual, cnn.expected({"x": samples[:1]})["y"][0], atol=0.03)


def test_save_replaces_a_file_under_a_running_session(cnn, samples, int8, tmp_path):
    path, link = tmp_path / "model.qm", tmp_path / "link.qm"
    int8.save(path)
    link.symlink_to(path)
    session = quench.Session(path)
    before = session.run(samples[0])["y"]
    other = quench.compile(cnn.model)
    other.save(link)
    assert path.read_bytes() == other.bytes
    assert sorted(tmp_path.iterdir()) == [link, path]
    np.testing.assert_array_equal(session.run(samples[0])["y"], before)
    with pytest.raises(FileNotFoundError, match="absent/model"):
        int8.save(tmp_path / "absent" / "model.qm")


def children():
    return [
        int(each) for each in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    ]


@pytest.fixture
def compile_until(tmp_path, monkeypatch, samples):
    """Compiles from a pipe that stays empty, and calls `act(pid)` once the child has opened it."""
    pipe, scratch = tmp_path / "model.onnx", tmp_path / "scratch"
    os.mkfifo(pipe)
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    others, done = children(), threading.Event()

    def watch(act):
        with pipe.open("wb"):
            (child,) = set(children()) - set(others)
            time.sleep(0.05)
            act(child)
            done.wait(60)

    def compile_until(act):
        threading.Thread(target=watch, args=[act], daemon=True).start()
        quench.compile(pipe, calib=samples)

    yield compile_until
    done.set()
    assert children() == others
    assert list(scratch.iterdir()) == []


def test_ctrl_c_ends_the_compiler_and_leaves_nothing(compile_until):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        compile_until(lambda _: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    signal.signal(signal.SIGINT, previous)


def test_a_compiler_that_dies_is_an_exception(compile_until):
    with pytest.raises(quench.CrashError, match="quench compile was ended by signal 9"):
        compile_until(lambda child: os.kill(child, signal.SIGKILL))


def test_an_artifact_shows_the_least_figure_that_is_finite():
    outputs = [{"sqnr_db": figure} for figure in (40, None, 30)]
    artifact = quench.Artifact(b"", summary={"ops": [], "accuracy": {"outputs": outputs}})
    assert repr(artifact) == "<quench.Artifact: 0 bytes, 0 ops, SQNR 30.0 dB>"
