"""What a user wrote or saved with the first release still opens, and takes effect."""

import json
import math
import shutil

import numpy as np
import pytest

from benchmarks.product import has_package
from tests.compatibility.frozen import (
    PROJECT,
    RECURRENT,
    TUNED_BUILDS,
    assert_gives,
    read_json,
    read_samples,
)

CALIBRATED = ("--calib", "calibration.npy")
NPU = ("--target", "npu,cpu")
LAYERS = ("stem/conv", "body/mix", "body/depthwise", "head/logits")

needs_tuner = pytest.mark.skipif(not has_package(), reason="no Python package is built")


@pytest.fixture(autouse=True)
def project(tmp_path):
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)


def compile_model(quench, *flags, **environment):
    """Gives the summary. A warning about a file would say that some of it was passed over."""
    done = quench("compile", "model.onnx", "-o", "model.qm", "--json", *flags, **environment)
    warnings = [line for line in done.stderr.splitlines() if line.startswith("warning")]
    assert [line for line in warnings if " dB" not in line] == []
    return json.loads(done.stdout)


def of_layers(summary, key):
    found = {op["name"]: op[key] for op in summary["ops"] if op["kind"] in ("conv", "linear")}
    return [found[name] for name in LAYERS]


def quantized_tensors(quench):
    sample = read_samples(PROJECT / "scheme.npz", "input")[0]
    quench.run(sample, "--engine", "simulator", "--dump-dir", "dump")
    tensors = read_json(quench.folder / "dump/index.json")["tensors"]
    return [tensor for tensor in tensors if tensor.get("scale")]


def test_a_scheme_gives_the_results_that_it_first_gave(quench):
    summary = compile_model(quench, "--scheme", "scheme.json")
    assert of_layers(summary, "precision") == ["int8", "int8", "int16", "int8"]
    stored = {"mean": [1, 2, 3], "std": [4], "color": "bgr", "resize": "crop"}
    assert summary["image"].items() >= stored.items()
    assert_gives(quench, "model.qm", PROJECT / "scheme.npz")


@pytest.mark.parametrize("section", ["layers", "channels", "weights"])
def test_those_results_rest_on_each_section_of_the_scheme(quench, section):
    scheme = read_json(PROJECT / "scheme.json")
    del scheme[section]
    (quench.folder / "less.json").write_text(json.dumps(scheme))
    quench("compile", "model.onnx", "-o", "model.qm", "--scheme", "less.json")
    with pytest.raises(AssertionError, match="not equal"):
        assert_gives(quench, "model.qm", PROJECT / "scheme.npz")


def test_a_scheme_still_finds_the_ops_that_a_node_became(quench):
    shutil.copytree(RECURRENT, quench.folder, dirs_exist_ok=True)
    assert any("#" in name for name in read_json(RECURRENT / "scheme.json")["tensors"])
    compile_model(quench, "--scheme", "scheme.json")
    assert_gives(quench, "model.qm", RECURRENT / "scheme.npz")


@pytest.mark.parametrize("folder", [PROJECT, RECURRENT], ids=lambda path: path.name)
def test_statistics_stand_for_their_samples(quench, folder):
    shutil.copytree(folder, quench.folder, dirs_exist_ok=True)
    samples = {"x": np.load(folder / "calibration.npy")}
    compile_model(quench, *CALIBRATED)
    expected = quench.run(samples)
    summary = compile_model(quench, "--stats", "statistics.npz")
    assert "int8" in {op["precision"] for op in summary["ops"]}
    np.testing.assert_equal(quench.run(samples), expected)


def test_rules_set_precisions_and_ranges(quench):
    summary = compile_model(quench, *CALIBRATED, "--effort", "plain", "--rules", "rules.json")
    assert of_layers(summary, "precision") == ["int8", "int16", "f32", "f32"]
    assert of_layers(summary, "weights")[-1] == "int4"
    low, high = np.percentile(np.load(PROJECT / "calibration.npy"), [10, 90])
    assert quantized_tensors(quench)[0]["scale"] == pytest.approx((high - low) / 255, rel=0.05)


