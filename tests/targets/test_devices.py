"""Devices and sessions through the command line, with the plugin of negator.c."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.command import BAD_INPUT, Quench
from tests.support.installation import BUILD
from tests.support.mishaps import KILLED, bound_by_permissions, contents_of, disk_full_at, killed_at
from tests.support.onnx_graph import Graph
from tests.support.replay import CHECK_ONLY, DIFFERS, Replay
from tests.targets.manifests import NPU, chain

MANIFEST = {
    "name": "negator",
    "version": "1.0",
    "abi": 1,
    "description": "Changes signs",
    "simulated": True,
    "memory": {"fast_bytes": 1024},
    "min_work": {"per_region": 0, "per_byte": 0},
    "ops": [{"op": "neg", "types": "f32"}],
    "options": {
        "bias": {"type": "integer", "default": 0, "max": 9, "phase": "device", "help": "An offset"},
        "style": {"type": "choice", "choices": ["lean", "fast"], "default": "lean"},
    },
}
# Its input has 800 bytes.
GRAPH = Graph()
GRAPH.output(GRAPH.op("Neg", GRAPH.op("Softmax", GRAPH.input([2, 100]))))
SAMPLES = GRAPH.samples(2)
RUN = ("run", "model.qm", "data.npz", "-o", "result.npz")
COMPARE = ("compare", "model.onnx", "model.qm", "--data", "data.npz")
BENCH = ("bench", "model.qm", "--seconds", 0.001)
COMPILE = ("compile", "model.onnx", "-o", "other.qm", "--target", "negator")


@pytest.fixture(autouse=True)
def plugins(install):
    folder = install("negator", **MANIFEST).parent
    shutil.copy(BUILD / "tests" / "targets" / "negator" / "quench_negator.so", folder)
    return folder


def offload(quench, *flags):
    quench.save("data.npz", SAMPLES)
    summary = quench.compile(GRAPH, None, "--target", "negator", *flags)
    assert [op["target"] for op in summary["ops"]] == ["cpu", "negator"]
    return summary


def offset(quench, *flags, **environment):
    """What the device added to ONNX Runtime's results."""
    (actual,) = quench.run(SAMPLES, *flags, **environment).values()
    (expected,) = GRAPH.expected(SAMPLES).values()
    whole = round(float((actual - expected).mean()))
    np.testing.assert_allclose(actual - whole, expected, atol=1e-5)
    return whole


def listed(quench, name="negator", **environment):
    (target,) = (t for t in quench.json("targets", **environment)["targets"] if t["name"] == name)
    return target


def assert_mentions(message, *fragments):
    assert [each for each in fragments if each not in message] == [], message


def test_the_device_and_its_options_are_chosen_at_load(quench):
    offload(quench, "--target-option", "bias=3")
    assert offset(quench) == 3
    assert offset(quench, "--device", 1, "--target-option", "bias=-5") == 95
    assert offset(quench, "--device", "negator=1", "--target-option", "negator.bias=0") == 100
    report = quench.json(*BENCH, "--device", 1, "--profile")
    assert report["devices"] == [{"target": "negator", "index": 1, "name": "card 1"}]
    assert report["profile"][-1]["kernel"] == "negator"
    assert quench.json(*COMPARE, "--target-option", "bias=2")["outputs"][0]["max_error"] == (
        pytest.approx(2)
    )


def test_nothing_but_a_run_on_the_device_needs_the_plugin(quench, plugins):
    offload(quench, "--target-option", "bias=3")
    shutil.rmtree(plugins)
    assert offset(quench, "--portable") == 0
    assert offset(quench, "--engine", "simulator") == 0
    assert quench.json(*BENCH, "--portable")["devices"] == []
    for flags in (("--portable",), ("--engine", "simulator")):
        assert quench.json(*COMPARE, "--report", "page.html", *flags)["outputs"][0]["sqnr_db"] > 100
    quench("inspect", "model.qm")
    quench("golden", "model.qm", "-o", "model.qg")


