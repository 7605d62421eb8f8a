"""The options that go with `--target` take effect or are refused."""

import json

import numpy as np
import onnx
import pytest

from tests.targets.manifests import (
    COMPILE,
    CONV,
    INTEGER_OPS,
    NPU,
    assert_right,
    chain,
    places,
    reasons,
    refusal,
)

TENSOR_BYTES = 8 * 8 * 8 * 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--target", "cpu,npu"), "'npu' would get none; put cpu last"),
        (("--target", "npu,npu"), "'npu' is given twice"),
        (("--target", "npu,"), "a name is empty"),
        (("--target", "../npu"), "cannot be a target's name"),
        (("--require-target",), "--require-target has no effect without a --target"),
        (("--target", "cpu", "--strip-portable"), "--strip-portable has no effect"),
        (("--placement", "conv2d"), "--placement has no effect"),
        (("--target-option", "trace=true"), "--target-option has no effect"),
        (
            (*NPU, "--target-option", "most=1"),
            "target 'npu' has no option 'most'; use one of decline, most_ops, fault, trace",
        ),
        ((*NPU, "--target-option", "most_ops=1001"), "must be at most 1000, but is '1001'"),
        ((*NPU, "--target-option", "most_ops=many"), "must be a whole number"),
        ((*NPU, "--target-option", "fault=all"), "must be one of none, fail, blame, greed"),
        ((*NPU, "--target-option", "trace"), "is not KEY=VALUE"),
        ((*NPU, "--target-option", "gpu.trace=true"), "no target 'gpu', only npu"),
        ((*NPU, "--cpu", "cortex-m4"), "loads no plugins"),
        ((*NPU, "--fast-memory", "1"), "target 'npu' has none"),
        ((*NPU, "--placement", '{"target": "gpu"}'), "'gpu' is not in --target npu,cpu"),
        ((*NPU, "--max-scratch", "-1"), "--max-scratch"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(quench, install, flags, message):
    install()
    assert message in refusal(quench, chain("a"), *flags)
    assert message in quench.refusal(*COMPILE, *flags, "--dry-run")


def test_the_cpu_alone_is_the_default(quench):
    summary = quench.compile(chain("a"))
    expected = (quench.folder / "model.qm").read_bytes()
    assert (places(summary), reasons(summary)) == ({"a": "cpu"}, {"a": None})
    quench(*COMPILE, "--target", "cpu")
    assert (quench.folder / "model.qm").read_bytes() == expected


def test_a_precision_that_no_target_has_is_refused_by_name(quench, install):
    install(ops=INTEGER_OPS)
    graph = chain("a")
    refused = refusal(quench, graph, *NPU)
    assert "the precision is f32, but target 'npu' computes in i8" in refused
    assert "--calib" in refused
    calibration = ("--calib", quench.save("data.npz", graph.samples(2)))
    refused = refusal(quench, graph, *NPU, *calibration, "--precision", "int16")
    assert "the precision is int16, but target 'npu' computes in i8" in refused


@pytest.mark.parametrize("precision", ["f16", "int8_weights", "int4_weights"])
def test_narrow_weights_alone_leave_the_ops_in_f32(quench, install, precision):
    install(ops=CONV)
    graph = chain("a")
    samples = graph.samples(1)
    quench.compile(graph, None, "--precision", precision)
    expected = quench.run(samples)
    assert places(quench.compile(graph, None, *NPU, "--precision", precision)) == {"a": "npu"}
    np.testing.assert_allclose(quench.run(samples)["a"], expected["a"], atol=1e-5)


def test_f16_activations_are_refused(quench, install):
    install()
    graph = chain("a")
    flags = ("--calib", quench.save("data.npz", graph.samples(2)), "--precision", "f16")
    assert "is f16, but target 'npu' computes in f32 and i8; choose another" in refusal(
        quench, graph, *NPU, *flags
    )


def test_an_option_goes_to_every_target_or_to_the_one_that_it_names(quench, install):
    install("npu", ops=CONV)
    install("gpu", ops=CONV)
    options = ("--target-option", "trace=true", "--target-option", "npu.decline=b")
    summary = quench.compile(chain("a", "b"), None, "--target", "npu,gpu", *options)
    assert places(summary) == {"a": "npu", "b": "gpu"}
    stored = {each["name"]: each["options"] for each in summary["targets"]}
    assert [stored[name]["decline"] for name in ("npu", "gpu")] == ["b", ""]
    assert [stored[name]["trace"] for name in ("npu", "gpu")] == [True, True]


def test_what_does_not_fit_in_fast_memory_is_reported_as_spilled(quench, install):
    install(ops=CONV, memory={"fast_bytes": 2 * TENSOR_BYTES})
    (region,) = quench.compile(chain(*"abc"), None, *NPU)["regions"]
    assert (region["fast_bytes"], region["spilled_bytes"]) == (2 * TENSOR_BYTES, 0)

    done = quench(*COMPILE, *NPU, "--fast-memory", TENSOR_BYTES + 48, "--json")
    (region,) = json.loads(done.stdout)["regions"]
    assert (region["fast_bytes"], region["spilled_bytes"]) == (TENSOR_BYTES + 48, 2000)
    assert "2.0 kB of tensors in 1 of 1 regions spill" in done.stderr
    refused = quench.refusal(*COMPILE, *NPU, "--fast-memory", 2 * TENSOR_BYTES + 1)
    assert f"target 'npu' has only {2 * TENSOR_BYTES} bytes" in refused


def test_a_region_that_needs_too_much_scratch_is_cut(quench, install):
    graph = chain(*"abcd")
    for memory, flags in (({"scratch_bytes": TENSOR_BYTES}, ()), ({}, ("--max-scratch", 2048))):
        install(ops=CONV, memory=memory)
        regions = quench.compile(graph, None, *NPU, *flags)["regions"]
        assert [(each["op_count"], each["scratch_bytes"]) for each in regions] == [
            (2, TENSOR_BYTES)
        ] * 2
    assert_right(quench, graph)


def test_the_portable_copy_needs_no_plugin_and_can_be_stripped(quench, install):
    install(ops=CONV)
    graph = chain("a", "b")
    samples = graph.samples(1)
    flags = (*NPU, "--placement", '{"node": "b", "target": "cpu"}')
    whole = quench.compile(graph, None, *flags)
    expected = quench.run(samples)
    simulated = quench.run(samples, "--engine", "simulator", QUENCH_PLUGIN_PATH="")
    np.testing.assert_allclose(simulated["b"], expected["b"], atol=1e-5)

    stripped = quench.compile(graph, None, *flags, "--strip-portable")
    assert (whole["stripped"], stripped["stripped"]) == (False, True)
    assert 2 * stripped["weight_bytes"] == whole["weight_bytes"]
    assert stripped.items() >= quench.json("inspect", "model.qm", QUENCH_PLUGIN_PATH="").items()
    np.testing.assert_equal(quench.run(samples), expected)
    run = ("run", "model.qm", "data.npz", "-o", "result.npz", "--engine", "simulator")
    assert "compile it again without --strip-portable" in quench.refusal(*run)


def test_autotune_stores_the_blobs_that_the_plugin_has_tuned(quench, install):
    install(ops=CONV)
    graph = chain("a", "b")
    quench.compile(graph, None, *NPU)
    assert b"a tuned mirror" not in (quench.folder / "model.qm").read_bytes()
    quench.compile(graph, None, *NPU, "--autotune", "--tuning", "tuning.json")
    assert b"a tuned mirror" in (quench.folder / "model.qm").read_bytes()
    assert "conv" not in (quench.folder / "tuning.json").read_text()
    assert_right(quench, graph)


@pytest.mark.parametrize(
    "rules",
    [
        '{"node": "b", "target": "cpu"}',
        '[{"target": "cpu"}, {"node": ["a", "c"], "target": "npu"}]',
        '{"rules": [{"op": "Conv", "tensor": "a", "target": "cpu"}]}',
        "conv2d:a:b",
        "conv2d::b\r\n",
    ],
)
def test_rules_come_from_a_string_or_a_file_as_json_or_a_paddle_list(quench, install, rules):
    install()
    graph = chain(*"abc")
    (quench.folder / "rules.txt").write_text(rules, "utf-8-sig")
    for given in (rules, "rules.txt"):
        for calibration in (None, graph.samples(2)):
            summary = quench.compile(graph, calibration, *NPU, "--placement", given)
            assert reasons(summary) == {"a": None, "b": "a rule places it on cpu", "c": None}


def test_a_rule_overrides_the_order_of_preference_but_not_a_limit(quench, install):
    install("npu")
    install("gpu", limits={"kernel": 3})
    flags = ("--target", "npu,gpu", "--placement", '{"node": "b", "target": "gpu"}')
    assert places(quench.compile(chain("a", "b"), None, *flags)) == {"a": "npu", "b": "gpu"}
    install("gpu", limits={"kernel": 1})
    warning = "despite its rule, node 'b' stays on the CPU: gpu needs kernel to be 1, not 3"
    assert warning in quench(*COMPILE, *flags).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--placement", '{"node": "bb", "target": "cpu"}'), "'b'"),
        (("--placement", '{"node": "b"}'), "'target'"),
        (("--placement", '{"node": "b", "taget": "cpu"}'), "'target'"),
        (("--placement", '{"node": "b", "precision": "f32"}'), "go in --rules"),
        (("--rules", "rules.json"), "go in --placement"),
        (("--placement", "missing.json"), "missing.json"),
    ],
)
def test_a_mistake_in_a_rule_is_named(quench, install, flags, message):
    install()
    (quench.folder / "rules.json").write_text('{"node": "b", "target": "cpu"}')
    assert message in refusal(quench, chain("a", "b"), *NPU, *flags)


