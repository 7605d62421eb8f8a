"""split.json in `run`, `compare` and `bench`."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.driver.test_split import INT8, first_of, residual_net, tower
from tests.support.chains import CHAIN, split
from tests.support.command import assert_same

RUN = ("run", CHAIN, "data.npz", "-o", "result.npz")
BENCH = ("bench", CHAIN, "--seconds", 0.02)
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def samples(quench):
    """Leaves the residual net in the folder, whole and in three parts."""
    graph = residual_net()
    quench.compile(graph, graph.samples(8))
    split(quench, *INT8, "--parts", 3)
    samples = graph.samples(3)
    quench.save("data.npz", samples)
    return samples


def test_compare_gives_the_figures_of_the_whole_model(quench, samples):
    def compare(model, *flags):
        return quench.json("compare", "model.onnx", model, "--data", "data.npz", *flags)

    whole = compare("model.qm")
    assert compare(CHAIN) == whole
    assert compare(CHAIN, "--engine", "simulator") == compare("model.qm", "--engine", "simulator")
    compare(CHAIN, "--report", "report.html")
    assert "block1" in (quench.folder / "report.html").read_text()

    # A layer's own error needs the weights of all parts.
    assert any(layer["own_sqnr_db"] for layer in whole["layers"])
    serial = compare(CHAIN, "--one-at-a-time")
    assert serial["outputs"] == whole["outputs"]
    assert serial["layers"] == [layer | {"own_sqnr_db": None} for layer in whole["layers"]]


def test_a_dump_holds_the_tensors_of_all_parts(quench, samples):
    def dump(model):
        tensors = quench.dump(first_of(samples), "--engine", "simulator", artifact=model)
        return sorted(
            (each["name"], each["values"].shape, each["values"].tobytes()) for each in tensors
        )

    assert dump(CHAIN) == dump("model.qm")


@pytest.mark.parametrize("frames", [(), ("--frame", "20x18", "--integer-outputs")])
def test_the_chain_reads_photos_as_the_whole_does(quench, frames):
    graph = tower(3, channels=3)
    pixels = graph.random.integers(0, 256, (18, 20, 3), np.uint8)
    Image.fromarray(pixels).save(quench.folder / "photo.png")
    flags = (
        "--calib",
        "photo.png",
        "--mean",
        "120,110,100",
        "--std",
        60,
        "--color",
        "bgr",
        *frames,
    )
    quench.compile(graph, None, *flags)
    split(quench, *flags, "--parts", 3)
    quench("run", "model.qm", "photo.png", "-o", "whole.npz")
    quench("run", CHAIN, "photo.png", "-o", "chain.npz")
    assert_same(quench.load("chain.npz"), quench.load("whole.npz"))
    means = [quench.json("inspect", f"parts/part-{index}.qm")["image"]["mean"] for index in (0, 1)]
    assert means == [[120, 110, 100], [0]]


def test_bench_sets_the_chain_against_the_whole(quench, samples):
    together = quench.json(*BENCH, "--chart", "chart.svg")
    whole, parts = together["whole"], together["parts"]
    assert [part["file"] for part in parts] == ["part-0.qm", "part-1.qm", "part-2.qm"]
    assert all(each[key] > 0 for each in (together, whole, *parts) for key in ("cold_ms", "p50_ms"))
    assert sum(part["cold_ms"] for part in parts) <= together["cold_ms"]

    # The whole that the parts join to is the one that compile gives.
    compiled = quench.json(*BENCH, "--whole", "model.qm")["whole"]
    assert whole["workspace_bytes"] == compiled["workspace_bytes"]
    assert whole["memory_bytes"] == pytest.approx(compiled["memory_bytes"], abs=256)

    serial = quench.json(*BENCH, "--one-at-a-time", "--data", "data.npz")
    assert (together["one_at_a_time"], serial["one_at_a_time"]) == (False, True)
    assert serial["memory_bytes"] == max(part["memory_bytes"] for part in parts)
    assert serial["memory_bytes"] < whole["memory_bytes"] < together["memory_bytes"]

    chart = ElementTree.parse(quench.folder / "chart.svg")
    labels = [text.text for text in chart.iter(f"{SVG}text")]
    assert {"Whole", "Chain", "part-2.qm", f"{whole['p50_ms']:.3f} ms"} <= set(labels)
    assert "part-2.qm" in quench(*BENCH).stdout


def test_a_part_that_is_not_the_listed_one_is_refused(quench, samples):
    part = quench.folder / "parts/part-1.qm"
    part.write_bytes((quench.folder / "parts/part-2.qm").read_bytes())
    compare = ("compare", "model.onnx", CHAIN, "--data", "data.npz")
    for command in (RUN, (*RUN, "--one-at-a-time"), BENCH, compare):
        assert "parts/part-1.qm: has the SHA-256" in quench.refusal(*command)
    part.unlink()
    assert "parts/part-1.qm" in quench.refusal(*RUN)
    assert not (quench.folder / "result.npz").exists()


def test_the_files_of_two_splits_do_not_pass_for_one(quench, samples):
    """As a kill leaves them, after each rename but the last."""
    quench("split", "model.onnx", "--parts", 3, "-o", "new")
    for part in sorted((quench.folder / "new").glob("*.qm")):
        part.replace(quench.folder / "parts" / part.name)
        assert "from another split" in quench.refusal(*RUN)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file.update(quench_split=2), "version 2, but this Quench reads version 1"),
        (lambda file: file.pop("quench_split"), "is not a split.json"),
        (lambda file: file.update(part=[]), "'parts'"),
        (lambda file: file["parts"].clear(), "lists no parts"),
        (lambda file: file["parts"].reverse(), "nor an output of an earlier part"),
        (lambda file: file["parts"].append(file["parts"][2]), "an earlier part gives already"),
        (lambda file: file["outputs"][0].update(name="other"), "no part gives the output 'other'"),
        (lambda file: file["inputs"].append({"name": "z"}), "no part takes the input 'z'"),
        (lambda file: file["parts"][0].update(file="../model.qm"), "in the same folder"),
        (lambda file: file["parts"][0].pop("sha256"), "sha256"),
    ],
)
def test_a_file_that_describes_no_chain_is_refused(quench, samples, edit, message):
    file = json.loads((quench.folder / CHAIN).read_text())
    edit(file)
    (quench.folder / CHAIN).write_text(json.dumps(file))
    assert message in quench.refusal(*RUN)


def test_flags_that_would_have_no_effect_are_refused(quench, samples):
    compare = ("compare", "model.onnx", "--data", "data.npz", "--one-at-a-time")
    for command, flag in [
        (("run", "model.qm", "data.npz", "-o", "result.npz", "--one-at-a-time"), "--one-at-a-time"),
        ((*compare, "model.qm"), "--one-at-a-time"),
        ((*compare, CHAIN, "--report", "report.html"), "--report"),
        (("bench", "model.qm", "--one-at-a-time"), "--one-at-a-time"),
        (("bench", "model.qm", "--chart", "chart.svg"), "--chart"),
        (("bench", "model.qm", "--whole", "model.qm"), "--whole"),
        ((*BENCH, "--profile"), "--profile"),
        ((*BENCH, "--whole", "parts/part-0.qm"), "other inputs or outputs"),
        ((*BENCH, "--chart", "parts/part-0.qm"), "would overwrite"),
        (("run", CHAIN, "data.npz", "-o", "parts/part-0.qm"), "would overwrite"),
    ]:
        assert flag in quench.refusal(*command)
