"""`quench split`: a chain of parts computes what the whole model does, bit for bit."""

import hashlib
import itertools
import json
import os

import numpy as np
import onnx
import pytest

from benchmarks.peer import sqnr_db
from tests.driver.random_cnn import RandomCnn
from tests.driver.test_control_flow import LOOKUP, X
from tests.driver.test_dynamic_shapes import IMAGE, images, segmenter
from tests.driver.test_run_time_sizes import DETECTOR
from tests.driver.test_streaming import STATE, gru_cell
from tests.support import chains, size_sweep
from tests.support.chains import CHAIN, cuts, names, split
from tests.support.command import assert_same
from tests.support.onnx_graph import Graph

SEEDS = range(int(os.environ.get("QUENCH_TEST_SEEDS", "60")) // 3)
INT8 = ("--calib", "calibration.npz")
REFUSED = ("split", "model.onnx", "-o", "parts")


def residual_net():
    """Has an early output that is read on, a tensor that waits long, and a late input."""
    graph = Graph()
    x, late = graph.input([1, 3, 12, 12]), graph.input([1, 16, 12, 12], "late")
    x = stem = graph.op("Relu", graph.conv(x, 16, (3, 3), pads=[1] * 4), name="stem")
    for index in range(3):
        inner = graph.op("Relu", graph.conv(x, 16, (3, 3), pads=[1] * 4), name=f"inner{index}")
        branch = graph.conv(inner, 16, (3, 3), pads=[1] * 4, name=f"branch{index}")
        x = graph.op("Relu", graph.op("Add", branch, x), name=f"block{index}")
    joined = graph.conv(graph.op("Concat", x, stem, late, axis=1), 8, name="joined")
    pooled = graph.op("Flatten", graph.op("GlobalAveragePool", graph.op("HardSwish", joined)))
    logits = graph.op("Gemm", pooled, graph.weights(5, 8), transB=1, name="logits")
    return graph.output(graph.op("Softmax", logits, name="scores"), "inner0")


@pytest.fixture
def samples(quench):
    """Leaves the residual net in the folder, compiled to int8."""
    graph = residual_net()
    quench.compile(graph, graph.samples(8))
    return graph.samples(3)


def first_of(samples):
    return {name: stack[0] for name, stack in samples.items()}


def assert_chain_is_whole(quench, samples, *flags):
    expected = quench.run(samples, *flags)
    assert_same(quench.run(samples, *flags, artifact=CHAIN), expected)
    assert_same(quench.run(samples, *flags, "--one-at-a-time", artifact=CHAIN), expected)


def test_every_listed_cut_is_exact_and_passes_what_the_list_says(quench, samples):
    expected, listed = quench.run(samples), cuts(quench, *INT8)
    assert {"stem", "inner1", "block1", "block2"} <= set(names(listed))
    assert max(len(cut["tensors"]) for cut in listed) == 4
    for cut in listed:
        first, second = split(quench, *INT8, "--at", cut["name"])["parts"]
        assert_same(quench.run(samples, artifact=CHAIN), expected, cut["name"])
        crossing = [port for port in second["inputs"] if port["name"] not in samples]
        assert crossing == cut["tensors"]
        assert all(port in first["outputs"] for port in crossing)
        assert {port["type"] for port in crossing} == {"i8"}
        assert cut["crossing_bytes"] == sum(np.prod(port["shape"]) for port in crossing)
        assert [first[key] for key in ("op_count", "macs", "cost")] == [
            cut[key] for key in ("op_count", "macs", "cost")
        ]
    assert listed[names(listed).index("stem")]["macs"] == 12 * 12 * 16 * 27


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_cnn_is_exact_when_cut_everywhere_and_when_cut_in_three(quench, seed):
    graph = RandomCnn(seed).build()
    samples = graph.samples(3)
    quench.compile(graph, samples)
    listed = cuts(quench, *INT8)
    assert len(split(quench, *INT8, "--all")["parts"]) == len(listed) + 1
    assert_chain_is_whole(quench, samples, *(("--threads", 2), ("--engine", "simulator"))[seed % 2])
    split(quench, *INT8, "--parts", min(3, len(listed) + 1), "--onnx")
    assert_chain_is_whole(quench, samples)
    chains.assert_onnx_parts_match(quench, first_of(samples))


def test_the_parts_stand_alone_as_artifacts_as_mlir_and_as_onnx(quench, samples):
    report = split(quench, *INT8, "--at", "stem,inner1", "--at", "block2", "--onnx", "--mlir")
    parts, sample = report["parts"], first_of(samples)
    assert [names(part["inputs"]) for part in parts] == [
        ["x", "late"],
        ["stem"],
        ["block0", "inner1"],
        ["late#2", "stem", "block2"],
    ]
    assert (names(report["inputs"]), names(report["outputs"])) == (
        ["x", "late"],
        ["scores", "inner0"],
    )
    tensors = chains.run_by_hand(quench, sample, chains.as_artifact(quench))
    expected = quench.run(sample)
    assert_same({name: tensors[name] for name in expected}, expected)

    def as_mlir(part, inputs):
        return quench.run(inputs, "--engine", "runtime", artifact=f"parts/{part['mlir']}")

    assert_same(chains.run_by_hand(quench, sample, as_mlir), tensors)
    chains.assert_onnx_parts_match(quench, sample)
    on_onnx_runtime = chains.run_by_hand(quench, sample, chains.as_onnx(quench))
    assert sqnr_db(expected["scores"], on_onnx_runtime["scores"]) > 40


def test_a_ports_scale_gives_back_the_onnx_tensor(quench, samples):
    samples = quench.load("calibration.npz")
    ports = split(quench, *INT8, "--at", "stem")["parts"][0]["outputs"]
    port = ports[names(ports).index("stem")]
    integers = quench.run(first_of(samples), artifact="parts/part-0.qm")["stem"]
    real = (integers - float(port["zero_point"])) * port["scale"] / (port["channel_factors"] or 1)
    expected = residual_net().output("stem").expected(samples)["stem"][0]
    assert sqnr_db(expected, real.transpose(0, 3, 1, 2)) > 30


def test_the_file_is_the_report_and_its_hashes_are_those_of_the_parts(quench, samples):
    report = split(quench, *INT8, "--parts", 3)
    assert (report.pop("path"), report.pop("budget")) == (CHAIN, None)
    assert (
        report.pop("accuracy")
        == quench.json("compile", "model.onnx", "-o", "a.qm", *INT8)["accuracy"]
    )
    for part in report["parts"]:
        contents = (quench.folder / "parts" / part["file"]).read_bytes()
        assert (part["sha256"], part["file_bytes"]) == (
            hashlib.sha256(contents).hexdigest(),
            len(contents),
        )
        assert part.pop("memory_bytes") > part["file_bytes"] + part["arena_bytes"]
    assert json.loads((quench.folder / CHAIN).read_text()) == report


def test_one_part_is_the_artifact_that_compile_gives(quench, samples):
    split(quench, *INT8, "--parts", 1)
    whole = (quench.folder / "model.qm").read_bytes()
    assert (quench.folder / "parts/part-0.qm").read_bytes() == whole


@pytest.mark.parametrize("name", ["branch0", "branch1", "joined", "logits"])
def test_a_cut_that_is_not_listed_is_exact_too(quench, samples, name):
    assert name not in names(cuts(quench, *INT8))
    first, _ = split(quench, *INT8, "--at", name)["parts"]
    assert name in names(first["outputs"])
    assert_chain_is_whole(quench, samples)


def tower(layers, channels=32):
    graph = Graph()
    x = graph.input([1, channels, 16, 16])
    for index in range(layers):
        x = graph.op("Relu", graph.conv(x, channels, (3, 3), pads=[1] * 4), name=f"layer{index}")
    return graph.output(x)


@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_equal_layers_are_shared_equally(quench, count):
    graph = tower(12)
    quench.compile(graph, graph.samples(2))
    macs = [part["macs"] for part in split(quench, *INT8, "--parts", count)["parts"]]
    assert macs == [12 // count * 16 * 16 * 32 * 32 * 9] * count


def test_parts_are_as_long_as_the_memory_lets_them_be(quench):
    graph = tower(8)
    quench.compile(graph, graph.samples(2))

    def memory(*flags):
        return [part["memory_bytes"] for part in split(quench, *INT8, *flags)["parts"]]

    (whole,) = memory("--parts", 1)
    assert memory("--max-memory", whole) == [whole]
    assert len(memory("--max-memory", whole - 1)) == 2
    limit = max(memory("--parts", 4))
    needs = memory("--max-memory", limit)
    assert len(needs) <= 4
    assert max(needs) <= limit
    assert_chain_is_whole(quench, graph.samples(2))
    bench = quench.json("bench", CHAIN, "--seconds", 0.01, "--one-at-a-time")
    assert [part["memory_bytes"] for part in bench["parts"]] == needs

    message = quench(*REFUSED, *INT8, "--max-memory", 1000, status=1).stderr
    assert "--max-memory is not met" in message
    assert_chain_is_whole(quench, graph.samples(2))


def test_a_microcontrollers_limit_is_on_its_ram(quench):
    graph = tower(4)
    flags = ("--cpu", "cortex-m4")
    whole = quench.compile(graph, graph.samples(2), *flags)["bare_metal"]["total_bytes"]
    parts = split(quench, *INT8, *flags, "--max-memory", whole - 1)["parts"]
    assert len(parts) > 1
    for part in parts:
        ram = quench.json("inspect", f"parts/{part['file']}")["bare_metal"]["total_bytes"]
        assert part["memory_bytes"] == ram < whole
    assert_chain_is_whole(quench, graph.samples(2))
    weights = {cut["name"]: cut["weight_bytes"] for cut in cuts(quench, *INT8, *flags)}
    assert weights["layer2"] == pytest.approx(3 * 32 * 32 * 9, rel=0.05)


def test_floats_that_an_integer_depends_on_stay_in_fixed_order_across_a_cut(quench):
    graph = tower(4)
    (quench.folder / "rules.json").write_text('[{"node": ["conv0", "conv2"], "precision": "f32"}]')
    flags = ("--rules", "rules.json")
    quench.compile(graph, graph.samples(2), *flags)
    done = quench(*REFUSED, *INT8, *flags, "--at", "layer0", "--mlir")
    assert "floats cross at 'layer0'" in done.stderr
    source = (quench.folder / "parts/part-0.mlir").read_text()
    assert "nn.quantize" not in source
    assert "nn.fixed_order" in next(line for line in source.splitlines() if "nn.conv " in line)
    assert_chain_is_whole(quench, graph.samples(2))


@pytest.mark.parametrize("precision", ["f32", "f16", "int16", "int4"])
def test_every_precision_splits(quench, precision):
    graph = residual_net()
    samples = graph.samples(4)
    flags = ("--precision", precision, *(() if precision == "f32" else INT8))
    quench.save("calibration.npz", samples)
    quench.compile(graph, None, *flags)
    split(quench, *flags, "--all", "--onnx")
    assert_chain_is_whole(quench, samples, "--engine", "simulator")
    chains.assert_onnx_parts_match(quench, first_of(samples))


def test_shared_weights_and_outputs_that_no_op_computes_survive(quench):
    graph = Graph()
    x, weights = graph.input([2, 8]), graph.constant(graph.weights(8, 8))
    graph.input([3], "unused")
    hidden = graph.op("Tanh", graph.op("MatMul", x, weights), name="hidden")
    y = graph.op("MatMul", hidden, weights, name="y")
    twin, fixed = graph.op("Identity", hidden), graph.op("Identity", np.ones(3))
    graph.output(x, fixed, y, hidden, twin)
    samples = graph.samples(4)
    quench.compile(graph, samples)
    assert len(split(quench, *INT8, "--all", "--onnx")["parts"]) > 2
    assert_chain_is_whole(quench, samples)
    chains.assert_onnx_parts_match(quench, first_of(samples))


def assert_chain_takes_every_size(quench, samples):
    data = size_sweep.save_samples(quench, "samples", samples)
    runs = {"whole": ("model.qm",), "chain": (CHAIN,), "serial": (CHAIN, "--one-at-a-time")}
    for folder, (model, *flags) in runs.items():
        quench("run", model, data, "-o", folder, *flags)
    results = list((quench.folder / "whole").iterdir())
    assert len(results) == len(samples)
    for result, folder in itertools.product(results, ("chain", "serial")):
        assert_same(quench.load(f"{folder}/{result.name}"), quench.load(result), result.name)


def test_sizes_that_are_expressions_cross(quench):
    flags = (*IMAGE, "--calib", size_sweep.save_samples(quench, "calibration", images(1, 2)))
    size_sweep.compile_model(quench, segmenter(0), *flags)
    parts = split(quench, *flags, "--all", "--onnx")["parts"]
    assert any(name.endswith("#size") for part in parts for name in names(part["inputs"]))
    assert_chain_takes_every_size(quench, images(0, 3))
    chains.assert_onnx_parts_match(quench, images(0, 1)[-1])
    assert quench.json("bench", CHAIN, "--seconds", 0.01)["p50_ms"] > 0


def test_sizes_that_depend_on_data_cross(quench):
    flags = ("--dim", "anchors=1..50")
    size_sweep.compile_model(quench, size_sweep.parse(DETECTOR), *flags)
    random = np.random.default_rng(0)
    samples = [
        {
            "boxes": random.uniform(1, 4, (anchors, 4)).astype(np.float32),
            "logits": random.normal(shift, 1, anchors).astype(np.float32),
        }
        for anchors, shift in [(50, 1), (50, -9), (1, 9), (37, -1)]
    ]
    for choice in (("--all",), ("--parts", 3)):
        split(quench, *flags, *choice)
        assert_chain_takes_every_size(quench, samples)

    # The first part reads only one of the two.
    data = quench.save("unequal.npz", {"boxes": samples[0]["boxes"], "logits": X})
    assert "anchors" in quench.refusal("run", CHAIN, data, "-o", "result.npz")


def test_no_cut_makes_a_branch_run_that_is_not_taken(quench):
    source = LOOKUP.replace("y = If", "e = Exp(x) s = Softmax(e) chosen = If")
    source = source.replace("Gather(x", "Gather(s").replace("(x) }>", "(s) }> y = Sin(chosen)")
    size_sweep.compile_model(quench, size_sweep.parse(source))
    assert len(split(quench, "--all")["parts"]) > 2
    samples = [
        {"x": X, "looks": np.array(looks), "index": np.array(index)}
        for looks, index in [(True, 2), (False, 99)]
    ]
    assert_chain_takes_every_size(quench, samples)
    assert "inside a branch" in quench.refusal(*REFUSED, "--at", "If_2/a")


def test_state_is_fed_back_from_the_last_part_to_the_first(quench):
    graph = gru_cell()
    frames = {"x": graph.samples(20)["x"]}
    quench.compile(graph, frames, *STATE)
    report = split(quench, *INT8, *STATE, "--all")
    assert report["states"] == [{"output": "next", "input": "state"}]
    assert_chain_is_whole(quench, frames)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "give one of --list, --at, --parts, --max-memory and --all"),
        (("--all", "--parts", 2), "give one of"),
        (("--list",), "--list writes nothing"),
        (("--parts", 0), "--parts"),
        (("--parts", 99), "the model has cuts for at most"),
        (("--max-memory", "much"), "--max-memory"),
        (("--at", "blok1"), "the nearest are 'block1'"),
        (("--at", "x"), "no op comes before it"),
        (("--at", "scores"), "no op comes after it"),
        (("--at", "stem,stem"), "are the same cut"),
    ],
)
def test_a_bad_choice_is_refused_and_nothing_is_written(quench, flags, message):
    onnx.save(residual_net().model, quench.folder / "model.onnx")
    assert message in quench.refusal(*REFUSED, *flags)
    assert not (quench.folder / "parts").exists()


