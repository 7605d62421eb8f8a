"""Makes frozen files, with the build that QUENCH_BUILD names. It never replaces one.

    python -m tests.compatibility.freeze NAME...

A name is that of a case in models.py, or another key of MAKERS.
"""

import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from benchmarks.peer import sqnr_db
from tests.compatibility import command_line, frozen, models
from tests.compatibility.schemas import current_schemas
from tests.support.command import Quench
from tests.support.size_sweep import expected

# What `inspect` reads from the file, as against what it works out for this machine or version.
STORED = (
    *("arena_bytes", "cpu", "compiler", "source_sha256", "options", "image"),
    *("inputs", "outputs", "states", "targets", "regions", "stripped"),
)
SAVED = ("model.onnx", "calibration.npy", "scheme.json", "scheme.npz", "statistics.npz")
ALGORITHMS = (
    *("direct", "widened", "words", "paired"),
    *("winograd_2x2", "winograd_4x4", "winograd_streamed", "automatic"),
)


def write_json(path, value):
    """An object, with a line for each member of it and of the objects in it."""

    def render(value, depth):
        if not isinstance(value, dict) or not value or depth > 2:
            return json.dumps(value)
        lines = (f"{json.dumps(key)}: {render(each, depth + 1)}" for key, each in value.items())
        start = "\n" + "  " * depth
        return f"{{{start}{f',{start}'.join(lines)}{start[:-2]}}}"

    path.write_text(render(value, 1) + "\n")


def write_samples(path, inputs, outputs):
    arrays = {
        f"{number}.{side}.{port}": array
        for side, samples in (("input", inputs), ("output", outputs))
        for number, sample in enumerate(samples)
        for port, array in sample.items()
    }
    np.savez_compressed(path, **arrays)


def source_of(quench, case):
    """The arguments of `compile` or `split`."""
    onnx.save(case.model, quench.folder / "model.onnx")
    if case.calibration is None:
        return "model.onnx", *case.flags
    return "model.onnx", *case.flags, "--calib", quench.save("calibration.npz", case.calibration)


def checked_results(quench, artifact, case, ports=()):
    """What to keep for a case, once Quench's results are seen to agree with ONNX Runtime's."""
    oracle = case.oracle(case.model, case.samples)
    actual = frozen.run_samples(quench, artifact, case.samples)
    if case.sqnr_db is None:
        frozen.assert_results(actual, oracle, case.tolerance)
        return oracle
    integers = {port["name"]: port for port in ports if port.get("scale")}
    for name in oracle[0]:
        ours, theirs = (np.array([each[name] for each in side], float) for side in (actual, oracle))
        port = integers.get(name, {"scale": 1, "zero_point": 0})
        found = sqnr_db(theirs, (ours - port["zero_point"]) * port["scale"])
        print(f"  {name}: {found:.1f} dB from ONNX Runtime")
        assert found >= case.sqnr_db
    return actual


def write_tuning(quench, source, hints):
    """Writes tuning.json with these hints, in turn, in place of the ones that timing finds."""
    quench("compile", *source, "-o", "timed.qm", "--autotune")
    tuning = frozen.read_json(quench.folder / "tuning.json")
    for choices in tuning["processors"].values():
        for op, (algorithm, chunks) in zip(choices, itertools.cycle(hints)):
            choices[op] = {"algorithm": algorithm, "chunks": chunks}
    (quench.folder / "tuning.json").write_text(json.dumps(tuning, indent=2) + "\n")


def freeze_artifact(quench, name):
    case = models.CASES[name]()
    source = source_of(quench, case)
    if "--tuning" in case.flags:
        chunks = itertools.cycle(("automatic", "smaller", "larger"))
        write_tuning(quench, source, list(zip(ALGORITHMS, chunks, strict=False)))
    summary = quench.json("compile", *source, "-o", f"{name}.qm")
    results = checked_results(quench, f"{name}.qm", case, summary["outputs"])
    write_samples(quench.folder / f"{name}.npz", case.samples, results)
    record = {
        "tolerance": case.tolerance,
        "kinds": sorted({op["kind"] for op in summary["ops"]}),
        "inspect": {key: summary[key] for key in STORED},
    }
    write_json(quench.folder / f"{name}.json", record)
    return frozen.ARTIFACTS, [f"{name}.{suffix}" for suffix in ("qm", "npz", "json")]