@pytest.mark.parametrize("command", [RUN, COMPARE, BENCH])
def test_a_missing_plugin_names_the_target_the_folders_and_both_ways_out(quench, plugins, command):
    offload(quench)
    shutil.rmtree(plugins)
    assert_mentions(
        quench.refusal(*command),
        "compiled for target 'negator' 1.0",
        f"no plugin for target 'negator' in {plugins}",
        "quench_negator.so to QUENCH_PLUGIN_PATH",
        "--portable",
    )


@pytest.mark.parametrize("command", [RUN, COMPILE])
def test_a_wrong_abi_names_both_versions(quench, command):
    offload(quench)
    assert_mentions(
        quench.refusal(*command, NEGATOR_FAULT="abi"),
        "quench_negator.so: the plugin has ABI version 2, but this Quench has version 1",
        "rebuild the plugin",
    )


def test_a_damaged_blob_names_the_plugins_that_wrote_and_read_it(quench):
    offload(quench)
    quench(*COMPILE, NEGATOR_FAULT="damage")
    assert_mentions(
        quench.refusal("bench", "other.qm", NEGATOR_FAULT="version"),
        "plugin 'negator' 2.0 cannot load the blob that version 1.0 compiled",
        "its command is not known; compile the model again",
    )
    artifact = quench.folder / "model.qm"
    artifact.write_bytes(artifact.read_bytes().replace(b"negate", b"nagate"))
    assert_mentions(quench.refusal(*RUN), "model.qm", "damaged")


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        (("--target-option", "bais=1"), "'negator' has no option 'bais'; use one of bias, style"),
        (("--target-option", "bias=10"), "must be at most 9, but is '10'"),
        (("--target-option", "style=fast"), "give it to quench compile"),
        (("--target-option", "gpu.bias=1"), "no target 'gpu', only negator"),
        (("--device", 2), "it has 2 devices, numbered from 0; quench targets lists them"),
        (("--device", 0, "--portable"), "use no device"),
        (("--exclusive-fast-memory", "--portable"), "exclusive fast memory is asked for"),
        (("--max-scratch", 0, "--portable"), "a cap on device scratch is asked for"),
        (("--cache-dir", "cache", "--portable"), "a cache of device programs is asked for"),
        (("--device", 0, "--engine", "simulator"), "use no device"),
        (("--cache-dir", "model.onnx/cache"), "cannot use model.onnx/cache as the cache"),
        (("--cache-dir", "cache", "--no-cache"), "--no-cache"),
        (("--affinity", "huge"), "not none, big, little, all, rotating, or a list"),
        (("--affinity", 1023), "may not run on core 1023"),
        (("--affinity", "all", "--engine", "simulator"), "for the runtime"),
        (("--wait", "nap"), "'nap' is not one of spin, sleep"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(quench, flags, fragment):
    offload(quench)
    assert_mentions(quench.refusal(*RUN, *flags), fragment)
    assert not (quench.folder / "result.npz").exists()


def test_a_device_that_fails_is_named_with_its_reason(quench):
    offload(quench)
    assert_mentions(quench.refusal(*RUN, NEGATOR_FAULT="unplugged"), "no card is", "--portable")
    assert_mentions(quench.refusal(*RUN, NEGATOR_FAULT="hot"), "'negator' failed", "too hot")


def test_spills_are_reported_and_their_scratch_can_be_capped(quench):
    (region,) = offload(quench, "--fast-memory", 500)["regions"]
    assert (region["fast_bytes"], region["spilled_bytes"]) == (500, 300)
    assert offset(quench, "--max-scratch", 300, "--exclusive-fast-memory") == 0
    assert_mentions(quench.refusal(*RUN, "--max-scratch", 299), "needs 300 bytes", "cap is 299")


def test_the_cache_outlives_the_process(quench):
    def builds(*flags, **environment):
        cache = quench.json(*BENCH, *flags, **environment)["device_cache"]
        assert cache["hits"] + cache["misses"] == 1
        return cache["misses"]

    offload(quench)
    assert [builds("--no-cache"), builds(), builds(), builds("--no-cache")] == [1, 1, 0, 1]
    (entry,) = (quench.folder / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert [builds(), builds()] == [1, 0]
    assert [builds(NEGATOR_FAULT="version"), builds(NEGATOR_FAULT="driver")] == [1, 1]
    assert [builds("--target-option", "bias=1"), builds("--exclusive-fast-memory")] == [1, 1]
    assert [builds("--cache-dir", "other"), builds("--cache-dir", "other")] == [1, 0]


def test_a_cache_that_cannot_be_written_stays_empty_and_costs_only_time(quench):
    offload(quench)
    cache = quench.folder / "cache"
    # Within the entry's header of 64 bytes, and within its contents.
    for size in (10, 66):
        assert Quench(quench.folder, disk_full_at(size)).json(*BENCH)["device_cache"]["misses"] == 1
        Quench(quench.folder, killed_at(size))(*RUN, status=KILLED)
        assert contents_of(cache) == {}
    cache.chmod(0o555)
    assert offset(Quench(quench.folder, bound_by_permissions())) == 0
    assert contents_of(cache) == {}


def test_processes_that_share_a_cache_each_get_their_own_program(quench):
    def run(number):
        own = Quench(quench.folder / str(number))
        own.folder.mkdir()
        return offset(own, "--target-option", f"bias={number % 2}", artifact="../model.qm")

    offload(quench)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(16))) == [0, 1] * 8
    assert len(contents_of(quench.folder / "cache")) == 2
    for bias in (0, 1):
        assert quench.json(*BENCH, "--target-option", f"bias={bias}")["device_cache"]["hits"] == 1


