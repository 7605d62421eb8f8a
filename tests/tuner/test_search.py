"""Spaces, samplers, metrics, goals and the files that a search writes."""

import hashlib
import html.parser
import json

import numpy as np
import onnx
import onnxruntime
import pytest
import quench
from onnxruntime.quantization import quantize_dynamic
from PIL import Image

GOAL_NOT_MET = 1


def points(result):
    return sorted(tuple(trial.parameters.values()) for trial in result.trials)


def test_a_grid_tries_each_point_of_a_conditional_space_once(project):
    search = {
        "percentile": {"low": 99.7, "high": 99.9, "step": 0.1, "when": {"method": "percentile"}},
        "method": ["minmax", "percentile"],
    }
    result = quench.tune(project.recipe(search=search), "tuned")
    assert points(result) == [("minmax",), *(("percentile", p) for p in (99.7, 99.8, 99.9))]
    assert [trial.error for trial in result.trials] == [None] * 4


@pytest.mark.parametrize("sampler", ["random", "tpe"])
def test_a_sampler_keeps_to_the_limit_and_follows_its_seed(project, sampler):
    def search(seed):
        space = {"method": ["percentile"], "percentile": {"low": 99.0, "high": 100.0}}
        recipe = project.recipe(search=space, sampler=sampler, seed=seed, limits={"trials": 3})
        return points(quench.tune(recipe, "tuned"))

    first = search(1)
    assert len(set(first)) == 3
    assert all(99 <= percentile <= 100 for _, percentile in first)
    assert search(1) == first != search(2)


def test_the_default_space_has_no_point_that_fails(project):
    result = quench.tune(project.recipe(search=None, jobs=2), "tuned")
    assert [trial.error for trial in result.trials if trial.error] == []
    assert {point[0] for point in points(result)} == {"int4", "int8", "int16", "f16"}


def test_the_default_space_without_data_has_no_point_that_fails(project):
    result = quench.tune(project.recipe(search=None, calib=None, data="data.npy"), "tuned")
    assert [trial.error for trial in result.trials] == [None] * len(result.trials)
    assert len({trial.sha256 for trial in result.trials}) > 1


def test_a_limit_of_time_ends_the_search(project):
    assert len(quench.tune(project.recipe(limits={"seconds": 1e-3}), "tuned").trials) == 1


def test_the_figures_are_those_against_onnx_runtime(project):
    names = ("top1", "top3", "top5", "top1_agreement", "sqnr_db", "file_bytes", "arena_bytes")
    recipe = project.recipe(
        search={"precision": ["int4"]},
        data="data.npy",
        labels="labels.npy",
        metrics={name: {} for name in names},
    )
    result = quench.tune(recipe, "tuned")
    samples, labels = np.load("data.npy")[:, None], np.load("labels.npy")
    oracle, session = onnxruntime.InferenceSession("model.onnx"), quench.Session("tuned/best.qm")
    expected = np.concatenate([oracle.run(None, {"x": x})[0] for x in samples]).astype(float)
    actual = np.concatenate([session.run({"x": x})["y"] for x in samples])
    for scores, figures in ((actual, result.best.metrics), (expected, result.baseline)):
        order = np.argsort(-scores, kind="stable")
        for k in (1, 3, 5):
            assert figures[f"top{k}"] == (order[:, :k] == labels[:, None]).any(1).mean()
    figures = result.best.metrics
    assert figures["top1_agreement"] == (actual.argmax(1) == expected.argmax(1)).mean()
    sqnr = 10 * np.log10((expected**2).sum() / ((expected - actual) ** 2).sum())
    assert figures["sqnr_db"] == pytest.approx(sqnr, abs=0.01)
    assert figures["file_bytes"] == (project.folder / "tuned" / "best.qm").stat().st_size
    assert figures["arena_bytes"] == project.json("inspect", "tuned/best.qm")["arena_bytes"]


def test_the_front_is_what_no_other_trial_beats(project):
    search = {"precision": ["int4", "int8"], "method": ["minmax", "kl", "mse"]}
    result = quench.tune(project.recipe(search=search), "tuned")
    costs = {(-t.metrics["sqnr_db"], t.metrics["file_bytes"]) for t in result.trials}
    unbeaten = {
        a for a in costs if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in costs)
    }
    assert 1 < len(unbeaten) < len(costs)
    assert [(-t.metrics["sqnr_db"], t.metrics["file_bytes"]) for t in result.front] == sorted(
        unbeaten
    )
    assert [t["number"] for t in project.trials() if t["pareto"]] == sorted(
        t.number for t in result.front
    )


