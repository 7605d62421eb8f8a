"""Measures the accuracy of Quench's artifacts beside ONNX Runtime's quantizer and NNCF.

    python -m benchmarks.accuracy --work FOLDER --models FOLDER --imagenet FOLDER --sst2 FOLDER

All three calibrate on the same samples, and are compared with the float model on others.
docs/benchmarks.md has the method. The status is 1 if a goal is missed.
"""

import os
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import artifacts, catalog, conversions, report, results, scores, suite, timing
from benchmarks.artifacts import CONVOLUTIONS, PRODUCTS, Artifact
from benchmarks.engines import Array, Variant
from benchmarks.report import Report
from benchmarks.suite import Workload
from benchmarks.work import Work
from benchmarks.worker import EngineError

PHOTO_CNNS = set(catalog.SIX_CNNS) - catalog.TEXT_MODELS
MIN_INT8_SHARE = 0.85
MIN_MEAN_MARGIN_DB = 6
MAX_DROP_POINTS = {
    **{"resnet18": 0.3, "resnet50": 0.3, "vit-base": 0.5, "distilbert": 0.5},
    **dict.fromkeys(suite.MOBILE_CLASSIFIERS, 0.8),
}
MAX_INT4_DROP_POINTS = 1.0
# A thousand samples resolve only about 0.4 points, so a drop may pass its limit by this many.
STANDARD_ERRORS = 2
MIN_COSINE = 0.995
BUDGETS_DB = (22, 30)
BUDGET_TURN_SECONDS = 0.05
MAX_COMPILE_SECONDS = 120
MAX_PLAIN_SECONDS = 30
QUANTIZERS = ("ONNX Runtime", "NNCF", "Quench")

Figures = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    work: Work
    report: Report
    # How many evaluation samples count. None for all.
    samples: int | None

    def outputs(self, workload: Workload, variant: Variant) -> list[Array]:
        # Integer results do not depend on the number of threads.
        threads = len(os.sched_getaffinity(0)) if variant.engine == "quench" else 1
        return results.outputs(self.work, workload, variant, self.samples, threads)

    def score(self, workload: Workload, variant: Variant) -> Figures:
        expected = self.outputs(workload, conversions.reference(self.work, workload))
        actual = self.outputs(workload, variant)
        figures: Figures = {"samples": len(actual[0])}
        figures["sqnr_db"] = scores.worst_sqnr_db(expected, actual)
        if workload.embedding:
            figures["cosine"] = scores.mean_cosine(expected[0], actual[0])
        if path := workload.labels(self.work):
            labels = np.load(path)[: self.samples]
            before, after = scores.hits(expected[0], labels), scores.hits(actual[0], labels)
            figures["float_top1"], figures["top1"] = before.mean(), after.mean()
            figures["drop"], figures["standard_error"] = scores.paired_drop(before, after)
        return figures

    def build(self, workload: Workload, *flags: str) -> Artifact | None:
        """A compile that fails is a missed goal, and the other models go on."""
        try:
            return artifacts.build(self.work, workload, "int8", *flags)
        except EngineError as error:
            report.note(f"{workload.name}: {error}")
            self.report.goal(f"{' '.join([workload.name, *flags])} compiles", "it fails", False)
            return None

    def compare(self, workloads: list[Workload], kinds: tuple[str, ...]) -> Iterator[Figures]:
        """Each model's scores by quantizer, with the share of these kinds of op in int8."""
        for workload in workloads:
            if artifact := self.build(workload):
                variants = conversions.quantizers(self.work, workload) | {
                    "Quench": artifact.variant
                }
                figures: Figures = {
                    "model": workload.name,
                    "int8_share": artifact.int8_share(kinds),
                    "compile_seconds": artifact.seconds,
                    **{name: self.score(workload, variant) for name, variant in variants.items()},
                }
                self.report.record("models", figures)
                yield figures


def drop_text(score: Figures) -> str:
    return f"{score['drop']:.2f} ± {score['standard_error']:.2f}"


def drop_is_within(score: Figures, limit: float) -> bool:
    return bool(score["drop"] <= limit + STANDARD_ERRORS * score["standard_error"])


