"""Where `--target` puts ops, and what it says of those that it leaves on the CPU."""

import json
import re

import numpy as np
import onnx
import pytest

from tests.driver.test_random_cnns import worst_error
from tests.support.onnx_graph import Graph
from tests.targets.manifests import (
    COMPILE,
    CONV,
    INTEGER_OPS,
    NPU,
    SAME,
    assert_right,
    chain,
    places,
    reasons,
    refusal,
)


def strided():
    graph = Graph()
    x = graph.conv(graph.input([1, 8, 12, 12]), 8, name="a")
    x = graph.conv(graph.conv(x, 8, strides=[2, 2], name="b"), 8, strides=[3, 3], name="c")
    return graph.output(x)


def test_each_op_goes_to_the_first_target_that_takes_it(quench, install):
    install("npu", ops=CONV, limits={"stride": 1})
    install("gpu", ops=CONV, limits={"stride": [1, 2]})
    graph = strided()
    summary = quench.compile(graph, None, "--target", "npu,gpu,cpu")
    assert places(summary) == {"a": "npu", "b": "gpu", "c": "cpu"}
    reason = "npu needs stride to be 1, not 3; gpu needs stride to be 1 or 2, not 3"
    assert reasons(quench.json("inspect", "model.qm"))["c"] == reason
    assert re.search(rf"^c .*cpu: {reason}$", quench("inspect", "model.qm").stdout, re.M)
    assert_right(quench, graph)

    done = quench(*COMPILE, "--target", "gpu,npu", "--json")
    assert places(json.loads(done.stdout)) == {"a": "gpu", "b": "gpu", "c": "cpu"}
    assert "no op runs on npu" in done.stderr


def test_a_path_through_the_cpu_parts_a_region(quench, install):
    install(ops=[{"op": ["conv", "add"], "types": "f32"}])
    graph = Graph()
    x = graph.conv(graph.input([1, 8, 8, 8]), 8, name="a")
    graph.output(graph.op("Add", x, graph.op("Tanh", x), name="sum"))
    ops = quench.compile(graph, None, *NPU)["ops"]
    assert {op["kind"]: op["region"] for op in ops if op["kind"] != "transpose"} == {
        "conv": 0,
        "tanh": None,
        "add": 1,
    }
    assert_right(quench, graph)


def test_a_region_must_repay_its_transfers(quench, install):
    graph = chain("a")
    work, moved = 8 * 8 * 8 * 8 * 9, 2 * 8 * 8 * 8 * 4
    install(ops=CONV, min_work={"per_region": work - 2 * moved, "per_byte": 2})
    assert places(quench.compile(graph, None, *NPU)) == {"a": "npu"}
    install(ops=CONV, min_work={"per_region": work - 2 * moved + 1, "per_byte": 2})
    assert reasons(quench.compile(graph, None, *NPU))["a"] == (
        f"npu would not repay the transfer of {moved} bytes: "
        f"its region has {work} units of work, and needs {work + 1}"
    )
    for flags in (("--require-target",), ("--placement", '{"node": "a", "target": "npu"}')):
        assert places(quench.compile(graph, None, *NPU, *flags)) == {"a": "npu"}


def test_an_island_does_not_ride_on_a_region_that_it_is_no_part_of(quench, install):
    install(min_work={"per_region": 0, "per_byte": 1})
    graph = chain("a")
    graph.output(graph.op("Tanh", graph.input([1, 100], "y"), name="lone"))
    summary = quench.compile(graph, None, *NPU)
    assert places(summary) == {"a": "npu"}
    assert "would not repay" in reasons(summary, "tanh")["lone"]


def test_what_one_target_finds_too_small_goes_to_the_next(quench, install):
    install("npu", min_work={"per_region": 10**9})
    install("gpu")
    assert places(quench.compile(chain("a"), None, "--target", "npu,gpu")) == {"a": "gpu"}


def test_tensors_cross_in_their_narrower_type(quench, install):
    install()
    graph = chain("a", "b")
    summary = quench.compile(graph, graph.samples(2), *NPU)
    (region,) = summary["regions"]
    assert region["input_bytes"] == region["output_bytes"] == 8 * 8 * 8