@pytest.mark.parametrize(
    ("word", "count"),
    [("900", 900), ("900B", 900), ("0.9kB", 900), ("1 KiB", 1024), (".", None), ("1K", None),
     ("0.00082mb", 820), ("0.001MiB", 1048), ("0.000001GB", 1000), ("0.000001GiB", 1073),
     ("1.5", None), ("1.2.3kB", None), ("-1", None), ("1e3", None), ("9000000000GiB", None)],
)  # fmt: skip
def test_a_size_takes_units(quench, word, count):
    onnx.save(tower(1).model, quench.folder / "model.onnx")
    command = (*REFUSED, f"--max-memory={word}")
    if count is None:
        assert f"--max-memory: '{word}' is " in quench.refusal(*command)
    else:
        assert f"bring it down to {count}\n" in quench(*command, status=1).stderr


def test_a_new_split_replaces_only_the_files_of_the_old_one(quench, samples):
    split(quench, *INT8, "--parts", 3, "--onnx")
    folder = quench.folder / "parts"
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    again = ("split", "parts/part-0.onnx", "-o", "parts", "--parts", 1, "--onnx")
    assert "would overwrite" in quench.refusal(*again)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before

    (folder / "part-7.qm").write_text("the user's own")
    split(quench, *INT8, "--parts", 2)
    left = sorted(path.name for path in folder.iterdir())
    assert left == ["part-0.qm", "part-1.qm", "part-7.qm", "split.json"]
    assert "is a file" in quench.refusal("split", "model.onnx", "-o", "model.qm", "--all")
    assert "-o" in quench.refusal("split", "model.onnx", "--all")