def test_priorities_rank_and_goals_bind_with_or_without_one(project):
    def winner(**metrics):
        recipe = project.recipe(search={"precision": ["int8", "f16"]}, metrics=metrics)
        return quench.tune(recipe, "tuned")

    assert (
        winner(sqnr_db={"priority": 2}, file_bytes={"priority": 1}).best.label == "precision=int8"
    )
    result = winner(file_bytes={"priority": 2}, sqnr_db={"priority": 1})
    assert result.best.label == "precision=f16"
    small, large = sorted(trial.metrics["file_bytes"] for trial in result.trials)
    saved = result.baseline["file_bytes"] - (small + large) / 2
    share = f"{100 * saved / result.baseline['file_bytes']:.1f}%"
    for goal in ({"at_most": small}, {"min_gain": saved}, {"min_gain": share}):
        for priority in (None, 2):
            result = winner(sqnr_db={"priority": 1}, file_bytes={**goal, "priority": priority})
            assert result.best.label == "precision=int8"


def test_without_a_winner_the_status_is_1_and_the_nearest_misses_are_named(project):
    project("tune", project.write(), "-o", "tuned")
    recipe = project.write(metrics={"sqnr_db": {"at_least": 190}})
    done = project("tune", recipe, "-o", "tuned", "--json", status=GOAL_NOT_MET)
    summary = json.loads(done.stdout)
    figures = sorted((trial["metrics"]["sqnr_db"] for trial in project.trials()), reverse=True)
    assert summary["best"] is None
    assert [trial["metrics"]["sqnr_db"] for trial in summary["nearest"]] == figures[:3]
    assert f"sqnr_db is {figures[0]:.4g} dB, and the goal is at least 190 dB" in done.stderr
    # The earlier search's winner must not pass for this one's.
    assert sorted(path.name for path in (project.folder / "tuned").iterdir()) == [
        "pareto.html",
        "trials.jsonl",
    ]


def test_the_pinned_recipe_rebuilds_the_winner_without_the_cache(project):
    search = {"method": ["minmax", "kl"], "rules": [[{"node": "first", "precision": "int16"}]]}
    assert "Best " in project("tune", project.write(search=search), "-o", "tuned").stdout
    assert project.json("tune", "tuned/pinned.json", "-o", "again")["compiled"] == 1
    read = lambda folder: (project.folder / folder / "best.qm").read_bytes()  # noqa: E731
    assert read("again") == read("tuned")

    np.save("calib.npy", np.load("data.npy"))
    done = project("tune", "tuned/pinned.json", "-o", "again", status=GOAL_NOT_MET)
    assert "but the recipe pins" in done.stderr
    assert not any(
        (project.folder / "again" / name).exists() for name in ("best.qm", "pinned.json")
    )
    assert [trial["quench_trial"] for trial in project.trials("again")] == [1]


def test_a_recipe_that_another_release_pinned_still_builds(project):
    pin = {"sha256": "0" * 64, "search": {}}
    done = project("tune", project.write(compiler="quench 0.0.1", **pin), "-o", "tuned")
    assert "sha256 is not checked, since it is from quench 0.0.1" in done.stderr
    own = project.json("inspect", "tuned/best.qm")["compiler"]
    project("tune", project.write(compiler=own, **pin), "-o", "tuned", status=GOAL_NOT_MET)
    assert "without sha256" in project.refusal("tune", project.write(compiler=own), "-o", "tuned")


def test_python_values_stand_for_files_and_are_kept_for_the_pinned_recipe(project):
    samples = ({"x": sample[None]} for sample in np.load("calib.npy"))
    metrics = {"own": {"function": lambda path: path.stat().st_size, "better": "lower"}}
    recipe = project.recipe(model=onnx.load("model.onnx"), calib=samples, metrics=metrics)
    result = quench.tune(recipe, "tuned")
    assert result.best.metrics["own"] == len(bytes(result.artifact))
    assert bytes(quench.tune("tuned/pinned.json", "again").artifact) == bytes(result.artifact)
    assert "<iframe" in result._repr_html_()