def freeze_split(quench):
    case = models.calibrated(models.project())
    parts = quench.json("split", *source_of(quench, case), "--parts", 3, "-o", ".")["parts"]
    results = checked_results(quench, "split.json", case)
    write_samples(quench.folder / "results.npz", case.samples, results)
    return frozen.FORMAT1 / "split", ["split.json", "results.npz", *(p["file"] for p in parts)]


def freeze_golden(quench):
    graph = models.agreements()
    case = models.Case(graph.model, models.unstacked(graph.samples(2)), tolerance=1e-3)
    quench("compile", *source_of(quench, case), "-o", "model.qm")
    checked_results(quench, "model.qm", case)
    quench("golden", "model.qm", "--data", "samples", "-o", "vectors.qg")
    return frozen.FORMAT1 / "golden", ["vectors.qg"]


def save_decisions(quench, graph, *flags):
    """Writes the files of SAVED, and gives the samples. The flags are for the scheme."""
    folder, stacks = quench.folder, graph.samples(24)
    samples = models.unstacked(stacks)
    onnx.save(graph.model, folder / "model.onnx")
    np.save(folder / "calibration.npy", stacks["x"])
    case = models.Case(graph.model, samples[:4], sqnr_db=30)
    calibrate = ("compile", "model.onnx", "-o", "model.qm", "--calib", "calibration.npy")

    quench(*calibrate, *flags, "--save-scheme", "scheme.json")
    write_samples(folder / "scheme.npz", case.samples, checked_results(quench, "model.qm", case))
    quench(*calibrate, "--save-stats", "statistics.npz")
    checked_results(quench, "model.qm", case)
    return samples


def freeze_recurrent(quench):
    save_decisions(quench, models.recurrent())
    return frozen.RECURRENT, SAVED


def freeze_project(quench):
    """What commands save. The rules, the recipe and the manifest beside it are typed."""
    graph, folder = models.project(), quench.folder
    (folder / "wide.json").write_text('{"node": "body/depthwise", "precision": "int16"}')
    image = ("--mean", "1,2,3", "--std", 4, "--color", "bgr", "--resize", "crop")
    samples = save_decisions(quench, graph, "--rules", "wide.json", *image)
    classes = [each["head/logits"].argmax() for each in expected(graph.model, samples)]
    np.savetxt(folder / "labels.txt", classes, "%d")

    for flags in frozen.TUNED_BUILDS:
        source = ("model.onnx", *flags, "--tuning", "tuning.json")
        write_tuning(quench, source, [("winograd_2x2", "smaller")])

    for typed in ("recipe.json", "score.py"):
        shutil.copy(frozen.PROJECT / typed, folder)
    quench("tune", "recipe.json", "-o", ".")
    return frozen.PROJECT, [*SAVED, "labels.txt", "tuning.json", "pinned.json"]


def freeze_release(quench):
    """The schemas and the command line of the version that is built."""
    for name, schema in current_schemas().items():
        shutil.copy(schema, quench.folder / f"{name}.fbs")
    write_json(quench.folder / "commands.json", command_line.describe(quench))
    version = quench("--version").stdout.split()[-1]
    return frozen.RELEASES / version, ["commands.json", *(f"{n}.fbs" for n in current_schemas())]


MAKERS = {
    **{name: lambda quench, name=name: freeze_artifact(quench, name) for name in models.CASES},
    "split": freeze_split,
    "golden": freeze_golden,
    "project": freeze_project,
    "recurrent": freeze_recurrent,
    "release": freeze_release,
}


def freeze(name, work):
    destination, files = MAKERS[name](Quench(work))
    for file in files:
        if (destination / file).exists():
            raise SystemExit(f"error: {destination / file} is frozen; give a new case a new name")
    destination.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(work / file, destination / file)


def main(names):
    if not names or not set(names) <= set(MAKERS):
        raise SystemExit(f"error: name one or more of {', '.join(MAKERS)}")
    for name in names:
        print(name)
        with tempfile.TemporaryDirectory() as work:
            os.environ.update(frozen.install_npu(Path(work)))
            freeze(name, Path(work))


if __name__ == "__main__":
    main(sys.argv[1:])
