"""`quench plugin check` passes sound plugins, and catches those that are broken on purpose."""

import json
import shutil

import numpy as np
import pytest

from benchmarks.product import REPOSITORY
from tests.support.command import NOT_MET, Quench
from tests.support.plugins import TOY_NPU, build_plugin, cases, cc, check, replace


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    Quench(folder)("plugin", "new", ".", "--name", "npu")
    cc("-c", "-DQUENCH_PLUGIN_ENTRY=sound_entry", folder / "plugin.c", "-o", folder / "sound.o")
    sources = (REPOSITORY / "tests/plugin/faulty/faulty.c", folder / "sound.o")
    cc("-shared", f"-I{folder}", *sources, "-o", folder / "quench_npu.so", "-lm")
    return folder


@pytest.fixture(scope="module")
def built_toy(tmp_path_factory):
    return build_plugin(shutil.copytree(TOY_NPU, tmp_path_factory.mktemp("toy") / "npu"), "toy-npu")


@pytest.fixture
def toy(built_toy, tmp_path):
    """A copy to break. Large tensors would take most of each check's time."""
    folder = shutil.copytree(built_toy, tmp_path / "toy")
    replace(folder / "quench_toy-npu.json", "4194304", "131072")
    return folder


@pytest.fixture
def new(quench, tmp_path):
    quench("plugin", "new", "npu")
    return tmp_path / "npu"


def failures(quench, folder, name, *flags, **environment):
    failed = cases(check(quench, folder, name, *flags, status=NOT_MET, **environment), "failed")
    assert failed
    return failed


def test_both_sides_of_each_limit_and_constraint_are_tried(quench, built_toy):
    report = check(quench, built_toy, "toy-npu")

    def tried(verdict):
        return {case["description"] for case in cases(report, verdict, "conv")}

    within = ("stride 1", "stride 2", "kernel 7", "dilation 3", "pad 15", "extent 65535", "ties")
    beyond = (
        *("stride 3", "kernel 8", "dilation 4", "pad 16", "extent 65536", "batch 2"),
        *("spatial_rank 1", "spatial_rank 3", "an f32 result", "an i16 result"),
        *("asymmetric activations", "per_channel weights", "floating_point rescale"),
    )
    assert tried("passed") >= {f"i8 with {each}" for each in within}
    assert tried("on_cpu") >= {"f32", "i16", *(f"i8 with {each}" for each in beyond)}
    assert len(cases(report, "passed", "regions")) == 24
    assert report["counts"]["passed"] == len(cases(report, "passed"))


def test_a_seed_gives_the_same_cases_again_and_another_gives_others(quench, faulty):
    first, again, other = (
        failures(quench, faulty, "npu", "--seed", seed, FAULT="declines") for seed in (7, 7, 8)
    )
    assert first == again != other


def test_a_plugin_with_every_extension_passes_and_may_print(quench, faulty):
    assert check(quench, faulty, "npu")["counts"]["passed"] > 50


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("declines", "the manifest takes this, but the plugin declined it: not "),
        ("crashes", "the plugin crashed (Aborted) in run"),
        ("crashes_at_once", "the plugin crashed (Aborted) in its entry"),
        ("exits", "the plugin ended the process with status 0 in compile"),
        ("overruns", "it wrote outside output 0"),
        ("writes_input", "it wrote to input 0"),
        ("runs_once", "in a second run: output 0: "),
        ("varies", "two compiles give different blobs"),
        ("overdraws", "bytes of fast memory, but was given 0"),
        ("opens_any", "open takes the index 1"),
        ("trusts_blob", "load takes a blob that was cut"),
        ("ignores_cache", "load does not use what it wrote to the cache"),
        ("cached_wrongly", "loaded from the cache: output 0: 1 of "),
        ("misaligns", "not aligned to 64 bytes"),
        ("shares_queues", "on two queues at once: output 0: 1 of "),
        ("only_profiles", "with profiling: output 0: "),
        ("tunes_wrongly", "after tuning: output 0: 1 of "),
    ],
)
def test_a_fault_is_caught_and_named(quench, faulty, fault, reason):
    assert all(reason in case["reason"] for case in failures(quench, faulty, "npu", FAULT=fault))


def test_a_hang_ends_the_check(quench, faulty):
    report = check(quench, faulty, "npu", "--timeout", 1, status=NOT_MET, FAULT="hangs")
    [failed] = cases(report, "failed")
    assert "did not return within 1 s" in failed["reason"]
    assert cases(report, "untested")


def test_a_plugin_that_takes_nothing_is_told_so_in_plain_text(quench, faulty):
    environment = {"QUENCH_PLUGIN_PATH": str(faulty), "FAULT": "declines"}
    done = quench("plugin", "check", "npu", status=NOT_MET, **environment)
    assert "computes no op correctly" in done.stderr
    assert "not \\x1b[2Jtoday" in done.stdout


@pytest.mark.parametrize(
    ("old", "new_code", "shown_by"),
    [
        ("nearbyintf(limited)", "roundf(limited)", "ties"),
        ("nearbyintf(limited)", "floorf(limited + 0.5f)", "ties"),
        ("(nearbyintf(limited) + zero_point)", "nearbyintf(limited + zero_point)", "ties"),
        ("fmaxf(real, INT8_MIN - zero_point)", "fmaxf(real, -127 - zero_point)", "extreme values"),
        ("scales[channel]", "scales[0]", "small values"),
        (" - op->rescale.input_zero_points[0]", "", "small values"),
    ],
)
def test_wrong_float_rescaling_is_caught(quench, new, old, new_code, shown_by):
    replace(new / "plugin.c", old, new_code)
    failed = failures(quench, build_plugin(new, "npu"), "npu")
    assert f"i8 with {shown_by}" in {case["description"] for case in failed}


