"""The quantizer picks scales that the target can use, and a model's own scales are checked."""

import json
import math

import numpy as np
import onnx
import pytest

from benchmarks.peer import sqnr_db
from tests.driver.test_quantized_models import network, quantize_static
from tests.support.onnx_graph import Graph
from tests.targets.manifests import (
    COMPILE,
    INTEGER_OPS,
    NPU,
    SAME,
    STRICTEST,
    chain,
    places,
    reasons,
)

COMPUTING = ("conv", "linear", "add", "lookup", "max_pool", "concat", "reduce_mean")


def exported(quench, *flags):
    """The activations' scales and zero points, and the weights' scales, from an export."""
    quench("export", "model.onnx", "-o", "q.onnx", "--calib", "calibration.npz", *flags)
    graph = onnx.load(quench.folder / "q.onnx").graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    nodes = [node.input for node in graph.node if node.op_type == "DequantizeLinear"]
    activations = [(constants[s], constants[z]) for x, s, z in nodes if x not in constants]
    weights = [constants[s] for x, s, *_ in nodes if x in constants and constants[x].ndim > 1]
    return activations, weights


@pytest.mark.parametrize("effort", ["full", "plain"])
@pytest.mark.parametrize("keys", [*([key] for key in STRICTEST), list(STRICTEST)], ids="+".join)
def test_scales_obey_each_constraint_and_no_other(quench, install, keys, effort):
    install(ops=INTEGER_OPS, quantization={key: STRICTEST[key] for key in keys})
    graph = network()
    samples = graph.samples(8)
    flags = (*NPU, "--effort", effort)
    ops = [op for op in quench.compile(graph, samples, *flags)["ops"] if op["kind"] in COMPUTING]
    assert {op["target"] for op in ops} == {"npu"}
    assert {op["fixed_point"] for op in ops if op["weights"]} == {"rescale" in keys}
    (expected,), (actual,) = graph.expected(samples).values(), quench.run(samples).values()
    assert sqnr_db(expected, actual) > 25
    quench.assert_engines_agree(samples, ["avx2"])

    activations, weights = exported(quench, *flags)
    scales = np.concatenate([np.ravel(each) for each in [*(s for s, _ in activations), *weights]])
    assert all(zero == 0 for _, zero in activations) == ("activations" in keys)
    assert all(np.ptp(each) == 0 for each in weights) == ("weights" in keys)
    assert all(math.frexp(each)[0] == 0.5 for each in scales) == ("power_of_two" in keys)


def test_an_op_that_the_target_cannot_take_keeps_the_better_scales(quench, install):
    install(ops=INTEGER_OPS, quantization=STRICTEST, limits={"kernel": 1})
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 8, 8, 8]), 8, name="a"))
    x = graph.op("Relu", graph.conv(x, 8, (3, 3), name="b", **SAME))
    graph.output(graph.conv(x, 8, (3, 3), name="c", **SAME))
    summary = quench.compile(graph, graph.samples(4), *NPU)
    assert places(summary) == {"a": "npu", "b": "cpu", "c": "cpu"}
    activations, weights = exported(quench, *NPU)
    *earlier, last = (zero for _, zero in activations)
    assert (set(map(int, earlier)), last) == ({0}, -128)
    assert [np.ptp(each) == 0 for each in weights] == [True, False, False]


def test_a_target_with_float_results_gives_the_output_from_its_accumulator(quench, install):
    graph = chain("a", size=16)
    samples = graph.samples(1)
    for gives_floats in (False, True):
        install(ops=INTEGER_OPS, quantization={"float_results": gives_floats})
        assert places(quench.compile(graph, samples, *NPU)) == {"a": "npu"}
        assert (len(np.unique(quench.run(samples)["a"])) > 256) == gives_floats


def test_an_output_that_is_rounded_keeps_its_channel_axis_in_the_report(quench, install):
    install(ops=INTEGER_OPS)
    graph = chain("a", size=16)
    summary = quench.compile(graph, graph.samples(1), *NPU)
    assert summary["ops"][-1]["kind"] == "dequantize"
    assert summary["accuracy"]["outputs"][0]["channel_axis"] == 1


