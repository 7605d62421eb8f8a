"""Fills the work folder with all that does not depend on Quench's build.

    python -m benchmarks.prepare --work FOLDER --models FOLDER --imagenet FOLDER --sst2 FOLDER

That is the samples, the peers' converted and quantized models, and their outputs. The benchmarks
make whatever they find missing, so this only moves the wait.
"""

from benchmarks import conversions, report, results, suite, timing
from benchmarks.work import Work


def main() -> None:
    parser = report.suite_parser(__doc__)
    arguments = parser.parse_args()
    work = Work(arguments.work)
    for workload in report.chosen_workloads(parser, arguments, suite.NAMES, suite.NAMES):
        workload.labels(work)
        peers = [variant.title for variant, _ in timing.checked_peers(work, workload, avx2=False)]
        if workload.name in suite.QUANTIZED:
            quantized = conversions.quantizers(work, workload).values()
            for variant in (conversions.reference(work, workload), *quantized):
                results.outputs(work, workload, variant, None)
        print(f"{workload.name}: {', '.join(peers)}", flush=True)


if __name__ == "__main__":
    main()