@pytest.mark.parametrize(
    "rounding",
    [
        "(product + ((int64_t)1 << (shift - 1)) - (product < 0)) >> shift",
        "(((product + ((int64_t)1 << (shift - 2))) >> (shift - 1)) + 1) >> 1",
    ],
    ids=["ties away from zero", "rounds twice"],
)
def test_wrong_fixed_point_rounding_is_caught_in_each_op_that_rounds(quench, toy, rounding):
    replace(toy / "hardware.c", "(product + ((int64_t)1 << (shift - 1))) >> shift", rounding)
    failed = failures(quench, build_plugin(toy, "toy-npu"), "toy-npu")
    assert {case["subject"] for case in failed} == {"conv", "linear", "add", "regions"}
    assert "Check the rounding" in failed[0]["reason"]


@pytest.mark.parametrize(
    ("file", "old", "new_code", "reason"),
    [
        ("compiler.c", "other.last_use >= now", "other.last_use > now", "elements differ"),
        (
            "driver.c",
            "return program->dram + operand.offset",
            "return program->dram",
            "fast memory",
        ),
    ],
)
def test_a_faulty_memory_plan_shows_in_regions(quench, toy, file, old, new_code, reason):
    replace(toy / file, old, new_code)
    failed = failures(quench, build_plugin(toy, "toy-npu"), "toy-npu")
    assert {case["subject"] for case in failed} == {"regions"}
    assert any(reason in case["reason"] for case in failed)


@pytest.mark.parametrize(
    ("old", "claim", "subject"),
    [
        ('"symmetric"', '"asymmetric"', "add"),
        ('"per_tensor"', '"per_channel"', "linear"),
        ('"fixed_point"', '"floating_point"', "conv"),
        ('"lookup", "clamp"', '"lookup", "transpose", "clamp"', "transpose"),
        ('"linear", "types": "i8"', '"linear", "types": ["i8", "i16"]', "linear"),
        ('{"broadcasts": false}', "{}", "add"),
        ('"batch": 1,', "", "max_pool"),
        ('"extent": {"max": 65535},', "", "conv"),
    ],
)
def test_a_manifest_that_claims_too_much_is_caught(quench, toy, old, claim, subject):
    replace(toy / "quench_toy-npu.json", old, claim)
    assert subject in {case["subject"] for case in failures(quench, toy, "toy-npu")}


@pytest.mark.parametrize(
    "change",
    [
        {"limits": {"input_channels": {"multiple_of": 8}, "output_channels": {"multiple_of": 32}}},
        {"limits": {"elements": {"min": 2048, "max": 6000}}},
        {"limits": {"extent": {"max": 4}}},
        {"memory": {"fast_bytes": 512, "scratch_bytes": 512}},
    ],
)
def test_a_manifest_that_claims_less_passes(quench, toy, change):
    path = toy / "quench_toy-npu.json"
    manifest = json.loads(path.read_text())
    manifest["quantization"]["power_of_two"] = True
    for key, values in change.items():
        manifest[key] |= values
    path.write_text(json.dumps(manifest))
    assert len(cases(check(quench, toy, "toy-npu"), "passed", "conv")) > 20


def test_a_vast_limit_on_operands_is_untested_and_not_taken_for_a_hang(quench, toy):
    replace(toy / "quench_toy-npu.json", '"batch": 1,', '"batch": 1, "operands": {"max": 4000000},')
    untested = cases(check(quench, toy, "toy-npu", "--timeout", 20), "untested", "concat")
    assert [case["description"] for case in untested] == ["i8 with operands 4000000"]


def test_limits_that_no_op_meets_fail(quench, toy):
    replace(toy / "quench_toy-npu.json", '{"rank": 2}', '{"rank": 0}')
    [failed] = failures(quench, toy, "toy-npu")
    assert failed["subject"] == "linear"
    assert "no such op was found" in failed["reason"]


def test_a_failure_can_be_run_alone_and_its_files_replayed(quench, faulty, tmp_path):
    first = failures(quench, faulty, "npu", FAULT="varies")[0]
    flags = ("--case", first["number"], "--dump-dir", "kept")
    assert failures(quench, faulty, "npu", *flags, FAULT="varies") == [first]
    stem = f"kept/case{first['number']}"
    quench("run", f"{stem}.qm", f"{stem}-inputs.npz", "-o", "result.npz")
    np.testing.assert_equal(quench.load("result.npz"), quench.load(f"{stem}-outputs.npz"))


@pytest.mark.parametrize(
    ("arguments", "fault", "words"),
    [
        (("nosuch",), "", "QUENCH_PLUGIN_PATH"),
        (("./npu",), "", "is a path"),
        (("cpu",), "", "no plugin"),
        (("npu",), "is_newer", "ABI"),
        (("npu", "--device", 1), "", "device 1"),
        (("npu", "--target-option", "speed=9"), "", "speed"),
        (("npu", "--case", 99999), "", "the last case is"),
    ],
)
def test_what_cannot_be_checked_is_refused(quench, faulty, arguments, fault, words):
    environment = {"QUENCH_PLUGIN_PATH": str(faulty), "FAULT": fault}
    assert words in quench.refusal("plugin", "check", *arguments, **environment)