def test_int16_results_are_not_rounded_to_eight_bits(quench, install):
    install(ops=[{"op": ["conv", "clamp"], "types": ["i8", "i16"]}], quantization=STRICTEST)
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 8, 16, 16]), 8, name="a"))
    graph.output(graph.conv(x, 8, name="b"), graph.op("Tanh", x))
    samples = graph.samples(2)
    ops = quench.compile(graph, samples, *NPU, "--precision", "int16")["ops"]
    assert [(op["type"], op["target"]) for op in ops if op["macs"]] == [("i16", "npu")] * 2
    assert all(len(np.unique(each)) > 256 for each in quench.run(samples).values())

    (quench.folder / "rules.json").write_text('{"node": "b", "precision": "int16"}')
    ops = quench.compile(graph, samples, *NPU, "--rules", "rules.json")["ops"]
    assert [(op["precision"], op["type"], op["target"]) for op in ops if op["macs"]] == [
        ("int8", "i16", "npu"),
        ("int16", "i16", "npu"),
    ]


@pytest.mark.parametrize("precision", ["int16", "int4"])
def test_other_integer_precisions_reach_a_target_that_has_them(quench, install, precision):
    types = {"int16": "i16", "int4": "i8"}[precision]
    install(ops=[{"op": "conv", "types": types}], quantization=STRICTEST)
    graph = Graph()
    graph.output(graph.conv(graph.conv(graph.input([1, 32, 8, 8]), 32, name="a"), 32, name="b"))
    samples = graph.samples(8)
    summary = quench.compile(graph, samples, *NPU, "--precision", precision)
    assert reasons(summary) == {"a": None, "b": None}
    assert sqnr_db(graph.expected(samples)["b"], quench.run(samples)["b"]) > 12
    quench.assert_engines_agree(samples, ["avx2"])


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        ("activations", "npu needs symmetric activations, not the zero point"),
        ("weights", "npu needs one scale for all the weights, not one for each channel"),
        ("power_of_two", "npu needs scales that are powers of two, not"),
    ],
)
def test_a_models_own_scales_are_kept_and_checked(quench, install, key, reason):
    graph = quantize_static(network(), quench.folder, per_channel=True)
    install(ops=INTEGER_OPS, quantization={"rescale": "fixed_point"})
    assert set(places(quench.compile(graph, None, *NPU)).values()) == {"npu"}
    install(ops=INTEGER_OPS, quantization={key: STRICTEST[key]})
    assert all(reason in each for each in reasons(quench.compile(graph, None, *NPU)).values())


def test_saved_schemes_and_statistics_give_the_same_results(quench, install):
    install(ops=INTEGER_OPS, quantization=STRICTEST)
    graph = network()
    samples = graph.samples(4)
    quench.compile(graph, samples, "--save-stats", "for-cpu.npz")
    assert "--target" in quench.refusal(*COMPILE, *NPU, "--stats", "for-cpu.npz")
    quench.compile(graph, samples, *NPU, "--save-scheme", "scheme.json", "--save-stats", "s.npz")
    expected = quench.run(samples)
    for flags in (("--scheme", "scheme.json"), ("--stats", "s.npz")):
        assert set(places(quench.json(*COMPILE, *NPU, *flags)).values()) == {"npu"}
        np.testing.assert_equal(quench.run(samples), expected)


def test_statistics_serve_a_target_that_rounds_no_other_results(quench, install):
    install(ops=INTEGER_OPS)
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 4, 8, 8]), 4))
    samples = graph.output(graph.conv(x, 4)).samples(4)
    quench.compile(graph, samples, *NPU, "--save-stats", "s.npz")
    expected = quench.run(samples)
    quench(*COMPILE, *NPU, "--stats", "s.npz", "--max-scratch", 2**20)
    np.testing.assert_equal(quench.run(samples), expected)


def test_channels_are_equalized_for_a_shared_weight_scale(quench, install):
    install(ops=INTEGER_OPS, quantization={"weights": "per_tensor"})
    graph = Graph()
    gains = np.geomspace(1, 1 / 200, 16)[:, None, None, None]
    x = graph.op("Conv", graph.input([1, 8, 12, 12]), gains * graph.weights(16, 8, 3, 3))
    weights = graph.weights(8, 16, 1, 1) / gains.reshape(1, -1, 1, 1)
    graph.output(graph.op("Conv", graph.op("Relu", x), weights, name="y"))
    samples = graph.samples(16)
    accuracy = {}
    for effort in ("plain", "full"):
        quench.compile(graph, samples, *NPU, "--effort", effort)
        accuracy[effort] = sqnr_db(graph.expected(samples)["y"], quench.run(samples)["y"])
    assert accuracy["plain"] < 15
    assert accuracy["full"] > 28