def test_a_paddle_list_keeps_its_ops_in_f32_or_on_the_cpu(quench):
    summary = compile_model(quench, *CALIBRATED, "--effort", "plain", "--rules", "paddle.txt")
    assert of_layers(summary, "precision") == ["f32", "int8", "f32", "f32"]
    summary = compile_model(quench, *CALIBRATED, *NPU, "--placement", "paddle.txt")
    assert of_layers(summary, "target") == ["cpu", "npu", "cpu", "cpu"]


def test_placement_rules_place_ops(quench):
    summary = compile_model(quench, *CALIBRATED, *NPU, "--placement", "placement.json")
    assert of_layers(summary, "target") == ["cpu", "npu", "cpu", "npu"]


def test_a_manifest_says_what_its_target_takes_and_how_that_is_quantized(quench):
    summary = compile_model(quench, *CALIBRATED, *NPU)
    assert of_layers(summary, "target") == ["npu", "npu", "cpu", "npu"]
    assert of_layers(summary, "fixed_point") == [True, True, False, True]
    assert [op["target"] for op in summary["ops"] if op["kind"] == "layer_norm"] == ["npu"]
    assert summary["targets"][0]["options"]["most_ops"] == 100
    first = quantized_tensors(quench)[0]
    assert (first["zero_point"], math.frexp(first["scale"])[0]) == (0, 0.5)


@pytest.mark.parametrize("flags", TUNED_BUILDS)
def test_a_tuning_file_still_knows_each_op(quench, flags):
    use_tuning_on_this_processor(quench)
    compile_model(quench, *flags, "--tuning", "tuning.json")


def test_a_tuning_file_chooses_kernels(quench):
    def kernels(*flags):
        compile_model(quench, *flags)
        profile = quench.json("bench", "model.qm", "--profile", "--seconds", 0.001)["profile"]
        return " ".join(step["kernel"] for step in profile)

    use_tuning_on_this_processor(quench)
    assert "winograd 2x2" not in kernels()
    assert "winograd 2x2" in kernels("--tuning", "tuning.json")


def use_tuning_on_this_processor(quench):
    """The file's choices are for the processor that made it."""
    compile_model(quench, "--autotune", "--tuning", "here.json")
    (here,) = read_json(quench.folder / "here.json")["processors"]
    text = (PROJECT / "tuning.json").read_text()
    (there,) = json.loads(text)["processors"]
    (quench.folder / "tuning.json").write_text(text.replace(json.dumps(there), json.dumps(here)))


@needs_tuner
def test_a_recipe_searches_its_space_and_ranks_by_its_metrics(quench):
    report = quench.json("tune", "recipe.json", "-o", "tuned")
    trials = list(map(json.loads, (quench.folder / "tuned/trials.jsonl").read_text().splitlines()))
    assert sorted(tuple(trial["parameters"].values()) for trial in trials) == [
        ("int16",),
        ("int8", "minmax"),
        ("int8", "percentile", 80),
        ("int8", "percentile", 90),
    ]
    for trial in trials:
        assert set(trial["metrics"]) == set(read_json(PROJECT / "recipe.json")["metrics"])
        assert trial["metrics"]["answer"] == 42
    meeting = [trial for trial in trials if not trial["misses"]]
    best = max(meeting, key=lambda trial: trial["metrics"]["quality"])
    assert report["best"]["number"] == best["number"]
    assert quench.json("inspect", "tuned/best.qm")["image"]["mean"] == [127.5]
    assert any((quench.folder / "recipe-cache").iterdir())


@needs_tuner
def test_a_pinned_recipe_builds_with_its_options(quench):
    pinned = read_json(PROJECT / "pinned.json")
    # Until the version is raised, this build would pass for the release that wrote the recipe.
    if pinned["compiler"] == compile_model(quench)["compiler"]:
        (quench.folder / "pinned.json").write_text(
            json.dumps(pinned | {"compiler": "quench 0.0.1"})
        )
    quench("tune", "pinned.json", "-o", "tuned")
    summary = quench.json("inspect", "tuned/best.qm")
    assert of_layers(summary, "precision") == [pinned["options"]["precision"]] * len(LAYERS)
    assert summary["image"]["mean"] == pinned["options"]["mean"]