def test_compare_blames_the_layer_inside_a_region_that_the_cpu_would(quench, install):
    def compare(*flags):
        return quench.json(*COMPARE, "--report", "page.html", *flags)

    install()
    graph = chain("a", "b", "c")
    samples = graph.samples(4)
    quench.save("data.npz", samples)
    flags = (*NPU, "--placement", '{"node": "a", "target": "cpu"}')
    summary = quench.compile(graph, samples, *flags)
    a, b, c = (op["region"] for op in summary["ops"] if op["kind"] == "conv")
    assert a is None
    assert b == c == 0
    on_device = compare()
    assert {each["name"] for each in on_device["blamed"]} == {"a", "b", "c"}
    assert on_device == compare("--portable")

    quench.compile(graph, samples, *flags, "--strip-portable")
    stripped = compare()
    assert stripped["outputs"] == on_device["outputs"]
    assert [each["name"] for each in stripped["layers"]] == ["a"]
    assert not stripped["blamed"]
    assert "which was stripped" in (quench.folder / "page.html").read_text()


def test_affinity_and_waiting_change_no_result(quench):
    graph = Graph()
    graph.output(graph.conv(graph.input([1, 16, 32, 32]), 32, (3, 3)))
    samples = graph.samples(20)
    quench.compile(graph, samples)
    (expected,) = quench.run(samples).values()
    core = min(os.sched_getaffinity(0))
    for affinity in ("none", "big", "little", "all", "rotating", core):
        for wait in ("spin", "sleep"):
            (actual,) = quench.run(
                samples, "--threads", 3, "--affinity", affinity, "--wait", wait
            ).values()
            np.testing.assert_array_equal(actual, expected, f"{affinity}, {wait}")
    assert quench.json(*BENCH, "--threads", 0, "--affinity", core)["threads"] == 1


