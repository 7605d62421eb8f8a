"""One artifact serves every size in a range."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.peer import sqnr_db
from tests.support import size_sweep
from tests.support.onnx_graph import Graph
from tests.support.size_sweep import assert_matches, compile_model, parse, refusal

IMAGE = ("--shape", "x=1..2x3x4..40x4..70")


def noise(*shapes, seed=0):
    random = np.random.default_rng(seed)
    return [{"x": random.normal(size=shape).astype(np.float32)} for shape in shapes]


def images(seed, count=10):
    """The corners of the range, and seeded sizes within it."""
    sizes = np.random.default_rng(seed).integers((1, 3, 4, 4), (3, 4, 41, 71), (count, 4))
    return noise((2, 3, 40, 70), (1, 3, 4, 4), (1, 3, 40, 4), (2, 3, 4, 70), *sizes, seed=seed)


def segmenter(seed):
    """Has every kind of spatial kernel, views of channels, and a resize to the input's size."""
    graph = Graph(seed)
    x = graph.input(["batch", 3, "height", "width"])
    width = 8 * int(graph.random.integers(1, 5))
    stem = graph.op("Relu", graph.conv(x, width, (3, 3), strides=(2, 2), auto_pad="SAME_UPPER"))
    left, right = graph.op("Split", stem, axis=1, num_outputs=2, results=2)
    left = graph.conv(left, width // 2, (3, 3), group=width // 2, pads=[2] * 4, dilations=(2, 2))
    right = graph.op("MaxPool", right, kernel_shape=(3, 3), pads=[1] * 4)
    joined = graph.op("Concat", left, right, axis=1)
    mixed = graph.op("Add", graph.conv(joined, width, (3, 3), pads=[1] * 4), stem)
    gate = graph.op("Sigmoid", graph.conv(graph.op("GlobalAveragePool", mixed), width))
    grown = graph.conv_transpose(graph.op("Mul", mixed, gate), 3, (2, 2), strides=(2, 2))
    resized = graph.op("Resize", grown, "", "", graph.op("Shape", x), mode="linear")
    return graph.output(graph.op("Softmax", graph.op("Add", resized, x), axis=1)).model


@pytest.mark.parametrize("seed", range(4))
def test_a_convolutional_net_takes_any_image(quench, seed):
    assert_matches(quench, segmenter(seed), images(seed), *IMAGE)


@pytest.mark.parametrize("seed", range(3))
def test_int8_calibrates_and_runs_on_mixed_sizes(quench, seed):
    model, samples = segmenter(seed), images(seed)
    calibration = size_sweep.save_samples(quench, "calibration", images(seed + 10))
    compile_model(quench, model, *IMAGE, "--calib", calibration)
    ops = quench.json("inspect", "model.qm")["ops"]
    assert {op["precision"] for op in ops if op["kind"] == "conv"} == {"int8"}
    runs = [size_sweep.run_all(quench, samples, *engine) for engine in size_sweep.ENGINES]
    for oracle, simulated, *others in zip(size_sweep.expected(model, samples), *runs, strict=True):
        for name, array in oracle.items():
            assert sqnr_db(array, simulated[name]) > 25
            for other in others:
                np.testing.assert_allclose(other[name], simulated[name], atol=1e-6)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_a_resize_has_scratch_for_heights_below_the_one_that_it_keeps(quench, mode):
    graph = Graph()
    x = graph.input([1, 1, "height", 20000])
    graph.output(graph.op("Resize", x, "", "", [1, 1, 4, 40000], mode=mode))
    samples = noise((1, 1, 4, 20000), (1, 1, 2, 20000))
    assert_matches(quench, graph.model, samples, "--dim", "height=1..4")


def test_attention_takes_any_batch_and_length(quench):
    graph = Graph()
    x = graph.input(["batch", "length", 16])
    length = graph.op("Gather", graph.op("Shape", x), 1)
    positions = graph.op("Gather", graph.weights(50, 16), graph.op("Range", 0, length, 1))
    embedded = graph.op("Add", x, positions)
    split = graph.op("Concat", graph.op("Shape", x, end=2), [2, -1], axis=0)
    query, key, value = (
        graph.op(
            "Transpose",
            graph.op("Reshape", graph.op("MatMul", embedded, graph.weights(16, 16)), split),
            perm=perm,
        )
        for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = graph.op("Div", graph.op("MatMul", query, key), graph.op("Cast", length, to=1))
    graph.output(graph.op("MatMul", graph.op("Softmax", scores), value), length)
    samples = noise((3, 50, 16), (1, 1, 16), (2, 17, 16), (2, 17, 16), (3, 1, 16), (1, 49, 16))
    assert_matches(quench, graph.model, samples, "--dim", "batch=1..3", "--dim", "length=1..50")


def test_movement_follows_sizes_down_to_zero(quench):
    model = parse("""g (float[rows, columns] x) => (float[?, ?] odd, float[?, ?] tail,
                     float[?, ?] joined, float[?, ?] padded, float[?, ?] sums, float[?, ?] gram)
        <int64[1] one = {1}, int64[1] three = {3}, int64[1] end = {999}, int64[1] back = {-2},
         int64[1] zero = {0}, int64[4] pads = {1, 0, 0, 2}> {
        odd = Slice(x, one, end, one, three)
        tail = Slice(x, back, end, zero)
        padded = Pad(x, pads)
        doubled = Add(x, x)
        joined = Concat<axis = 1>(doubled, odd, x)
        sums = ReduceSum(x, one)
        turned = Transpose(x)
        gram = MatMul(x, turned)
    }""")
    samples = noise((5, 9), (1, 1), (3, 0), (2, 2), (5, 3), (1, 9), (4, 8))
    assert_matches(quench, model, samples, "--shape", "x=1..5x0..9")


def test_a_size_of_one_broadcasts(quench):
    graph = Graph()
    product = graph.op("MatMul", graph.input([5, 8]), graph.weights(8, 24))
    graph.output(graph.op("Add", product, graph.input([1, "n"], "y")))
    samples = [
        sample | {"y": np.arange(1, size + 1, dtype=np.float32)[None]}
        for sample, size in zip(noise((5, 8), (5, 8)), (24, 1), strict=True)
    ]
    assert_matches(quench, graph.model, samples, "--dim", "n=1..24")
    message = refusal(quench, samples[0] | {"y": np.ones((1, 7), np.float32)})
    assert "cannot run with n = 7" in message
    assert "do not broadcast" in message


@pytest.mark.parametrize("product", ["Mul(power, power)", "ReduceProd<keepdims = 0>(twice)"])
def test_a_product_of_sizes_with_too_many_terms_is_left_to_the_run(quench, product):
    """The eighth power of a sum of four sizes has 165 terms, which are too many to square."""
    model = parse(f"""g (float[a, b, c, d] x) => (int64 y) <int64[1] two = {{2}}> {{
        sizes = Shape(x)
        total = ReduceSum<keepdims = 0>(sizes)
        square = Mul(total, total)
        fourth = Mul(square, square)
        power = Mul(fourth, fourth)
        twice = Expand(power, two)
        y = {product}
    }}""")
    samples = [{"x": np.zeros(shape, np.float32)} for shape in ((1, 1, 1, 1), (2, 1, 2, 1))]
    compile_model(quench, model, *(f"--dim={name}=1..2" for name in "abcd"))
    assert [result["y"] for result in size_sweep.run_all(quench, samples)] == [4**16, 6**16]


def test_a_size_out_of_range_is_refused_with_the_range(quench):
    compile_model(quench, segmenter(0), *IMAGE)
    assert "f32[1..2, 3, 4..40, 4..70]" in refusal(quench, *noise((1, 3, 41, 8)))
    assert "must be in 1..2" in refusal(quench, *noise((3, 3, 8, 8)))


def test_a_size_that_the_model_cannot_take_is_refused(quench):
    graph = Graph()
    x = graph.input([1, 3, 4, "width"])
    half = graph.op("MaxPool", x, kernel_shape=(2, 2), strides=(2, 2))
    grown = graph.op("Resize", half, "", [1.0, 1.0, 2.0, 2.0])
    graph.output(graph.op("Concat", x, grown, axis=1, name="skip"))
    assert_matches(quench, graph.model, noise((1, 3, 4, 32), (1, 3, 4, 2)), "--dim", "width=2..32")
    assert "cannot run with width = 7: op 'skip'" in refusal(quench, *noise((1, 3, 4, 7)))


def test_inputs_that_share_a_name_must_agree(quench):
    model = parse("g (float[1, n] x, float[1, n] y) => (float[1, n] z) { z = Add(x, y) }")
    compile_model(quench, model, "--shape", "x=1x1..9")
    message = refusal(quench, {"x": np.ones((1, 3), "f"), "y": np.ones((1, 4), "f")})
    assert "'n' is 3 in dimension 1 of input 'x', but 4 in dimension 1 of input 'y'" in message


def test_calibration_arrays_of_several_sizes_give_a_range(quench):
    samples = noise((1, 3, 8, 20), (1, 3, 8, 6), (1, 3, 8, 11))
    calibration = size_sweep.save_samples(quench, "calibration", samples)
    assert "[1, 3, 8, 6..20]" in compile_model(quench, segmenter(0), "--calib", calibration).stderr
    shape = quench.json("inspect", "model.qm")["inputs"][0]["shape"]
    assert shape == [1, 3, 8, "width{6..20}"]
    report = quench.json("compare", "model.onnx", "model.qm", "--data", calibration)
    assert report["outputs"][0]["sqnr_db"] > 25
    assert quench.json("bench", "model.qm", "--seconds", 0.01)["p50_ms"] > 0


@pytest.mark.parametrize(
    ("photo", "fitted"),
    [((20, 30), (20, 30)), ((80, 100), (40, 50)), ((2, 6), (4, 12)), ((2, 140), (4, 70))],
)
def test_a_photo_is_scaled_only_to_get_into_range(quench, photo, fitted):
    Image.new("RGB", photo[::-1]).save(quench.folder / "photo.png")
    compile_model(
        quench, parse("g (float[n, 3, h, w] x) => (float[n, 3, h, w] y) { y = Neg(x) }"), *IMAGE
    )
    quench("run", "model.qm", "photo.png", "-o", "result.npz")
    assert quench.load("result.npz")["y"].shape == (1, 3, *fitted)
