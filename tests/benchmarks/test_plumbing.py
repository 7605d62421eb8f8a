"""The work folder, the workers and the engines that need no peer but ONNX Runtime."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

from benchmarks import accuracy, artifacts, conversions, peaks, peer, results, timing
from benchmarks.feeds import Feed
from benchmarks.report import Report
from benchmarks.suite import Workload
from benchmarks.work import Work
from benchmarks.worker import EngineError, Worker
from tests.support.installation import is_sanitized

FASHION = Path(__file__).parents[2] / "examples" / "fashion"
SHAPE = (1, 1, 28, 28)
SAMPLES = results.BLOCK + 3
LOADS_THE_RUNTIME = pytest.mark.skipif(is_sanitized(), reason="Python has no sanitizer's runtime")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return Work(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def workload():
    def make(split):
        images = np.load(FASHION / ("calibration.npy" if split == "calibration" else "test.npy"))
        return [images[:SAMPLES].reshape(-1, *SHAPE).astype(np.float32)]

    feed = Feed((), make, lambda: np.loadtxt(FASHION / "labels.txt", int)[:SAMPLES])
    return Workload("fashion", FASHION / "model.onnx", {"image": SHAPE}, feed)


def test_a_result_is_kept_until_the_contents_of_an_ingredient_change(tmp_path):
    work, source, made = Work(tmp_path), tmp_path / "source", []

    def copy(path):
        made.append(path.write_text(source.read_text()))

    for contents in ("old", "old", "newer", "old"):
        source.write_text(contents)
        assert work.file("copy.txt", [source], copy).read_text() == contents
    assert len(made) == 2


def test_work_that_fails_leaves_nothing(tmp_path):
    def fail(path):
        path.write_text("half")
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        Work(tmp_path).file("result.txt", [], fail)
    assert list((tmp_path / "kept" / "result").iterdir()) == []


def test_outputs_are_each_samples_own_and_are_computed_once(work, workload, monkeypatch):
    variant = conversions.reference(work, workload)
    (logits,) = results.outputs(work, workload, variant, None)
    session = peer.open_session(workload.path)
    expected = [session.run(None, sample)[0] for sample in workload.read(work, "evaluation")]
    assert peer.sqnr_db(np.stack(expected), logits) > 100

    monkeypatch.setattr(results, "Worker", None)
    (first,) = results.outputs(work, workload, variant, results.BLOCK)
    assert np.array_equal(first, logits[: results.BLOCK])


@LOADS_THE_RUNTIME
def test_our_artifacts_run_through_the_shared_library(work, workload):
    floating, integer = (artifacts.build(work, workload, each) for each in workload.precisions)
    assert floating.int8_share(artifacts.CONVOLUTIONS) == 0
    assert integer.int8_share(artifacts.CONVOLUTIONS) == 1
    assert timing.checked(work, workload, floating.variant, avx2=False)[1] > 100
    assert 25 < timing.checked(work, workload, integer.variant, avx2=False)[1] < 60

    impostor = dataclasses.replace(integer.variant, precision="f32")
    with pytest.raises(EngineError, match="gives other results"):
        timing.checked(work, workload, impostor, avx2=False)


def test_a_compile_that_fails_says_why(work, workload):
    with pytest.raises(EngineError, match="--effort"):
        artifacts.build(work, workload, "int8", "--effort", "none")


@LOADS_THE_RUNTIME
def test_an_engine_is_charged_for_its_own_library_alone(work, workload):
    variants = [
        artifacts.build(work, workload, "f32").variant,
        conversions.reference(work, workload),
    ]
    ours, theirs = timing.alternate(variants, results.first_sample(work, workload), 2, 2, 0.001)
    assert ours.import_bytes < 5e6 < theirs.import_bytes <= theirs.peak_bytes


@LOADS_THE_RUNTIME
def test_an_engines_error_reaches_the_caller(work, workload):
    variant = artifacts.build(work, workload, "f32").variant
    with pytest.raises(EngineError, match=r"Quench f32: .*image"):
        Worker(variant, 1, {"image": np.zeros((1, 1, 28, 27), np.float32)})


@LOADS_THE_RUNTIME
def test_the_sections_without_peers_pass_options_that_the_compiler_obeys(work, workload, tmp_path):
    output = Report(tmp_path / "figures.json")
    for section in (accuracy.int4, accuracy.budgets, accuracy.compile_times):
        section(accuracy.Bench(work, output, None), [workload])
    (packed,) = output.data["int4"]
    assert packed["float_top1"] > 80
    assert packed["file_bytes"] < artifacts.build(work, workload, "int8").summary["file_bytes"]
    assert [each["status"] for each in output.data["budgets"]] == [0, 0]
    assert [each["options"] for each in output.data["compile_times"]] == [
        "default",
        "--effort plain",
    ]


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX2")
def test_the_microbenchmarks_give_a_peak_for_each_precision():
    assert peaks.measure(avx2=True).keys() == {"f32", "int8"}
