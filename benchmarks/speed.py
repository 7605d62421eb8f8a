"""Times Quench beside ONNX Runtime, OpenVINO and ncnn, and measures loading and memory.

    python -m benchmarks.speed --work FOLDER --models FOLDER --imagenet FOLDER --sst2 FOLDER

Run it on an idle machine, and compare only ratios from one run. docs/benchmarks.md has the method.
The status is 1 if a goal is missed.
"""

import argparse
import dataclasses
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import (
    artifacts,
    conversions,
    footprint,
    peaks,
    race,
    report,
    results,
    suite,
    timing,
)
from benchmarks.engines import ENGINES, Variant
from benchmarks.race import PRECISIONS, Entry, Race
from benchmarks.report import Report
from benchmarks.suite import Workload
from benchmarks.work import Work
from benchmarks.worker import EngineError

MIN_SPEEDUPS = {"f32": 1.3, "int8": 1.6}


@dataclass
class Bench:
    work: Work
    report: Report
    arguments: argparse.Namespace
    # GMAC/s of one core, by precision.
    peaks: dict[str, float]
    built: footprint.Artifacts = field(default_factory=dict)
    # Each model's variants, with their SQNR.
    entrants: dict[str, list[tuple[Variant, float]]] = field(default_factory=dict)

    def enter(self, workload: Workload) -> None:
        """One of our artifacts that fails, or is wrong, is a missed goal."""
        avx2 = self.arguments.avx2
        entrants = self.entrants[workload.name] = [*timing.checked_peers(self.work, workload, avx2)]
        for precision in workload.precisions:
            try:
                artifact = artifacts.build(self.work, workload, precision)
                entrants.append(timing.checked(self.work, workload, artifact.variant, avx2))
                self.built[workload.name, precision] = artifact
            except EngineError as error:
                report.note(f"{workload.name}: {error}")
                self.report.goal(f"{workload.name} runs in {precision}", "it fails", False)

    def run(self, workload: Workload, threads: int) -> Race:
        if workload.name not in self.entrants:
            self.enter(workload)
        entrants = self.entrants[workload.name]
        timings = timing.alternate(
            [variant for variant, _ in entrants],
            results.first_sample(self.work, workload),
            threads,
            self.arguments.rounds,
            self.arguments.seconds,
        )
        entries = [
            Entry(variant.engine, variant.precision, sqnr, **dataclasses.asdict(measured))
            for (variant, sqnr), measured in zip(entrants, timings, strict=True)
        ]
        artifact = self.built.get((workload.name, workload.precisions[0]))
        macs = sum(op["macs"] for op in artifact.summary["ops"]) if artifact else 0
        return Race(workload.name, threads, workload.name in suite.HELD_OUT, macs, entries)

    def table(self, title: str, workloads: list[Workload], threads: int) -> list[Race]:
        self.report.table(f"{title}, in milliseconds", "Model", *headings())
        races = []
        for workload in workloads:
            races.append(self.run(workload, threads))
            self.report.record("races", races[-1].to_json())
            report.row(workload.name, *cells(races[-1], self.peaks))
        means = []
        for precision in PRECISIONS:
            mean = race.mean_speedup(races, precision)
            means += [*("" for _ in engines_of(precision)), ratio_text(mean), ""]
        report.row("Geometric mean", *means)
        return races


def engines_of(precision: str) -> tuple[str, ...]:
    return (*conversions.PEERS[precision], "quench")


def headings() -> list[str]:
    texts = []
    for precision in PRECISIONS:
        texts += [f"{ENGINES[engine].title} {precision}" for engine in engines_of(precision)]
        texts += ["Speed-up", "Of peak"]
    return texts


def time_text(entry: Entry | None) -> str:
    if entry is None:
        return ""
    ms = f"{entry.ms:#.3g}".rstrip(".") if entry.ms < 100 else f"{entry.ms:.0f}"
    return f"{ms} ({entry.sqnr_db:.0f} dB)" if entry.precision == "int8" else ms


def ratio_text(ratio: float | None) -> str:
    return f"**{ratio:.2f}**" if ratio else ""


def cells(result: Race, gmacs: dict[str, float]) -> list[str]:
    texts = []
    for precision in PRECISIONS:
        texts += [time_text(result.entry(engine, precision)) for engine in engines_of(precision)]
        share = result.share_of_peak(precision, gmacs[precision]) if precision in gmacs else None
        texts += [ratio_text(result.speedup(precision)), f"{share:.0%}" if share else ""]
    return texts


def speed_goals(to: Report, title: str, races: list[Race]) -> None:
    for precision, least in MIN_SPEEDUPS.items():
        if mean := race.mean_speedup(races, precision):
            goal = f"{title}: {precision} is {least} times as fast as the fastest peer"
            to.goal(goal, f"{mean:.2f}", mean >= least)
    losses = race.losses(races)
    to.goal(
        f"{title}: none is slower than its fastest peer", ", ".join(losses) or "none", not losses
    )


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), "")


def parse_arguments() -> tuple[argparse.Namespace, list[Workload]]:
    parser = report.suite_parser(__doc__)
    count, seconds = report.positive(int), report.positive(float)
    parser.add_argument("--threads", type=count, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=count, default=timing.ROUNDS)
    parser.add_argument("--seconds", type=seconds, default=timing.SECONDS, help="for each turn")
    parser.add_argument("--held-out", action="store_true", help=f"add {', '.join(suite.HELD_OUT)}")
    parser.add_argument("--avx2", action="store_true", help="only engines that can keep to AVX2")
    parser.add_argument("--json", type=Path, help="default: speed.json in the work folder")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the speed-ups in")
    arguments = parser.parse_args()
    if max(arguments.threads) > len(os.sched_getaffinity(0)):
        parser.error(f"there are fewer than {max(arguments.threads)} CPUs: give --threads")
    default = suite.NAMES if arguments.held_out else suite.MAIN
    return arguments, report.chosen_workloads(parser, arguments, suite.NAMES, default)


def main() -> int:
    arguments, workloads = parse_arguments()
    gmacs = peaks.measure(arguments.avx2)
    path = arguments.json or arguments.work / "speed.json"
    output = Report(path, cpu=cpu_name(), avx2=arguments.avx2, peak_gmacs=gmacs)
    bench = Bench(Work(arguments.work), output, arguments, gmacs)
    print(
        cpu_name(),
        *(f"{name} peak {peak:.0f} GMAC/s a core" for name, peak in gmacs.items()),
        sep="; ",
    )

    tables = []
    for threads in arguments.threads:
        for kind, names in (("Models", suite.MAIN), ("Held-out models", suite.HELD_OUT)):
            if chosen := [each for each in workloads if each.name in names]:
                title = f"{kind} ({len(chosen)}) on {report.threads_text(threads)}"
                tables.append(bench.table(title, chosen, threads))
                speed_goals(output, title, tables[-1])
                if names is suite.MAIN:
                    footprint.cost_goals(output, tables[-1])
    if bench.built:
        footprint.print_table(output, tables[0], bench.built)
        footprint.arena_goals(output, bench.built)
    for workload in workloads:
        if workload.name == "resnet18" and (resnet := bench.built.get((workload.name, "int8"))):
            footprint.simulator_goal(
                output, resnet, *results.first_sample(bench.work, workload).values()
            )
    status = output.finish()
    if arguments.chart:
        from benchmarks import chart

        chart.draw(output.data, arguments.chart)
    return status


if __name__ == "__main__":
    sys.exit(main())