def convolutional(bench: Bench, workloads: list[Workload]) -> None:
    title = "SQNR of the worst output, in dB"
    bench.report.table(title, "Model", *QUANTIZERS, "Over ONNX Runtime", "Convolutions in int8")
    counted = []
    for each in bench.compare(workloads, CONVOLUTIONS):
        margin = each["Quench"]["sqnr_db"] - each["ONNX Runtime"]["sqnr_db"]
        cells = (f"{each[name]['sqnr_db']:.1f}" for name in QUANTIZERS)
        report.row(each["model"], *cells, f"{margin:+.1f}", f"{each['int8_share']:.0%}")
        if each["model"] in PHOTO_CNNS:
            counted.append((margin, each["int8_share"]))
    if counted:
        convolutional_goals(bench.report, *zip(*counted, strict=True))


def convolutional_goals(to: Report, margins: tuple[float, ...], shares: tuple[float, ...]) -> None:
    models = f"The CNNs that read photos ({len(margins)})"
    least, mean = min(margins), statistics.fmean(margins)
    to.goal(f"{models} are never below ONNX Runtime", f"at least {least:+.1f} dB", least >= 0)
    goal = f"{models} are {MIN_MEAN_MARGIN_DB} dB above it on average"
    to.goal(goal, f"{mean:+.1f} dB", mean >= MIN_MEAN_MARGIN_DB)
    goal = f"{models} have {MIN_INT8_SHARE:.0%} of convolutions in int8"
    to.goal(goal, f"at least {min(shares):.0%}", min(shares) >= MIN_INT8_SHARE)


def classifiers(bench: Bench, workloads: list[Workload]) -> None:
    title = "Top-1 accuracy (points lost ± their standard error), and the SQNR of the logits"
    bench.report.table(title, "Model", "Samples", "Float", *QUANTIZERS, "Products in int8")
    for each in bench.compare(workloads, PRODUCTS):
        name, ours, nncf = each["model"], each["Quench"], each["NNCF"]
        cells = (
            f"{score['top1']:.1f} ({drop_text(score)}), {score['sqnr_db']:.1f} dB"
            for score in map(each.__getitem__, QUANTIZERS)
        )
        share = f"{each['int8_share']:.0%}"
        report.row(name, str(ours["samples"]), f"{ours['float_top1']:.1f}", *cells, share)
        limit = MAX_DROP_POINTS[name]
        goal = f"{name} loses at most {limit} points"
        bench.report.goal(goal, drop_text(ours), drop_is_within(ours, limit))
        measured = f"{ours['sqnr_db']:.1f} against {nncf['sqnr_db']:.1f} dB"
        goal = f"{name}'s logits are as accurate as NNCF's"
        bench.report.goal(goal, measured, ours["sqnr_db"] >= nncf["sqnr_db"])


def embeddings(bench: Bench, workloads: list[Workload]) -> None:
    bench.report.table(
        "Mean cosine of sentence embeddings", "Model", *QUANTIZERS, "Products in int8"
    )
    for each in bench.compare(workloads, PRODUCTS):
        cells = (f"{each[name]['cosine']:.4f}" for name in QUANTIZERS)
        report.row(each["model"], *cells, f"{each['int8_share']:.0%}")
        cosine = each["Quench"]["cosine"]
        goal = f"{each['model']} keeps a mean cosine of {MIN_COSINE}"
        bench.report.goal(goal, f"{cosine:.4f}", cosine >= MIN_COSINE)


def int4(bench: Bench, workloads: list[Workload]) -> None:
    bench.report.table("With int4 weights", "Model", "Top-1", "Points lost", "SQNR, dB", "File, MB")
    for workload in workloads:
        if artifact := bench.build(workload, "--precision", "int4"):
            score, size = bench.score(workload, artifact.variant), artifact.summary["file_bytes"]
            bench.report.record("int4", {"model": workload.name, "file_bytes": size, **score})
            cells = (f"{score['top1']:.1f}", drop_text(score), f"{score['sqnr_db']:.1f}")
            report.row(workload.name, *cells, f"{size / 1e6:.1f}")
            goal = f"{workload.name} with int4 weights loses at most {MAX_INT4_DROP_POINTS} point"
            bench.report.goal(goal, drop_text(score), drop_is_within(score, MAX_INT4_DROP_POINTS))


def budgets(bench: Bench, workloads: list[Workload]) -> None:
    columns = ("Seconds", "Status", "SQNR, dB", "Convolutions in int8", "Speed-up over our f32")
    bench.report.table("With a budget", "Model", "`--min-sqnr`", *columns)
    for workload in workloads:
        for decibels in BUDGETS_DB:
            if artifact := bench.build(workload, "--min-sqnr", str(decibels)):
                budget(bench, workload, decibels, artifact)


