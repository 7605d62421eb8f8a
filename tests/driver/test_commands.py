"""Usage, `run`, `bench`, `inspect` and the progress bar."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest

from benchmarks.product import program
from tests.support.onnx_graph import Graph

COMMANDS = (
    "compile",
    "run",
    "compare",
    "bench",
    "inspect",
    "export",
    "golden",
    "split",
    "embed",
    "tune",
)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example_and_needs_arguments(quench, command):
    assert command in quench("--help").stdout
    assert f"Example:\n  quench {command} " in quench(command, "--help").stdout
    assert f"quench {command} --help" in quench.refusal(command)


def test_a_missing_or_unknown_command_is_refused(quench):
    assert "no command" in quench.refusal()
    assert "no command 'compil'; the nearest are 'compile'" in quench.refusal("compil", "x")
    assert "no command 'chek'; the nearest are 'check'" in quench.refusal("plugin", "chek")


def test_help_is_a_command_too(quench):
    assert quench("help", "compile").stdout == quench("compile", "--help").stdout
    assert quench("help").stdout == quench("--help").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compile m.onnx m.qm", "give --output OUT.qm"),
        ("compare m.onnx m.qm photos", "give --data DATA"),
        ("run m.qm -o out.npz", "give DATA"),
        ("compile m.onnx --calibration photos", "'--calibration'; the nearest are '--calib'"),
        ("bench m.qm --thread=2", "bench has no option '--thread'; the nearest are '--threads'"),
        ("compile m.onnx -o m.qm --mean 1 -2 3", "'-2' and 1 more cannot be placed"),
        ("compile m.onnx -o m.qm --calib a.jpg b.jpg", "name a folder rather than its files"),
        ("compile m.onnx -o m.qm --calib a --calib b", "--calib is given twice"),
    ],
)
def test_a_mistake_in_the_arguments_is_explained(quench, arguments, cause):
    assert cause in quench.refusal(*arguments.split())


def test_a_name_that_belies_the_format_gets_a_warning(quench, classifier):
    (quench.folder / "in").mkdir()
    quench.save("in/one.npz", classifier.samples(1))
    assert "will be a .npz" in quench("run", "model.qm", "in/one.npz", "-o", "y.npy").stderr
    assert "will be a folder" in quench("run", "model.qm", "in", "-o", "y.npz").stderr
    assert "quench export" in quench("compile", "model.onnx", "-o", "int8.onnx").stderr
    for data, result in (("in/one.npz", "z.npz"), ("in", "results.v2")):
        assert "will be" not in quench("run", "model.qm", data, "-o", result).stderr


def test_the_version_is_the_one_that_artifacts_record(quench, classifier):
    assert quench("--version").stdout.strip() == quench.json("inspect", "model.qm")["compiler"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run model.qm calibration.npz -o out.npz --engine gpu", "gpu"),
        ("run model.qm calibration.npz -o out.npz --engine simulator --threads 2", "--threads"),
        (
            "compare model.onnx model.qm --data calibration.npz --engine simulator --threads 2",
            "--threads",
        ),
        ("bench model.qm --threads -1", "--threads"),
        ("bench model.qm --seconds 0", "--seconds"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(quench, classifier, arguments, cause):
    assert cause in quench.refusal(*arguments.split())


def test_an_unknown_instruction_set_is_refused(quench, classifier):
    assert "QUENCH_ISA" in quench.refusal("bench", "model.qm", QUENCH_ISA="mmx")


@pytest.fixture
def negation(quench):
    graph = Graph()
    quench.compile(graph.output(graph.op("Neg", graph.input([1, 2, 3]), name="y")))


@pytest.mark.parametrize("shape", [(1, 2, 3), (4, 2, 3), (4, 1, 2, 3), (1, 1, 2, 3)])
def test_results_are_stacked_as_the_samples_were(quench, negation, shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    np.testing.assert_array_equal(quench.run({"x": x})["y"], -x, strict=True)


@pytest.mark.parametrize("store", [np.asfortranarray, lambda x: x.astype(">f8")])
def test_an_array_means_the_same_in_any_storage_order(quench, negation, store):
    x = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
    np.save(quench.folder / "x.npy", store(x))
    assert quench.json("run", "model.qm", "x.npy", "-o", "y.npz") == {"samples": 4}
    np.testing.assert_array_equal(quench.load("y.npz")["y"], -x)


def test_a_folder_gives_a_folder_with_the_same_stems(quench, negation):
    (quench.folder / "in" / "deeper").mkdir(parents=True)
    samples = {"a": np.ones((1, 2, 3)), "deeper/b c": np.arange(12.0).reshape(2, 2, 3)}
    for stem, x in samples.items():
        np.save(quench.folder / "in" / stem, x)
    assert "3 samples" in quench("run", "model.qm", "in", "-o", "out").stdout
    for stem, x in samples.items():
        np.testing.assert_array_equal(quench.load(f"out/{stem}.npz")["y"], -x)

    np.savez(quench.folder / "in" / "a", x=samples["a"])
    assert "would both give" in quench.refusal("run", "model.qm", "in", "-o", "out")


def test_a_dump_gives_each_tensor_with_what_its_integers_stand_for(quench, classifier):
    sample = {"x": quench.load("calibration.npz")["x"][0]}
    tensors = quench.dump(sample, "--engine", "simulator")
    assert len(tensors) == 1 + len(quench.json("inspect", "model.qm")["ops"])
    np.testing.assert_array_equal(tensors[-1]["values"], quench.load("result.npz")["scores"])
    first = next(each for each in tensors if each["type"] == "i8")
    real = (first["values"].astype(int) - first["zero_point"]) * first["scale"]
    assert np.median(np.abs(np.sort(real, None) - np.sort(sample["x"], None))) < first["scale"] / 2


def test_inspect_describes_the_artifact(quench, classifier):
    report = quench.json("inspect", "model.qm")
    assert report["file_bytes"] == (quench.folder / "model.qm").stat().st_size
    assert 8 * 27 + 7 * 288 <= report["weight_bytes"] < report["file_bytes"]
    assert report["arena_bytes"] >= 8 * 6 * 6
    assert report["exact"] is True
    assert report["outputs"] == [
        {"name": "scores", "type": "f32", "shape": [1, 7], "scale": None, "zero_point": None}
    ]
    ops = {op["kind"]: op for op in report["ops"]}
    conv = {"name": "first", "precision": "int8", "target": "cpu", "macs": 8 * 27 * 6 * 6}
    assert conv.items() <= ops["conv"].items()
    assert (ops["linear"]["precision"], ops["linear"]["type"]) == ("int8", "f32")
    assert ops["softmax"]["precision"] == "f32"
    assert re.search(
        r"first +conv +int8 +int8 +i8\[1, 6, 6, 8\]", quench("inspect", "model.qm").stdout
    )


def test_integers_that_depend_on_the_maths_library_are_not_exact(quench):
    graph = Graph()
    graph.output(graph.conv(graph.op("Pow", graph.op("Abs", graph.input([1, 2, 3, 3])), 1.7), 2))
    assert quench.compile(graph, graph.samples(2))["exact"] is False


def test_bench_reports_times_and_profiles_every_op(quench, classifier):
    quick = ("bench", "model.qm", "--seconds", 0.01)
    report = quench.json(*quick, "--threads", 2, QUENCH_ISA="portable")
    assert 0 < report["min_ms"] <= report["p50_ms"] <= report["p90_ms"]
    assert report["cold_ms"] > 0
    assert (report["threads"], report["instruction_set"]) == (2, "portable")
    assert report["profile"] == []

    steps = quench.json(*quick, "--profile", "--data", "calibration.npz")["profile"]
    kinds = [op["kind"] for op in quench.json("inspect", "model.qm")["ops"]]
    assert [op["kind"] for step in steps for op in step["ops"]] == kinds
    assert re.search(r"first +conv.*ms median", quench(*quick, "--profile").stdout, re.DOTALL)


def test_a_progress_bar_shows_only_in_a_terminal_and_is_erased(quench, classifier):
    arguments = ("bench", "model.qm", "--seconds", "0.5", "--json")
    assert quench(*arguments).stderr == ""

    screen, terminal = pty.openpty()
    done = subprocess.run(
        [program().resolve(), *arguments],
        cwd=quench.folder,
        stdout=subprocess.PIPE,
        stderr=terminal,
        check=True,
    )
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert re.fullmatch(rb"(\rTiming \[#*\.*\] \d+/100)+\r\x1b\[KEND", shown)
    assert json.loads(done.stdout)["runs"] >= 5