def test_a_channels_first_target_gets_the_models_own_tensors(quench, install):
    install(ops=CONV, layout="nchw")
    graph = chain("a", "b")
    ops = quench.compile(graph, None, *NPU)["ops"]
    assert [(op["kind"], op["region"]) for op in ops] == [
        (kind, 0) for kind in ("transpose", "conv", "conv", "transpose")
    ]
    assert_right(quench, graph)


def test_a_plugin_may_decline_an_op_or_a_whole_region(quench, install):
    install(ops=CONV)
    graph = chain(*"abcde")
    summary = quench.compile(graph, None, *NPU, "--target-option", "decline=b d")
    declined = "npu declined it: it was told to"
    assert reasons(summary) == {"a": None, "b": declined, "c": None, "d": declined, "e": None}
    assert_right(quench, graph)

    summary = quench.compile(graph, None, *NPU, "--target-option", "most_ops=3")
    assert [region["op_count"] for region in summary["regions"]] == [2, 3]
    assert_right(quench, graph)
    summary = quench.compile(graph, None, *NPU, "--target-option", "most_ops=0")
    assert set(reasons(summary).values()) == {"npu declined it: too long"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("fail", "out of order"),
        ("blame", "the plugin declines op 2, but the region has only 2"),
        ("greed", "the plugin uses 2048 bytes of fast memory, but was given 0"),
    ],
)
def test_a_plugin_that_fails_or_breaks_a_rule_is_named(quench, install, fault, message):
    install(ops=CONV)
    refused = refusal(quench, chain("a", "b"), *NPU, "--target-option", f"fault={fault}")
    assert f"target 'npu', on the region from node 'a': {message}" in refused


def test_require_target_lists_the_ops_that_would_stay(quench, install):
    install(ops=CONV, limits={"stride": [1, 2]})
    refused = refusal(quench, strided(), *NPU, "--require-target")
    assert "1 op would stay on the CPU" in refused
    assert "node 'c' (conv): npu needs stride to be 1 or 2, not 3" in refused
    assert not (quench.folder / "model.qm").exists()
    quench(*COMPILE, *NPU, "--require-target", "--placement", '{"node": "c", "target": "cpu"}')


def test_open_dimensions_stay_on_the_cpu(quench, install):
    install()
    graph = Graph()
    graph.output(graph.op("Tanh", graph.input([1, "n"]), name="a"))
    summary = quench.compile(graph, None, *NPU, "--dim", "n=1..9")
    assert "takes only static shapes" in reasons(summary, "tanh")["a"]


def test_a_branch_stays_on_the_cpu_and_the_ops_around_it_do_not(quench, install):
    install()
    graph = Graph()
    branching = onnx.parser.parse_graph("""
        test (float[4] x, bool[1] which) => (float[4] y) {
          t = Tanh(x)
          b = If(which) <then_branch = yes () => (float[4] s) { s = Sigmoid(t) },
                         else_branch = no () => (float[4] n) { n = Neg(t) }>
          y = Abs(b)
        }""")
    graph.model.graph.CopyFrom(branching)
    ops = {op["kind"]: op for op in quench.compile(graph, None, *NPU)["ops"]}
    assert ops["tanh"]["target"] == ops["abs"]["target"] == "npu"
    assert ops["sigmoid"]["reason"] == "npu takes no op on a branch that a run may skip"
    samples = {"x": np.float32([[-2, -1, 0, 3]] * 2), "which": np.array([[True], [False]])}
    assert worst_error(graph.expected(samples), quench.run(samples)) < 1e-6


def test_integers_depend_only_on_floats_that_the_target_promises(quench, install):
    graph = Graph()
    x = graph.op("Softmax", graph.input([1, 8, 8, 8]), name="soft")
    graph.output(graph.conv(x, 8, (3, 3), **SAME))
    for promises, target in ((False, "cpu"), (True, "npu")):
        install(ops=[*INTEGER_OPS, {"op": "softmax", "types": "f32", "fixed_order": promises}])
        summary = quench.compile(graph, graph.samples(2), *NPU)
        assert places(summary, "softmax") == {"soft": target}
        assert summary["exact"]


def test_a_comparison_of_a_devices_floats_is_not_called_exact(quench, install):
    install(ops=[{"op": "tanh", "types": "f32"}])
    graph = Graph()
    graph.output(graph.op("Greater", graph.op("Tanh", graph.input([1, 8])), 0.5))
    assert quench.compile(graph)["exact"]
    assert not quench.compile(graph, None, *NPU)["exact"]
