"""If, Loop and Scan whose path is known only at run time."""

import numpy as np
import onnx

from tests.support.size_sweep import assert_matches, compile_model, parse, refusal

X = np.array([1, -2, 3, -4], np.float32)

DOUBLING = """g (float[4] x, float goal) => (float[4] y, float[?] sums, float[?] trail)
    <bool yes = {1}> {
    y, trail, sums = Loop("", yes, x, x) <body = b (int64 i, bool c, float[4] v, float[?] t)
                                   => (bool more, float[4] next, float[?] longer, float sum) {
        next = Add(v, v)
        longer = Concat<axis = 0>(t, next)
        sum = ReduceL1<keepdims = 0>(next)
        more = Less(sum, goal)
    }>
}"""

LOOKUP = """g (float[4] x, bool looks, int64 index) => (float y) {
    y = If(looks) <then_branch = t () => (float a) { a = Gather(x, index) },
                   else_branch = e () => (float b) { b = ReduceSum<keepdims = 0>(x) }>
}"""


def compile_refusal(quench, source, *flags):
    onnx.save(parse(source), quench.folder / "model.onnx")
    return quench.refusal("compile", "model.onnx", "-o", "model.qm", *flags)


def test_a_branch_that_is_not_taken_cannot_fail(quench):
    samples = [
        {"x": X, "looks": np.array(looks), "index": np.array(index)}
        for looks, index in [(True, 2), (False, 99), (True, -1)]
    ]
    assert_matches(quench, parse(LOOKUP), samples)
    assert "index 99" in refusal(quench, samples[1] | {"looks": np.array(True)})


def test_nested_branches_give_results_of_different_sizes(quench):
    model = parse("""g (float[n] x, bool outer, bool inner) => (float[?] y) <float zero = {0}> {
        chosen = If(outer) <
            then_branch = t () => (float[?] a) {
                a = If(inner) <
                    then_branch = tt () => (float[?] b) { b = Concat<axis = 0>(x, x) },
                    else_branch = te () => (float[?] c) {
                        positive = Greater(x, zero)
                        c = Compress(x, positive)
                    }>
            },
            else_branch = e () => (float[?] d) { d = Exp(x) }>
        y = Neg(chosen)
    }""")
    samples = [
        {"x": x, "outer": np.array(outer), "inner": np.array(inner)}
        for x in (X, X[1:2], X[:3])
        for outer in (True, False)
        for inner in (False, True)
    ]
    assert_matches(quench, model, samples, "--dim", "n=1..4")


def test_a_branch_for_other_shapes_fails_only_when_it_is_taken(quench):
    model = parse("""g (float[n] x, bool triples) => (float[?, ?] y)
        <int64[2] square = {2, 2}, int64[2] row = {1, 3}> {
        y = If(triples) <then_branch = t () => (float[?, ?] a) { a = Reshape(x, row) },
                         else_branch = e () => (float[?, ?] b) { b = Reshape(x, square) }>
    }""")
    assert_matches(quench, model, [{"x": X, "triples": np.array(False)}], "--dim", "n=4")
    warning = compile_model(quench, model, "--dim", "n=4").stderr
    assert "a run fails if it takes 'then_branch'" in warning
    assert "cannot reshape [4] to [1, 3]" in warning
    assert "could not be compiled" in refusal(quench, {"x": X, "triples": np.array(True)})


def test_branches_of_different_ranks_are_refused(quench):
    source = LOOKUP.replace("keepdims = 0", "keepdims = 1")
    assert "either f32[] or f32[1]" in compile_refusal(quench, source)


def test_an_unsupported_op_in_a_branch_is_refused(quench):
    assert "Bernoulli" in compile_refusal(
        quench, LOOKUP.replace("Gather(x, index)", "Bernoulli(x)")
    )


def test_a_loop_runs_until_its_condition_fails(quench):
    samples = [{"x": X, "goal": np.array(goal, np.float32)} for goal in (100, 0, 640, 30)]
    assert_matches(quench, parse(DOUBLING), samples, "--max-passes", 6)
    assert "raise --max-passes" in refusal(quench, {"x": X, "goal": np.array(641, np.float32)})
    data = quench.save("data.npz", samples[0])
    outputs = quench.json("compare", "model.onnx", "model.qm", "--data", data)["outputs"]
    assert min(output["sqnr_db"] for output in outputs) > 100


def test_a_loop_without_a_known_end_needs_a_bound(quench):
    assert "--max-passes N" in compile_refusal(quench, DOUBLING)
    assert "has no effect" in compile_refusal(quench, LOOKUP, "--max-passes", 3)


def test_a_loop_takes_its_trip_count_at_run_time(quench):
    model = parse("""g (float[4] x, int64 trips) => (float[4] y, float[?] picked) {
        y, picked = Loop(trips, "", x) <body = b (int64 i, bool c, float[4] v)
                                        => (bool more, float[4] next, float element) {
            more = Identity(c)
            element = Gather(v, i)
            next = Add(v, element)
        }>
    }""")
    samples = [{"x": X, "trips": np.array(trips)} for trips in (4, 1, 0, 3)]
    assert_matches(quench, model, samples, "--max-passes", 9)
    assert "could not be compiled" in refusal(quench, {"x": X, "trips": np.array(5)})


def test_loop_and_scan_follow_a_dimension(quench):
    model = parse("""g (float[n, 2] x) => (float[2] total, float[?, 2] running, float[?, 2] rows)
        <float[2] zeros = {0, 0}, int64 first = {0}, bool yes = {1}> {
        total, running = Scan(zeros, x) <num_scan_inputs = 1, scan_input_directions = [1],
            body = s (float[2] sum, float[2] row) => (float[2] next, float[2] seen) {
                next = Add(sum, row)
                seen = Tanh(next)
            }>
        shape = Shape(x)
        length = Gather(shape, first)
        looped = Loop(length, yes) <body = b (int64 i, bool c) => (bool more, float[2] picked) {
            more = Identity(c)
            picked = Gather(x, i)
        }>
        rows = Add(looped, running)
    }""")
    random = np.random.default_rng(0)
    samples = [{"x": random.random((size, 2), np.float32)} for size in (20, 1, 7, 19)]
    assert_matches(quench, model, samples, "--dim", "n=1..20")


def test_int8_needs_samples_for_every_branch(quench):
    source = """g (float[1, 2] x, bool mixes) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
        y = If(mixes) <then_branch = t () => (float[1, 2] a) { h = MatMul(x, w)
                                                               a = MatMul(h, w) },
                       else_branch = e () => (float[1, 2] b) { b = Neg(x) }>
    }"""
    x = np.random.default_rng(0).random((8, 1, 2), np.float32)
    unmixed = quench.save("unmixed.npz", {"x": x, "mixes": np.zeros(8, bool)})
    assert "no calibration sample reaches" in compile_refusal(quench, source, "--calib", unmixed)
    mixed = {"x": x, "mixes": np.arange(8) > 0}
    compile_model(quench, parse(source), "--calib", quench.save("mixed.npz", mixed))
    np.testing.assert_allclose(quench.run(mixed)["y"][1:], x[1:] @ [[7, 10], [15, 22]], atol=0.7)
