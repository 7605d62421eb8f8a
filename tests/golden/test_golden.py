"""`quench golden` and `quench-replay`."""

import numpy as np
import onnx
import pytest

from tests.support.command import BAD_INPUT
from tests.support.onnx_graph import Graph
from tests.support.replay import CHECK_ONLY, DIFFERS, Replay
from tests.support.size_sweep import parse

GOLDEN = ("golden", "model.qm", "-o", "model.qg")


@pytest.fixture
def replay(quench):
    return Replay(quench.folder)


def network(fault=0.0, name="second"):
    """`fault` is added to one weight of the second convolution, which fuses with what follows."""
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 3, 12, 12]), 16, (3, 3), name="first"))
    weights = graph.weights(16, 16, 3, 3)
    weights[5, 6, 1, 1] += fault
    x = graph.op("Sigmoid", graph.op("Conv", x, weights, name=name))
    return graph.output(graph.conv(x, 4, name="third"))


def compile_beside(quench, graph, *flags):
    onnx.save(graph.model, quench.folder / "other.onnx")
    quench("compile", "other.onnx", "-o", "other.qm", *flags)


@pytest.mark.parametrize("precision", ["f32", "f16", "int16", "int8", "int4"])
def test_ten_seeded_samples_replay_on_any_kernels_and_threads(quench, replay, precision):
    graph = network()
    samples = None if precision == "f32" else graph.samples(8)
    quench.compile(graph, samples, "--precision", precision)
    assert quench.json(*GOLDEN)["samples"] == 10
    assert replay.assert_agrees("model.qg")["samples"] == 10
    report = replay.assert_agrees("model.qg", "--threads=2", QUENCH_ISA="portable")
    assert (report["instruction_set"], report["threads"]) == ("portable", 2)
    assert (report["p50_ms"], report["runs"]) == (None, 0)


@pytest.mark.parametrize("quantized", [False, True])
def test_one_wrong_weight_is_traced_to_its_op_within_a_fused_group(quench, replay, quantized):
    graph = network()
    if quantized:
        summary = quench.compile(graph, graph.samples(8), "--effort=plain", "--save-scheme=s.json")
    else:
        summary = quench.compile(graph)
    quench(*GOLDEN)
    flags = ("--scheme", "s.json") if quantized else ()
    compile_beside(quench, network(), *flags)
    replay.assert_agrees("model.qg", "--artifact", "other.qm")

    compile_beside(quench, network(fault=0.1), *flags)
    report = replay.json("model.qg", "--artifact", "other.qm", *CHECK_ONLY, status=DIFFERS)
    difference = report["difference"]
    assert report["passed"] is False
    assert (difference["name"], difference["kind"], difference["op_count"]) == ("second", "conv", 1)
    assert summary["ops"][difference["first_op"]]["name"] == "second"
    assert summary["ops"][difference["first_op"] + 1]["fused"]
    assert ("not the same" if quantized else "SQNR") in difference["reason"]
    text = replay("model.qg", "--artifact", "other.qm", "--seconds", 0.01, status=DIFFERS)
    assert f"first at op {difference['first_op']} 'second' (conv)" in text
    assert "median" in text


def test_a_wrong_output_names_its_element(quench, replay):
    def shifted(last):
        graph = Graph()
        return graph.output(graph.op("Add", graph.input([3]), [1.0, 2.0, last]))

    quench.compile(shifted(3.0))
    quench(*GOLDEN, "--data", quench.save("data.npz", {"x": np.ones(3, np.float32)}))
    compile_beside(quench, shifted(3.5))
    report = replay.json("model.qg", "--artifact=other.qm", *CHECK_ONLY, status=DIFFERS)
    assert report["difference"]["reason"].endswith("element 2 is 4.5, not 4")
    assert report["difference"]["source"] == "data.npz"


def test_names_stay_text(quench, replay):
    name = 'a"b\\\x1b[31m\u00e9'
    quench.compile(network(name=name))
    quench(*GOLDEN)
    compile_beside(quench, network(0.1, name))
    arguments = ("model.qg", "--artifact", "other.qm", *CHECK_ONLY)
    assert replay.json(*arguments, status=DIFFERS)["difference"]["name"] == name
    assert "\x1b" not in replay(*arguments, status=DIFFERS)


def test_an_index_that_rests_on_a_last_bit_is_inconclusive(quench, replay):
    def best(margin):
        graph = Graph()
        scores = graph.op("MatMul", graph.input([1, 2]), [[1.0, 1.0 + margin], [1.0, 1.0 + margin]])
        return graph.output(graph.op("ArgMax", scores, axis=1, name="best"))

    assert not quench.compile(best(1e-6))["exact"]
    quench(*GOLDEN, "--samples", 3)
    compile_beside(quench, best(-1e-6))
    report = replay.json("model.qg", "--artifact", "other.qm", "--seconds", 0.01)
    assert report["passed"]
    assert [(each["sample"], each["name"]) for each in report["inconclusive"]] == [
        (sample, "best") for sample in range(3)
    ]
    assert "on 0 of 3 samples" in replay("model.qg", "--artifact", "other.qm", *CHECK_ONLY)


def test_the_file_depends_only_on_the_artifact_and_the_seed(quench):
    graph = network()
    quench.compile(graph, graph.samples(8))

    def golden(*flags, **environment):
        quench(*GOLDEN, *flags, **environment)
        return (quench.folder / "model.qg").read_bytes()

    assert golden() == golden("--seed", 0, QUENCH_ISA="portable") != golden("--seed", 1)