def test_a_model_saved_on_the_way_gives_the_same_artifact(quench, install):
    install(ops=INTEGER_OPS, quantization={"activations": "symmetric"})
    graph = chain(*"abc")
    flags = (*NPU, "--placement", '{"node": "b", "target": "cpu"}')
    quench.compile(graph, graph.samples(2), *flags)
    calibration = ("--calib", "calibration.npz")
    quench(
        "compile", "model.onnx", "-o", "m.mlirbc", "--save-after", "quantize", *calibration, *flags
    )
    quench("compile", "m.mlirbc", "-o", "again.qm", *NPU)
    assert (quench.folder / "again.qm").read_bytes() == (quench.folder / "model.qm").read_bytes()


def test_export_gives_the_targets_scales(quench, install):
    install(ops=INTEGER_OPS, quantization={"activations": "symmetric", "rescale": "fixed_point"})
    graph = chain("a", "b")
    quench.compile(graph, graph.samples(2))
    done = quench("export", "model.onnx", "-o", "q.onnx", "--calib", "calibration.npz", *NPU)
    assert "ONNX has no fixed-point rescale" in done.stderr
    exported = onnx.load(quench.folder / "q.onnx").graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in exported.initializer}
    zeros = [constants[node.input[2]] for node in exported.node if node.op_type == "QuantizeLinear"]
    assert set(map(int, zeros)) == {0}
