"""A manifest is read as people write it, its mistakes are named, and its limits are obeyed."""

import json
import re

import pytest

from benchmarks.product import REPOSITORY
from tests.support.onnx_graph import Graph
from tests.targets.manifests import NPU, chain, places, reasons, refusal


def conv(**keys):
    return {"ops": [{"op": "conv", "types": "f32", **keys}]}


def option(**keys):
    return {"options": {"tile": keys}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"layuot": "nchw"}, r"layuot.*'layout'"),
        ({"layout": "NCHW"}, r"layout: .*nhwc, nchw"),
        ({"name": "other"}, r"names the target 'other'.*quench_other\.json"),
        ({"name": "cpu"}, r"name: 'cpu' is the name of the host"),
        ({"quench_manifest": 2, "later": 1}, "has version 2, .* up to 1; upgrade Quench"),
        ({"quench_manifest": 0}, "quench_manifest: must be at least 1"),
        ({"version": 1}, r"version: .*string"),
        ({"memory": {"fast_bytes": -1}}, r"memory\.fast_bytes: must be at least 0"),
        ({"memory": {"fast_byte": 1}}, r"fast_byte.*'fast_bytes'"),
        ({"quantization": {"rescale": "fixed_point", "float_results": True}}, "cannot give f32"),
        ({"ops": [{"op": "conv2d", "types": "i8"}]}, r"ops\[0\]\.op: .*nearest are 'conv'"),
        ({"ops": [{"op": "relu", "types": "i8"}]}, r"'relu'.*'clamp'"),
        ({"ops": [{"op": "sigmoid", "types": "i8"}]}, r"sigmoid comes in f32.*lookup"),
        ({"ops": [{"op": "conv"}]}, r"ops\[0\].*'types'"),
        (conv(types="int8"), r"conv comes in f32 or i8 or i16, not in 'int8'"),
        (conv(types="i8", fixed_order=True), "has no effect without the type f32"),
        (conv(limits={"strides": 1}), r"limits\.strides: unknown quantity.*'stride'"),
        (conv(limits={"stride": []}), "an empty list allows nothing"),
        (conv(limits={"stride": 1.5}), r"limits\.stride: .*whole number"),
        (conv(limits={"stride": {"maximum": 2}}), r"maximum.*'max'"),
        (conv(limits={"kernel": {"min": 5, "max": 7, "multiple_of": 4}}), "no value is"),
        (conv(limits={"mode": "edge"}), "none of the ops has this quantity"),
        (option(type="integer", default=9, max=8), r"default: .*at most 8"),
        (option(type="boolean", default=True, max=8), "unless the type is integer"),
        (option(type="choice", default="a"), "'choices'"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(quench, install, keys, message):
    path = install(**keys)
    refused = refusal(quench, chain("a"), *NPU)
    assert str(path) in refused
    assert re.search(message, refused), refused


def test_broken_json_is_named_with_its_line(quench, install):
    install().write_text('{\n"name": "npu",\n"abi" 1}')
    assert "quench_npu.json: line 3" in refusal(quench, chain("a"), *NPU)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_may_come_from_a_windows_editor_and_hold_comments(quench, install, encoding):
    path = install()
    expected = quench.compile(chain("a"), None, *NPU)
    path.write_text("// Größe\n" + path.read_text(), encoding, newline="\r\n")
    assert quench.compile(chain("a"), None, *NPU) == expected
    assert places(expected) == {"a": "npu"}


def test_the_manuals_example_is_a_manifest(quench, install):
    page = (REPOSITORY / "docs" / "manifest.md").read_text()
    example = json.loads(page.split("```json")[1].split("```")[0])
    install("my-npu", **example | {"version": "1.0"})
    graph = chain("a")
    assert places(quench.compile(graph, graph.samples(2), "--target", "my-npu")) == {"a": "my-npu"}


def test_a_missing_plugin_is_named_with_the_folders_and_the_fix(quench, install):
    folder = install("tpu").parent
    refused = refusal(quench, chain("a"), *NPU)
    assert f"no plugin for target 'npu' in {folder}" in refused
    assert re.search(r"found: .*tpu.*QUENCH_PLUGIN_PATH", refused)


def test_a_missing_half_of_a_plugin_is_named(quench, install):
    install().with_suffix(".so").unlink()
    assert re.search(
        r"quench_npu\.so: .*install it beside the manifest", refusal(quench, chain("a"), *NPU)
    )
    install().unlink()
    assert re.search(
        r"quench_npu\.json: .*install it beside the library", refusal(quench, chain("a"), *NPU)
    )


def test_a_wrong_abi_is_named_on_both_sides(quench, install):
    install(abi=2, key_of_abi_2=True)
    assert re.search(
        r"ABI 2, but this Quench has ABI 1; .*for ABI 1", refusal(quench, chain("a"), *NPU)
    )
    install("future")
    refused = refusal(quench, chain("a"), "--target", "future")
    assert "ABI version 2, but this Quench has version 1; upgrade Quench" in refused


def test_a_manifest_and_a_library_of_two_builds_are_refused(quench, install):
    install(version="1.1")
    assert "version 1.1, but its library is version 1.0; install both" in refusal(
        quench, chain("a"), *NPU
    )


def layer(kind, *inputs, shape=(1, 4, 9, 9), **attributes):
    graph = Graph()
    x = graph.input(list(shape))
    if kind == "Conv":
        return graph.output(graph.conv(x, *inputs, name="it", **attributes))
    return graph.output(graph.op(kind, x, *inputs, name="it", **attributes))


POOL = {"kernel_shape": [2, 2], "strides": [2, 2]}
# The op, a limit that it just meets, one that it just misses, and what the reason then says.
LIMITS = {
    "stride": ("conv", layer("Conv", 4, strides=[1, 50]), [1, 50], [1, 2], "1 or 2, not 50"),
    "extent": (
        "conv",
        layer("Conv", 2, shape=(1, 2, 1, 65536)),
        {"max": 65536},
        {"max": 65535},
        "at most 65535, not 65536",
    ),
    "elements": ("conv", layer("Conv", 5), {"max": 405}, {"max": 404}, "at most 404, not 405"),
    "rank": ("tanh", layer("Tanh", shape=(2, 3)), 2, {"min": 3}, "at least 3, not 2"),
    "batch": ("conv", layer("Conv", 4, shape=(2, 4, 3, 3)), 2, 1, "1, not 2"),
    "input_channels": ("conv", layer("Conv", 6), 4, 6, "6, not 4"),
    "output_channels": (
        "conv",
        layer("Conv", 6),
        {"multiple_of": 3},
        {"multiple_of": 4},
        "a multiple of 4, not 6",
    ),
    "spatial_rank": ("conv", layer("Conv", 4, (2, 2, 2), shape=(1, 4, 3, 3, 3)), 3, 2, "2, not 3"),
    "kernel": ("conv", layer("Conv", 4, (3, 5)), [3, 5], 3, "3, not 5"),
    "dilation": ("conv", layer("Conv", 4, (3, 3), dilations=[2, 1]), [1, 2], 1, "1, not 2"),
    "pad": ("conv", layer("Conv", 4, (4, 4), auto_pad="SAME_UPPER"), [1, 2], 1, "1, not 2"),
    "groups": ("conv", layer("Conv", 4, group=2), 2, 1, "1, not 2"),
    "ceil_mode": (
        "max_pool",
        layer("MaxPool", ceil_mode=1, **POOL),
        True,
        False,
        "false, not true",
    ),
    "broadcasts": ("div", layer("Div", [2.0, 3.0], shape=(4, 2)), True, False, "false, not true"),
    "constant_operands": ("div", layer("Div", [2.0, 3.0], shape=(4, 2)), 1, 0, "0, not 1"),
    "operands": ("concat", layer("Concat", "x", "x", axis=3), 3, 2, "2, not 3"),
    "axis": ("softmax", layer("Softmax", shape=(3, 4), axis=1), -1, -2, "-2, not -1"),
    "step": ("slice", layer("Slice", [0], [9], [3], [2]), [1, 2], 1, "1, not 2"),
    "interpolation": (
        "resize",
        layer("Resize", "", [1.0, 1, 2, 2], mode="linear"),
        "linear",
        "nearest",
        "nearest, not linear",
    ),
    "mode": ("pad", layer("Pad", [0, 0, 1, 1] * 2, mode="edge"), "edge", "wrap", "wrap, not edge"),
}


@pytest.mark.parametrize("quantity", LIMITS)
def test_an_op_past_a_limit_stays_on_the_cpu_with_the_reason(quench, install, quantity):
    kind, graph, met, missed, reason = LIMITS[quantity]
    install(ops=[{"op": kind, "types": "f32"}], limits={quantity: met})
    assert places(quench.compile(graph, None, *NPU, "--require-target"), kind) == {"it": "npu"}
    install(
        ops=[{"op": kind, "types": "f32", "limits": {quantity: missed}}], limits={quantity: met}
    )
    summary = quench.compile(graph, None, *NPU)
    assert reasons(summary, kind) == {"it": f"npu needs {quantity} to be {reason}"}


def test_any_entry_may_take_an_op_and_the_most_specific_gives_the_reason(quench, install):
    install(
        ops=[
            {"op": "conv", "types": "f32", "limits": {"groups": 1}},
            {"op": "depthwise", "types": "f32", "limits": {"kernel": 3}},
        ]
    )
    graph = Graph()
    x = graph.conv(graph.input([1, 4, 12, 12]), 4, (5, 5), name="dense")
    x = graph.conv(x, 4, (3, 3), group=4, name="small")
    summary = quench.compile(
        graph.output(graph.conv(x, 4, (5, 5), group=4, name="big")), None, *NPU
    )
    assert reasons(summary) == {
        "dense": None,
        "small": None,
        "big": "npu needs kernel to be 3, not 5",
    }