def test_data_is_taken_evenly_and_holds_no_path(quench):
    graph = network()
    quench.compile(graph)
    samples = graph.samples(20)
    data = quench.folder / quench.save("data.npz", samples)
    assert quench.json(*GOLDEN, "--data", data, "--samples", 4)["samples"] == 4
    file = (quench.folder / "model.qg").read_bytes()
    assert [row for row, x in enumerate(samples["x"]) if x.tobytes() in file] == [0, 5, 10, 15]
    assert str(quench.folder).encode() not in file


def test_sizes_and_branches_may_change_between_samples(quench, replay):
    model = parse("""g (float[n] x, bool doubles) => (float[?] y) <float zero = {0}> {
        y = If(doubles) <then_branch = t () => (float[?] a) { a = Concat<axis = 0>(x, x) },
                         else_branch = e () => (float[?] b) {
                             positive = Greater(x, zero)
                             b = Compress(x, positive)
                         }>
    }""")
    onnx.save(model, quench.folder / "model.onnx")
    quench("compile", "model.onnx", "-o", "model.qm", "--dim", "n=1..8")
    (quench.folder / "data").mkdir()
    for index, x in enumerate([[1, -2, 3], [-1], [-1], [4, 5, -6, 7]]):
        quench.save(f"data/{index}.npz", {"x": np.float32(x), "doubles": np.array(index % 2 == 0)})
    quench(*GOLDEN, "--data", "data")
    assert replay.assert_agrees("model.qg")["samples"] == 4


def test_a_stream_keeps_the_state_of_each_frame(quench, replay):
    graph = Graph()
    total = graph.op("Add", graph.input([1, 2]), graph.input([1, 2], "state"), name="next")
    quench.compile(graph.output(total), None, "--state", "next=state")
    quench(*GOLDEN, "--data", quench.save("data.npz", {"x": np.full((3, 1, 2), 7, np.float32)}))
    assert np.float32([21, 21]).tobytes() in (quench.folder / "model.qg").read_bytes()
    assert replay.assert_agrees("model.qg")["samples"] == 3


@pytest.mark.parametrize("file", ["model.qg", "model.qm"])
def test_standard_input_is_timed_with_the_keys_of_bench(quench, replay, file):
    summary = quench.compile(network())
    quench(*GOLDEN, "--samples", 40)
    report = replay.json("-", "--seconds", 0.01, stdin=(quench.folder / file).read_bytes())
    bench = quench.json("bench", "model.qm", "--seconds", 0.01)
    assert 0 < report["min_ms"] <= report["p50_ms"] <= report["p90_ms"]
    assert report["cold_ms"] > 0
    assert report["runs"] >= 5
    for key in ("threads", "instruction_set", "workspace_bytes"):
        assert report[key] == bench[key]
    for op, kernel in zip(summary["ops"], report["kernels"], strict=True):
        assert op["kind"] != "conv" or kernel.startswith(report["instruction_set"])
    assert report["passed"] == (True if file == "model.qg" else None)


def test_bad_input_is_refused_with_its_cause(quench, replay):
    quench.compile(network())
    quench(*GOLDEN)
    graph = Graph()
    compile_beside(quench, graph.output(graph.op("Neg", graph.input([2]))))
    file = (quench.folder / "model.qg").read_bytes()
    for arguments, stdin, cause in [
        ((), b"", "give a golden file"),
        (("missing.qg",), b"", "missing.qg: cannot open"),
        (("model.onnx",), b"", "neither a golden file nor an artifact"),
        (("-",), b"", "standard input: it is empty"),
        (("-",), file[:-1], "truncated"),
        (("-",), file[:99] + bytes([file[99] ^ 1]) + file[100:], "damaged"),
        (("-",), file[:16] + b"\2" + file[17:], "format version 2"),
        (("model.qg", "--artifact", "other.qm"), b"", "made for another artifact"),
        (("model.qm", "--artifact", "other.qm"), b"", "--artifact has no effect"),
        (("model.qm", *CHECK_ONLY), b"", "nothing to do"),
        (("model.qg", "--threads", "1.5"), b"", "--threads: '1.5' is not a whole number"),
        (("model.qg", "--seconds", "nan"), b"", "--seconds: 'nan' is not a number"),
        (("model.qg", "--seconds"), b"", "--seconds needs a value"),
        (
            ("model.qg", "--no-cache", "--cache-dir", "c"),
            b"",
            "--cache-dir: it excludes --no-cache",
        ),
        (("model.qg", "--cache-dir="), b"", "--cache-dir: give a folder"),
        (("model.qg", "--max-scratch", "1M"), b"", "'1M' is not a size"),
        (("model.qg", "--exclusive-fast-memory"), b"", "fast memory"),
        (("model.qg", "--fast"), b"", "there is no option --fast"),
        (("model.qg", "model.qm"), b"", "give one file"),
    ]:
        assert cause in replay(*arguments, stdin=stdin, status=BAD_INPUT)
    assert "Example: " in replay("--help")
    assert replay("--version").split() == ["quench-replay", quench("--version").stdout.split()[1]]
    assert "overwrite" in quench.refusal("golden", "model.qm", "-o", "model.qm")
    assert "--data" in quench.refusal(*GOLDEN, "--data", "x.npy", "--seed", 1)
    assert "quench compile" in quench.refusal("golden", "model.onnx", "-o", "model.qg")