def shared_scale_sqnr(quench, install, graph, samples, *flags):
    install(ops=INTEGER_OPS, quantization={"weights": "per_tensor"})
    summary = quench.compile(graph, samples, *NPU, *flags)
    assert set(places(summary).values()) == {"npu"}
    quench.assert_engines_agree(samples, ["avx2"])
    return sqnr_db(graph.expected(samples)["y"], quench.run(samples)["y"])


@pytest.mark.parametrize("groups", [1, 8])
@pytest.mark.parametrize(("precision", "least_db"), [("int8", 33), ("int4", 18)])
def test_weights_that_meet_only_zeros_do_not_set_a_shared_scale(
    quench, install, groups, precision, least_db
):
    """As a batch norm leaves them after a dead channel."""
    graph = Graph()
    weights = graph.weights(8, 8 // groups, 3, 3)
    weights[0, 0] *= 300
    x = graph.op("Relu", graph.input([1, 8, 12, 12]))
    graph.output(graph.op("Conv", x, weights, group=groups, name="y"))
    samples = graph.samples(16)
    samples["x"][:, :, 0] = -1
    flags = ("--precision", precision)
    assert shared_scale_sqnr(quench, install, graph, samples, *flags) > least_db


def test_equalizing_a_quiet_channel_does_not_ruin_a_shared_scale(quench, install):
    """The first channel is quiet because its input is, and its weights are as large as any."""
    graph = Graph()
    x = graph.op("Conv", graph.input([1, 8, 12, 12]), graph.weights(8, 1, 3, 3), group=8)
    weights = graph.weights(8, 8, 1, 1)
    weights[:, 0] *= 10
    graph.output(graph.op("Conv", graph.op("Relu", x), weights, name="y"))
    samples = graph.samples(16)
    samples["x"][:, :, 0] *= 0.001
    assert shared_scale_sqnr(quench, install, graph, samples) > 25


@pytest.mark.parametrize("keys", [STRICTEST, {"activations": "symmetric", "float_results": True}])
def test_integer_ports_have_the_targets_scales_and_need_no_cpu(quench, install, keys):
    install(ops=INTEGER_OPS, quantization=keys)
    graph = chain("a", "b")
    flags = ("--integer-inputs", "--integer-outputs")
    summary = quench.compile(graph, graph.samples(4), *NPU, *flags)
    assert {(op["kind"], op["target"]) for op in summary["ops"]} == {
        ("conv", "npu"),
        ("transpose", "npu"),
    }
    assert [port["zero_point"] for port in summary["inputs"] + summary["outputs"]] == [0, 0]


def test_a_rounded_result_keeps_the_values_that_only_a_float_reader_needs(quench, install):
    install(ops=INTEGER_OPS)
    graph = Graph()
    x = graph.op("MatMul", graph.input([64, 8]), graph.weights(8, 16), name="signed")
    peaks = graph.op("ReduceMax", x, [0])
    graph.output(x, graph.op("MatMul", peaks, graph.weights(16, 16)))
    accuracy = quench.compile(graph, graph.samples(8), *NPU)["accuracy"]
    assert min(output["sqnr_db"] for output in accuracy["outputs"]) > 25


def test_a_budget_is_measured_in_the_targets_arithmetic_and_may_take_layers_off_it(quench, install):
    install(ops=INTEGER_OPS, quantization=STRICTEST)
    graph = chain(*"abc")
    samples = graph.samples(16)
    (output,) = quench.compile(graph, samples, *NPU)["accuracy"]["outputs"]
    goal = output["sqnr_db"] + 2
    done = quench(*COMPILE, *NPU, "--calib", "calibration.npz", "--min-sqnr", goal, "--json")
    summary = json.loads(done.stdout)
    assert summary["budget"]["met"]
    assert sqnr_db(graph.expected(samples)["c"], quench.run(samples)["c"]) > goal - 0.5
    assert set(places(summary).values()) == {"npu", "cpu"}
