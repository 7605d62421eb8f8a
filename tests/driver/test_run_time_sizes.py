"""Results whose size depends on data, and the ops that read them."""

import numpy as np
import onnx
import pytest

from tests.support import size_sweep
from tests.support.size_sweep import assert_matches, compile_model, parse, refusal

DETECTOR = """g (float[anchors, 4] boxes, float[anchors] logits)
    => (float[?, 4] found, float[?] confidences, int64[?] ranks, float[?, ?] halves)
    <float least = {0.6}, float[1] overlap = {0.3}, int64[1] most = {20}, int64[1] kept = {8},
     int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] first = {0},
     int64[2] front = {0, 1}, int64[2] pairs = {-1, 2}> {
    scores = Sigmoid(logits)
    confident = Greater(scores, least)
    where = NonZero(confident)
    candidates = Squeeze(where, first)
    candidate_scores = Gather(scores, candidates)
    count = Shape(candidates)
    k = Min(count, most)
    best_scores, order = TopK(candidate_scores, k)
    best = Gather(candidates, order)
    best_boxes = Gather(boxes, best)
    batch_boxes = Unsqueeze(best_boxes, first)
    batch_scores = Unsqueeze(best_scores, front)
    rows = NonMaxSuppression<center_point_box = 1>(batch_boxes, batch_scores, kept, overlap)
    selected = Gather<axis = 1>(rows, two)
    found = Gather(best_boxes, selected)
    confidences = Gather(best_scores, selected)
    total = Size(selected)
    ranks = Range(zero, total, one)
    halves = Reshape(found, pairs)
}"""


def test_a_detector_finds_any_number_of_boxes(quench):
    random = np.random.default_rng(0)
    samples = [
        {
            "boxes": random.uniform(1, 4, (anchors, 4)).astype(np.float32),
            "logits": random.normal(shift, 1, anchors).astype(np.float32),
        }
        for anchors, shift in [(100, 1), (100, -9), (1, 9), (37, -1), (100, -1.5), (5, -9), (64, 0)]
    ]
    results = assert_matches(quench, parse(DETECTOR), samples, "--dim", "anchors=1..100")
    assert {0, 1, 8} < {len(result["found"]) for result in results}

    quench("export", "model.onnx", "-o", "exported.onnx", "--dim", "anchors=1..100")
    exported = onnx.load(quench.folder / "exported.onnx")
    onnx.checker.check_model(exported, full_check=True)
    for actual, wanted in zip(size_sweep.expected(exported, samples), results, strict=True):
        for name, array in wanted.items():
            np.testing.assert_allclose(actual[name], array, rtol=1e-5, strict=True)


def test_suppression_takes_batches_classes_and_run_time_thresholds(quench):
    model = parse("""g (float[2, 30, 4] boxes, float[2, 3, 30] scores, int64[1] most,
                        float[1] overlap, float[1] least) => (int64[?, 3] rows) {
        rows = NonMaxSuppression(boxes, scores, most, overlap, least)
    }""")
    random = np.random.default_rng(1)
    samples = [
        {
            "boxes": random.random((2, 30, 4), np.float32),
            "scores": random.random((2, 3, 30), np.float32),
            "most": np.array([most]),
            "overlap": np.array([overlap], np.float32),
            "least": np.array([least], np.float32),
        }
        for most, overlap, least in [(99, 1, -1), (0, 0.5, 0), (4, 0.1, 0.5), (99, 0, 0), (9, 1, 2)]
    ]
    assert_matches(quench, model, samples)


def test_top_k_takes_its_count_at_run_time(quench):
    model = parse("""g (float[3, 7] x, int64[1] k) => (float[3, ?] values, int64[3, ?] indices) {
        values, indices = TopK(x, k)
    }""")
    x = np.random.default_rng(2).random((3, 7), np.float32)
    assert_matches(quench, model, [{"x": x, "k": np.array([k])} for k in (7, 1, 0, 4)])
    for k in (8, -1):
        assert f"'k' is {k}, but must be in 0..7" in refusal(quench, {"x": x, "k": np.array([k])})


@pytest.mark.parametrize(
    "body",
    [
        "(int64[3, ?] a) { a = NonZero(x) }",
        "(float[?] a) { m = Cast<to = 9>(y)\n a = Compress(x, m) }",
        "(float[?, ?, 2] a) { m = Cast<to = 9>(y)\n a = Compress<axis = 1>(x, m) }",
        "(float[?] a, int64[?] b, int64[?] c, int64[?] d) { a, b, c, d = Unique(x) }",
        "(float[?] a, int64[?] b, int64[?] c, int64[?] d) { a, b, c, d = Unique<sorted = 0>(x) }",
        "(float[1, ?, 2] a, int64[?] b, int64[?] c, int64[?] d) { a, b, c, d = Unique<axis=1>(x) }",
    ],
)
def test_selection_follows_both_the_size_and_the_data(quench, body):
    random = np.random.default_rng(3)
    samples = [
        {
            "x": random.integers(0, levels, (1, size, 2)).astype(np.float32),
            "y": random.integers(0, levels, size).astype(np.float32),
        }
        for size, levels in [(12, 3), (1, 2), (7, 1), (12, 99), (5, 2)]
    ]
    model = parse(f"g (float[1, n, 2] x, float[n] y) => {body}")
    assert_matches(quench, model, samples, "--dim", "n=1..12")


def test_int8_layers_follow_a_selection(quench):
    model = parse("""g (float[16, 2] x) => (float[?, 2] y)
        <float[2, 2] weights = {1, -2, 0.5, 3}, float zero = {0}, int64 first = {0}> {
        column = Gather<axis = 1>(x, first)
        positive = Greater(column, zero)
        rows = Compress<axis = 0>(x, positive)
        y = MatMul(rows, weights)
    }""")
    x = np.random.default_rng(4).uniform(-1, 1, (9, 16, 2)).astype(np.float32)
    samples = [{"x": each} for each in (*x, -np.abs(x[0]))]
    compile_model(quench, model, "--calib", size_sweep.save_samples(quench, "calibration", samples))
    oracle = size_sweep.expected(model, samples)
    for engine in size_sweep.ENGINES:
        for actual, wanted in zip(
            size_sweep.run_all(quench, samples, *engine), oracle, strict=True
        ):
            np.testing.assert_allclose(actual["y"], wanted["y"], atol=0.1, strict=True)