def test_the_page_plots_every_trial_and_keeps_names_as_text(project):
    class Tags(html.parser.HTMLParser):
        def __init__(self):
            super().__init__()
            self.names, self.text = [], ""

        def handle_starttag(self, tag, attributes):
            self.names.append(tag)

        def handle_data(self, data):
            self.text += data

    name = '"><script>&amp;'
    quench.tune(project.recipe(metrics={name: {"kind": "sqnr_db"}, "arena_bytes": {}}), "tuned")
    page = Tags()
    page.feed((project.folder / "tuned" / "pareto.html").read_text())
    assert (page.names.count("svg"), page.names.count("circle")) == (1, 4)
    assert "script" not in page.names
    assert name in page.text


def test_the_float_model_takes_the_image_options_of_a_scheme(project):
    oracle, labels = onnxruntime.InferenceSession("model.onnx"), []
    (project.folder / "photos").mkdir()
    for index, colour in enumerate(np.random.default_rng(0).integers(256, size=(24, 3))):
        pixels = np.full((10, 8, 3), colour, np.uint8)
        Image.fromarray(pixels).save(f"photos/{index:02}.png")
        x = (pixels[None, ..., ::-1].transpose(0, 3, 1, 2).astype(np.float32) - 128) / 64
        labels.append(oracle.run(None, {"x": x})[0].argmax())
    image = {"mean": 128, "std": 64, "color": "bgr"}
    quench.compile("model.onnx", calib="photos", save_scheme="scheme.json", **image)
    recipe = project.recipe(
        calib=None, search=None, data="photos", labels=labels, metrics={"top1": {}}
    )
    result = quench.tune(recipe | {"options": {"scheme": "scheme.json"}}, "tuned")
    assert result.baseline == {"top1": 1}


def test_a_trial_that_misses_its_own_budget_cannot_win(project):
    result = quench.tune(project.recipe(search={"min_sqnr": [20, 250]}), "tuned")
    assert result.best.label == "min_sqnr=20"
    for _ in ("compiled", "cached"):
        with pytest.raises(quench.GoalError, match="the budget cannot be met"):
            quench.tune(project.recipe(search={}, options={"min_sqnr": 240}), "tuned")


def test_the_labels_of_the_calibration_samples_serve_a_budget(project):
    recipe = project.recipe(search={"max_drop": [None, 50]}, labels="labels.npy")
    result = quench.tune(recipe, "tuned")
    (trial,) = (each for each in result.trials if each.parameters["max_drop"])
    direct = quench.compile("model.onnx", calib="calib.npy", labels="labels.npy", max_drop=50)
    assert trial.sha256 == hashlib.sha256(bytes(direct)).hexdigest()


@pytest.mark.parametrize(
    ("options", "precisions"),
    [
        ({"cpu": "cortex-m4", "effort": "plain"}, {"int8", "int16"}),
        ({"percentile": 99.5}, {"int4", "int8"}),
    ],
)
def test_the_default_space_leaves_out_what_the_options_rule_out(project, options, precisions):
    result = quench.tune(project.recipe(search=None, options=options), "tuned")
    assert [trial.error for trial in result.trials if trial.error] == []
    assert {trial.parameters.get("precision") for trial in result.trials} == precisions


@pytest.mark.parametrize("calib", ["calib.npy", None])
def test_the_default_space_suits_a_model_that_is_quantized_already(project, calib):
    quantize_dynamic("model.onnx", "own.onnx")
    recipe = project.recipe(model="own.onnx", search=None, calib=calib, data="data.npy")
    result = quench.tune(recipe, "tuned")
    assert points(result) == [("f32",), ("int8",)]
    assert [trial.error for trial in result.trials] == [None] * 2


def test_a_condition_may_ask_that_an_option_is_left_out(project):
    method = {"values": ["kl", "mse"], "when": {"precision": None}}
    recipe = project.recipe(search={"method": method, "precision": [None, "int4"]})
    assert sorted(trial.label for trial in quench.tune(recipe, "tuned").trials) == [
        "precision=int4",
        "precision=null method=kl",
        "precision=null method=mse",
    ]


def test_a_refused_first_combination_costs_only_its_own_trial(project):
    search = {"frame": [None, [16, 20]], "frame_color": ["bgr", None]}
    recipe = project.recipe(calib=None, search=search, metrics={"file_bytes": {}})
    failed = [trial.label for trial in quench.tune(recipe, "tuned").trials if trial.error]
    assert failed == ["frame=null frame_color=bgr"]