def budget(bench: Bench, workload: Workload, decibels: int, artifact: Artifact) -> None:
    sqnr = bench.score(workload, artifact.variant)["sqnr_db"]
    variants = [artifacts.build(bench.work, workload, "f32").variant, artifact.variant]
    sample = results.first_sample(bench.work, workload)
    floating, mixed = timing.alternate(variants, sample, 1, seconds=BUDGET_TURN_SECONDS)
    share, speedup = artifact.int8_share(CONVOLUTIONS), floating.ms / mixed.ms
    figures = {"model": workload.name, "min_sqnr": decibels, "seconds": artifact.seconds}
    figures |= {"status": artifact.status, "sqnr_db": sqnr, "int8_share": share, "speedup": speedup}
    bench.report.record("budgets", figures)
    cells = (f"{artifact.seconds:.0f}", str(artifact.status), f"{sqnr:.1f}", f"{share:.0%}")
    report.row(workload.name, str(decibels), *cells, f"{speedup:.2f}")

    name = f"{workload.name} with `--min-sqnr {decibels}`"
    met = artifact.status == 0 and sqnr >= decibels and artifact.seconds < MAX_COMPILE_SECONDS
    measured = f"{sqnr:.1f} dB and status {artifact.status} in {artifact.seconds:.0f} s"
    bench.report.goal(f"{name} meets it in {MAX_COMPILE_SECONDS} s", measured, met)
    if decibels == min(BUDGETS_DB):
        bench.report.goal(f"{name} keeps most convolutions in int8", f"{share:.0%}", share > 0.5)
        bench.report.goal(f"{name} is faster than our f32", f"{speedup:.2f} times", speedup > 1)


def compile_times(bench: Bench, workloads: list[Workload]) -> None:
    bench.report.table("Compile time with 100 photos", "Model", "Options", "Seconds")
    limits = {(): MAX_COMPILE_SECONDS, ("--effort", "plain"): MAX_PLAIN_SECONDS}
    for workload in workloads:
        for flags, limit in limits.items():
            if artifact := bench.build(workload, *flags):
                options, seconds = " ".join(flags) or "default", artifact.seconds
                figures = {"model": workload.name, "options": options, "seconds": seconds}
                bench.report.record("compile_times", figures)
                report.row(workload.name, options, f"{seconds:.1f}")
                goal = f"{workload.name} compiles in {limit} s ({options})"
                bench.report.goal(goal, f"{seconds:.1f} s", seconds < limit)


# Each section, and the models that it is for.
SECTIONS: dict[str, tuple[Callable[[Bench, list[Workload]], None], Callable[[Workload], bool]]] = {
    "cnns": (convolutional, lambda each: not each.classifier and not each.embedding),
    "classifiers": (classifiers, lambda each: each.classifier),
    "embeddings": (embeddings, lambda each: each.embedding),
    "int4": (int4, lambda each: each.name == "resnet18"),
    "budgets": (budgets, lambda each: each.name == "yolox-nano"),
    "compile-time": (compile_times, lambda each: each.name == "resnet50"),
}


def main() -> int:
    parser = report.suite_parser(__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--samples", type=int, help="evaluate on only this many of each model's")
    parser.add_argument("--json", type=Path, help="default: accuracy.json in the work folder")
    arguments = parser.parse_args()
    if arguments.samples is not None and arguments.samples < 2:
        parser.error("a standard error needs --samples of at least 2")
    workloads = report.chosen_workloads(parser, arguments, suite.QUANTIZED, suite.QUANTIZED)
    if not arguments.only:
        # Random weights have no accuracy to lose.
        mobile = suite.MOBILE_CLASSIFIERS
        workloads = [each for each in workloads if each.classifier or each.name not in mobile]

    output = Report(arguments.json or arguments.work / "accuracy.json")
    bench = Bench(Work(arguments.work), output, arguments.samples)
    for name in arguments.sections:
        section, applies = SECTIONS[name]
        if chosen := list(filter(applies, workloads)):
            section(bench, chosen)
    if not output.data["goals"] and "models" not in output.data:
        parser.error("none of those sections is for these models")
    return output.finish()


if __name__ == "__main__":
    sys.exit(main())
