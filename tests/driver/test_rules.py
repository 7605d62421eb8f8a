"""`--rules`: which ops a rule picks, and what a wrong rule gets."""

import json
import re

import numpy as np
import onnx
import pytest

from tests.support.onnx_graph import Graph

STEM, DEPTHWISE, STAR, HEAD = "/stem/Conv", "/block[0]/dw", "/block*", "/head/Gemm"
COMPILE = ("compile", "model.onnx", "-o", "model.qm", "--calib", "data.npz", "--effort", "plain")


@pytest.fixture
def model(quench):
    graph = Graph()
    x = graph.op("Identity", graph.input([1, 4, 6, 6]), name="copy")
    x = graph.conv(x, 8, name=STEM)
    x = graph.op("Relu", graph.batch_norm(x), name="relu")
    x = graph.op("Add", graph.conv(x, 8, (3, 3), group=8, pads=[1] * 4, name=DEPTHWISE), x)
    x = graph.op("Flatten", graph.conv(x, 2, name=STAR))
    graph.output(graph.op("Gemm", x, graph.weights(3, 72), transB=1, name=HEAD))
    onnx.save(graph.model, quench.folder / "model.onnx")
    quench.save("data.npz", graph.samples(2))


def write(quench, rules):
    if not isinstance(rules, str | bytes):
        rules = json.dumps(rules, indent=1)
    (quench.folder / "rules").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
    return (*COMPILE, "--rules", "rules")


def in_float(quench, rules):
    """The ops with weights that the rules leave in f32."""
    ops = quench.json(*write(quench, rules))["ops"]
    weighted = [op for op in ops if op["kind"] in ("conv", "linear")]
    assert len(weighted) == 4
    return {op["name"] for op in weighted if op["precision"] == "f32"}


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ({"node": DEPTHWISE}, {DEPTHWISE}),
        ({"node": STAR}, {STAR}),
        ({"node": "/bl*"}, {DEPTHWISE, STAR}),
        ({"node": "/block[0]/*"}, {DEPTHWISE}),
        ({"node": "/[hs]???/*"}, {STEM, HEAD}),
        ({"node": [STEM, HEAD]}, {STEM, HEAD}),
        ({"op": "Gemm"}, {HEAD}),
        ({"op": "linear"}, {HEAD}),
        ({"op": "BatchNormalization"}, {STEM}),
        ({"op": "conv", "node": "/????/*"}, {STEM}),
        ({"tensor": "x"}, {STEM}),
        ({"tensor": "relu"}, {DEPTHWISE}),
    ],
)
def test_a_rule_picks_its_ops(quench, model, match, expected):
    assert in_float(quench, {"rules": [{**match, "precision": "f32"}]}) == expected


def test_later_rules_win(quench, model):
    rules = [{"op": "Conv", "precision": "f32"}, {"node": STEM, "precision": "int8"}]
    assert in_float(quench, rules) == {DEPTHWISE, STAR}
    assert in_float(quench, rules[::-1]) == {STEM, DEPTHWISE, STAR}


def test_a_rule_sets_the_method_of_its_ops_inputs(quench, model):
    def input_scale(**method):
        quench(*write(quench, [{"node": STEM, **method}]))
        tensors = quench.dump({"x": x[0]}, "--engine", "simulator")
        return next(each["scale"] for each in tensors if each["scale"])

    x = quench.load("data.npz")["x"]
    assert input_scale(method="minmax") == pytest.approx((x.max() - x.min()) / 255, rel=0.02)
    low, high = np.percentile(x, [10, 90])
    narrow = input_scale(method="percentile", percentile=90)
    assert narrow == pytest.approx((high - low) / 255, rel=0.05)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "rules", ['// Why.\r\n{"op": "Gemm",\r\n"precision": "f32"}', "fc\r\n\r\n"]
)
def test_a_file_from_windows_is_read(quench, model, rules, encoding):
    assert in_float(quench, rules.encode(encoding)) == {HEAD}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("conv2d", {STEM, STAR}),
        ("depthwise_conv2d\nmul", {DEPTHWISE, HEAD}),
        (f"conv2d:copy,constant0:{STEM}", {STEM}),
        (f"conv2d::{STAR}", {STAR}),
        ("Conv:relu", {DEPTHWISE}),
    ],
)
def test_a_paddle_lite_list_keeps_its_ops_in_float(quench, model, lines, expected):
    assert in_float(quench, lines) == expected


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"node": "/stem/conv", "precision": "f32"}, f"lacks the node .* nearest are '{STEM}'"),
        ({"node": [STEM, "tail"], "precision": "f32"}, "lacks the node 'tail'"),
        ({"node": "copy", "precision": "f32"}, "'copy' is in the model, but was folded away"),
        ({"tensor": HEAD, "precision": "f32"}, "no op reads the tensor"),
        ({"op": "Gemm", "node": STEM, "precision": "f32"}, "no op with the op type 'Gemm'"),
        ([{"node": STEM, "precison": "f32"}], r"line 4: \[0\].precison: .* nearest is 'precision'"),
        ({"rules": [{"precision": "int3"}]}, r"line 4: rules\[0\].precision: 'int3' is not one of"),
        ({"rule": []}, "nearest is 'rules'"),
        ([{"node": STEM}], "sets nothing"),
        ({"node": 7, "precision": "f32"}, "expected a string, but found a number"),
        ({"method": "mse", "percentile": 99}, "percentile: has no effect"),
        ({"method": "percentile", "percentile": 0.999}, "must be above 50"),
        (
            '{"precision": "f32",\n"precision": "int8"}',
            "line 2: the key 'precision' is given twice",
        ),
        ('[\r\n{"precision": "f32"},\r\n]', "line 3: syntax error"),
        ("[" * 1000, "nesting is deeper"),
        ("\n", "holds no rules"),
        ("conv2d\nconv2d:a:b:c", "line 2: expected JSON, or OP_TYPE"),
        ("conv2d\npool2d", "line 2: .* lacks the op type 'pool2d'"),
        ("conv2d:copy,relu", "no op with the tensor 'relu'"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_cause(quench, model, rules, message):
    assert re.search(f"error: rules: .*{message}", quench.refusal(*write(quench, rules)))


def test_the_artifact_does_not_overwrite_the_rules(quench, model):
    write(quench, "fc")
    assert "overwrite" in quench.refusal("compile", "model.onnx", "-o", "rules", "--rules", "rules")
    assert (quench.folder / "rules").read_text() == "fc"
