"""The arithmetic behind the benchmarks' figures and goals."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from benchmarks import accuracy, feeds, peaks, race, scores
from benchmarks.race import Entry, Race
from benchmarks.report import Report


def test_the_worst_output_sets_the_score():
    ones = np.ones((2, 3))
    actual = [ones * 1.001, (ones * 1.1).ravel()]
    assert scores.worst_sqnr_db([ones, ones], actual) == pytest.approx(20)
    assert scores.worst_sqnr_db([ones], [ones]) == scores.EQUAL_DB


@pytest.mark.parametrize("actual", [[], [np.ones(3)], [np.full(2, np.nan)], [np.full(2, np.inf)]])
def test_missing_misshapen_and_infinite_results_score_the_least(actual):
    assert scores.worst_sqnr_db([np.ones(2)], actual) == -scores.EQUAL_DB


def test_only_changed_answers_add_to_the_error_of_a_drop():
    labels = np.array([0, 1, 1, 0])
    before = scores.hits(np.eye(2)[[0, 1, 1, 1]][:, None], labels)
    after = scores.hits(np.eye(2)[[0, 1, 0, 1]][:, None], labels)
    assert before.mean() == 75
    assert scores.paired_drop(before, before) == (0, 0)
    assert scores.paired_drop(before, after) == pytest.approx((25, 25))


def test_a_drop_may_pass_its_limit_by_two_standard_errors():
    assert accuracy.drop_is_within({"drop": 0.69, "standard_error": 0.2}, 0.3)
    assert not accuracy.drop_is_within({"drop": 0.71, "standard_error": 0.2}, 0.3)


def test_an_embedding_ignores_padding_and_a_cosine_ignores_length():
    pooled = scores.mean_pooled(np.array([[[1.0, 0], [3, 4], [99, 99]]]), np.array([[1, 1, 0]]))
    assert pooled.tolist() == [[2, 2]]
    cosine = scores.mean_cosine(np.array([[1, 0], [0, 1]]), np.array([[5, 0], [2, 2]]))
    assert cosine == pytest.approx((1 + math.sqrt(0.5)) / 2)


def test_one_model_below_the_peer_misses_its_goal_despite_a_good_mean(tmp_path, capsys):
    output = Report(tmp_path / "figures.json")
    accuracy.convolutional_goals(output, (-0.1, 20.0), (0.85, 1.0))
    goals = json.loads((tmp_path / "figures.json").read_text())["goals"]
    assert [goal["met"] for goal in goals] == [False, True, True]
    assert output.finish() == 1
    assert "| at least -0.1 dB | MISSED |" in capsys.readouterr().out


def race_of(model="model", threads=1, **times):
    entries = [Entry(*name.split("_"), 30, ms, ms * 10, 0, 0) for name, ms in times.items()]
    return Race(model, threads, False, 100_000_000, entries)


def test_f32_races_f32_and_int8_races_both():
    result = race_of(quench_f32=4, quench_int8=1, ncnn_f32=6, openvino_f32=8, openvino_int8=3)
    assert (result.speedup("f32"), result.speedup("int8")) == (1.5, 3)
    assert race_of(quench_int8=1, ncnn_f32=2, openvino_int8=3).speedup("int8") == 2
    assert race_of(quench_f32=1, openvino_int8=3).speedup("f32") is None
    assert Race.from_json(json.loads(json.dumps(result.to_json()))) == result


def test_a_model_that_came_quantized_can_lose_but_is_not_in_the_mean():
    races = [
        race_of(quench_f32=2, quench_int8=1, ncnn_f32=2),
        race_of(quench_f32=2, quench_int8=1, ncnn_f32=8),
        race_of("imported", quench_int8=2, openvino_int8=1),
    ]
    assert race.mean_speedup(races, "f32") == pytest.approx(2)
    assert race.mean_speedup(races, "int8") == pytest.approx(4)
    assert race.losses(races) == ["imported int8 (0.50)"]


def test_the_peak_grows_with_threads_and_costs_compare_like_precisions():
    result = race_of(threads=2, quench_f32=1, quench_int8=3, onnxruntime_f32=4)
    assert result.share_of_peak("f32", 100) == pytest.approx(0.5)
    assert result.against_onnx_runtime(lambda entry: entry.load_cost_ms) == [0.25]


def test_the_peak_is_the_best_run_of_the_sets_that_are_allowed():
    found = [("avx2", "iteration", 40), ("avx2", "iteration", 30), ("avx2", "aggregate", 99)]
    runs = [
        {"run_name": f"peak/f32/{name}", "run_type": kind, "GMAC": rate}
        for name, kind, rate in [*found, ("avx512", "iteration", 80)]
    ]
    assert peaks.best(runs, avx2=False) == {"f32": 80}
    assert peaks.best(runs, avx2=True) == {"f32": 40}


def test_imagenet_calibrates_on_classes_that_it_does_not_evaluate():
    calibration, evaluation = map(feeds.imagenet_classes, ("calibration", "evaluation"))
    assert sorted(calibration) == list(range(0, 1000, 10))
    assert sorted(calibration + evaluation) == list(range(1000))


def test_a_classifiers_crop_leaves_out_the_border():
    photo = Image.new("L", (512, 256), 255)
    photo.paste(0, (144, 16, 368, 240))
    assert feeds.fit(photo, 0.875).getextrema() == (0, 0)
    assert feeds.fit(photo, None).getextrema() == (0, 255)