def test_golden_vectors_are_replayed_on_the_device(quench):
    offload(quench)
    quench("golden", "model.qm", "-o", "model.qg")
    replay = Replay(quench.folder)
    assert replay.assert_agrees("model.qg")["devices"][0]["name"] == "card 0"
    for flags in (("--device", 1), ("--target-option", "bias=1")):
        report = replay.json("model.qg", *flags, *CHECK_ONLY, status=DIFFERS)
        assert (report["difference"]["first_op"], report["difference"]["kernel"]) == (1, "negator")
    flags = ("--portable", "--affinity", "all", "--wait", "sleep")
    assert replay.assert_agrees("model.qg", *flags, QUENCH_PLUGIN_PATH="")["devices"] == []


def test_a_replay_takes_the_options_for_memory_and_the_cache(quench):
    offload(quench, "--fast-memory", 500)
    quench("golden", "model.qm", "-o", "model.qg")
    replay = Replay(quench.folder)
    replay.assert_agrees("model.qg", "--no-cache", "--max-scratch", "0.3kB")
    assert not (quench.folder / "cache").exists()
    for entries, flags in enumerate([(), ("--exclusive-fast-memory",)], 1):
        replay.assert_agrees("model.qg", "--cache-dir", "other", *flags)
        assert len(contents_of(quench.folder / "other")) == entries
    assert "cap is 299" in replay("model.qg", "--max-scratch", 299, status=BAD_INPUT)


def test_targets_lists_the_cpu_and_each_plugin_with_its_devices_and_options(quench, plugins):
    listing = quench.json("targets")
    assert (listing["targets"][0]["name"], listing["targets"][0]["available"]) == ("cpu", True)
    assert listing["plugin_dirs"][0] == str(plugins)
    target = listed(quench)
    assert (target["available"], target["reason"], target["dir"]) == (True, None, str(plugins))
    assert target["devices"] == [
        {"index": index, "name": f"card {index}", "driver_version": "7", "fast_bytes": 1024}
        for index in range(2)
    ]
    keys = ("name", "phase", "default", "max")
    assert [tuple(map(each.get, keys)) for each in target["options"]] == [
        ("bias", "device", 0, 9),
        ("style", "compile", "lean", None),
    ]
    assert_mentions(
        quench("targets").stdout,
        "negator 1.0 (simulated): available",
        "Device 1  card 1, driver 7",
        "bias=0 (..9, when loading): An offset",
        "style=lean (lean|fast)",
    )
    assert listed(quench, NEGATOR_FAULT="unlisted")["devices"] == target["devices"][:1]


@pytest.mark.parametrize(
    ("fault", "compiles", "runs", "reason"),
    [
        ("unplugged", True, False, "no card is plugged in"),
        ("unplugged unlisted", True, False, "no card is plugged in"),
        ("abi", False, False, "ABI version 2"),
        ("version", False, True, "install both files from one build"),
    ],
)
def test_targets_says_why_a_plugin_is_unavailable(quench, fault, compiles, runs, reason):
    target = listed(quench, NEGATOR_FAULT=fault)
    assert (target["available"], target["can_compile"], target["can_run"]) == (
        False,
        compiles,
        runs,
    )
    assert reason in target["reason"]
    assert target["reason"] in quench("targets", NEGATOR_FAULT=fault).stdout


def test_targets_goes_on_past_broken_files_and_keeps_their_names_text(quench, plugins):
    (plugins / "quench_empty.json").write_text("")
    (plugins / "quench_lone.json").write_text(json.dumps(MANIFEST | {"name": "lone"}))
    (plugins / "quench_\x1b[2J.so").write_text("")
    assert "quench_empty.json" in listed(quench, "empty")["reason"]
    assert "install it beside the manifest" in listed(quench, "lone")["reason"]
    assert "\x1b" not in quench("targets").stdout
    assert listed(quench)["available"]
    assert "QUENCH_ISA" in listed(quench, "cpu", QUENCH_ISA="none")["reason"]

    (plugins / "quench_negator.json").unlink()
    target = listed(quench)
    assert (target["can_compile"], target["can_run"], target["version"]) == (False, True, "1.0")
    assert "quench_negator.json" in target["reason"]
