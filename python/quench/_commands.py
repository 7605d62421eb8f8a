"""The commands of the command line as functions."""

from pathlib import Path
from typing import Any

from . import _executable, _options
from ._artifact import Artifact, ArtifactSource
from ._comparison import Comparison
from ._errors import OptionError
from ._files import StrPath
from ._samples import Data
from ._scratch import ModelSource, Scratch, as_argument


def compile(model: ModelSource, *, calib: Data | None = None, **options: Any) -> Artifact:
    """Compiles an ONNX model: to int8 with `calib`, and to f32 without.

    Args:
        model: A path, bytes or an `onnx.ModelProto`.
        calib: Samples like those that the model will see. A path to an image, array file or folder;
            an array; a dict with an array for each input; any iterable of those, which is read
            once; or an ONNX Runtime `CalibrationDataReader`. An array may be a stack of samples.
        **options: The flags of `quench compile --help`, with `_` for `-`. For example
            `precision="int16"`, `min_sqnr=30`, `shape={"x": (1, 3, 48, (16, 320))}`,
            `mean=(123.7, 116.3, 103.5)` or `rules=[{"op": "Conv", "precision": "int16"}]`.

    Raises:
        InputError: The model, a sample or an option was refused.
        GoalError: `min_sqnr` or `max_drop` was not met. Its `result` is the nearest artifact.
    """
    if options.get("save_after") is not None:
        raise OptionError("save_after gives no artifact; pass it to quench.export", "save_after")
    with Scratch() as scratch:
        output = scratch.path("artifact")
        source = scratch.model(model)
        flags = _options.to_arguments("compile", {"calib": calib, **options}, scratch)
        outcome = scratch.run(["compile", source, "-o", output, *flags])
        artifact = Artifact(output.read_bytes(), summary=outcome.report, notes=outcome.notes)
    return outcome.deliver(artifact)


def export(
    model: ModelSource, output: StrPath, *, calib: Data | None = None, **options: Any
) -> dict[str, Any]:
    """Writes the optimized model to `output` as ONNX: in QDQ form with `calib`, and else in float.

    It takes the arguments of `compile`, and gives what `quench export --json` prints.
    """
    return _build("export", model, ["-o", as_argument(output)], {"calib": calib, **options})


def split(
    model: ModelSource, output: StrPath | None = None, *, calib: Data | None = None, **options: Any
) -> dict[str, Any]:
    """Compiles a model into a chain of artifacts, and gives what `quench split --json` prints.

    The result's "path" is that of `split.json`, which `Session`, `compare` and `bench` take.

    Args:
        model: As for `compile`.
        output: The folder for the parts.
        calib: As for `compile`.
        **options: Those of `compile`, and where to cut: `parts=N`, `at=[NAME, ...]`,
            `max_memory=BYTES` or `all=True`. `list=True` needs no folder, and gives only "cuts".
    """
    flags = [] if output is None else ["-o", as_argument(output)]
    return _build("split", model, flags, {"calib": calib, **options})


def compare(model: ModelSource, artifact: ArtifactSource, data: Data, **options: Any) -> Comparison:
    """Measures an artifact's accuracy against the float model that it was compiled from.

    Args:
        model: A path, bytes or an `onnx.ModelProto`.
        artifact: What `compile` gave, or its bytes or path.
        data: Samples in any form that `calib` takes, best apart from those for calibration.
        **options: The flags of `quench compare --help`. `labels` is a path, or each sample's class
            in order. `report` is the path of a page with charts and the layers to blame.
    """
    with Scratch() as scratch:
        sources = [scratch.model(model), scratch.artifact(artifact)]
        flags = _options.to_arguments("compare", {"data": data, **options}, scratch)
        outcome = scratch.run(["compare", *sources, *flags])
    report = Path(options.get("report") or "")
    page = report.read_text("utf-8", "replace") if report.is_file() else None
    return outcome.deliver(Comparison(outcome.report, _page=page))


def inspect(artifact: ArtifactSource, **options: Any) -> dict[str, Any]:
    """Gives an artifact's ops, ports, sizes and memory, as `quench inspect --json` prints them."""
    return _report("inspect", artifact, options)


def bench(artifact: ArtifactSource, **options: Any) -> dict[str, Any]:
    """Times an artifact in a process of its own, and gives what `quench bench --json` prints.

    The options are that command's flags, such as `threads=2`, `profile=True` or `data=sample`.
    """
    return _report("bench", artifact, options)


def targets() -> list[dict[str, Any]]:
    """Lists the targets, each with its "name", whether it is "available", and its "devices"."""
    outcome = _executable.run(["targets"])
    return outcome.deliver(list(outcome.report["targets"]))


def target_exists(name: str) -> bool:
    """Whether a target of this name is installed. Its device need not be, as `targets` tells."""
    return any(target["name"] == name for target in targets())


def _build(
    command: str, model: ModelSource, output: list[str], options: dict[str, Any]
) -> dict[str, Any]:
    with Scratch() as scratch:
        source = scratch.model(model)
        flags = _options.to_arguments(command, options, scratch)
        outcome = scratch.run([command, source, *output, *flags])
    return outcome.deliver(outcome.report)


def _report(command: str, artifact: ArtifactSource, options: dict[str, Any]) -> dict[str, Any]:
    with Scratch() as scratch:
        source = scratch.artifact(artifact)
        outcome = scratch.run([command, source, *_options.to_arguments(command, options, scratch)])
    return outcome.deliver(outcome.report)
