"""One trial's work apart from timing: to compile, and to measure. It runs here or on a worker."""

import math
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .. import _executable, _options
from .._errors import Error, InputError
from .._scratch import Scratch
from . import user_function
from .cache import Cache, Record
from .metrics import Figures, Metric
from .settings import Settings, for_calibration
from .sources import Source, check_unchanged, key_of, replace_sources


@dataclass
class Product:
    figures: Figures = field(default_factory=dict)
    sha256: str | None = None
    artifact: bytes | None = None
    """Only from a worker, whose cache may be another."""
    is_new: bool = False
    warnings: list[str] = field(default_factory=list)
    has_own_scales: bool = False
    unmet: str | None = None
    """The compiler's words, if the options set an accuracy budget that it could not meet."""
    error: str | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Job:
    model: Source
    settings: Settings
    data: Source | None
    labels: Source | None
    metrics: list[Metric]
    cache: Cache
    compiler: str
    """The fingerprint of the executable."""
    plugins: list[Source]
    timeout: float | None

    def run(self) -> Product:
        """Whatever goes wrong is in the product."""
        product = Product()
        start = time.monotonic()
        try:
            record, artifact = self._artifact(product)
            product.sha256, product.warnings = record["sha256"], record["warnings"]
            product.unmet, product.has_own_scales = record["unmet"], record["has_own_scales"]
            for metric in self.metrics:
                if metric.kind != "p50_ms":
                    product.figures[metric.name] = self._figure(metric, record, artifact)
        except Exception as error:  # A recipe's own function may raise anything.
            product.error = describe(error)
        product.seconds = time.monotonic() - start
        return product

    def refusal_on_worker(self) -> str | None:
        """A worker must not store under this job's keys what it made from anything else."""
        try:
            if _executable.fingerprint() != self.compiler:
                raise InputError("a worker has another build of Quench; install one wheel on all")
            self._check_files()
        except InputError as error:
            return f"on a worker: {error}"
        return None

    def run_on_worker(self) -> Product:
        if refusal := self.refusal_on_worker():
            return Product(error=refusal)
        product = self.run()
        if product.sha256 and (path := self.cache.blob(product.sha256, ".qm")):
            product.artifact = path.read_bytes()
        return product

    def statistics_key(self) -> str | None:
        """None unless saved statistics can stand in for the samples."""
        settings = self.settings
        # A budget holds some of the samples out, unless it has others.
        holds_out = ("min_sqnr" in settings or "max_drop" in settings) and "holdout" not in settings
        if "calib" not in settings or holds_out or {"scheme", "stats"} & settings.keys():
            return None
        if settings.get("precision") == "f32":
            return None
        return key_of(
            "statistics", self.compiler, self.plugins, self.model, for_calibration(settings)
        )

    def statistics(self) -> Path | None:
        """Gathers them if need be. A model that is quantized already has none."""
        if (key := self.statistics_key()) is None:
            return None
        record = self.cache.record(key)
        if record and (path := self.cache.blob(record["sha256"], ".npz")):
            return path
        with Scratch() as scratch:
            saved = scratch.path("statistics.npz")
            quickest = {"effort": "plain", "save_stats": saved, "save_after": "quantize"}
            try:
                self._compile({**for_calibration(self.settings), **quickest}, scratch)
                self._check_files()
            except (Error, TimeoutError):
                return None
            digest = self.cache.store_blob(saved.read_bytes(), ".npz")
        self.cache.store(key, {"sha256": digest})
        return self.cache.blob(digest, ".npz")

    def is_compiled(self) -> bool:
        return self.cache.record(self._artifact_key()) is not None

    def _check_files(self) -> None:
        files = [self.model, self.settings, self.data, self.labels, self.plugins]
        replace_sources([files, [metric.function for metric in self.metrics]], check_unchanged)

    def _store(self, key: str, record: Record) -> Record:
        """What came of a file that was edited meanwhile must not pass for its old contents."""
        self._check_files()
        return self.cache.store(key, record)

    def _artifact_key(self) -> str:
        return key_of("compiled", self.compiler, self.plugins, self.model, self.settings)

    def _artifact(self, product: Product) -> tuple[Record, Path]:
        record = self.cache.record(self._artifact_key())
        if record and (path := self.cache.blob(record["sha256"], ".qm")):
            return record, path
        with Scratch() as scratch:
            outcome, output = self._compile_with_shared_statistics(scratch)
            digest = self.cache.store_blob(output.read_bytes(), ".qm")
        product.is_new = True
        record = {
            "sha256": digest,
            "file_bytes": outcome.report["file_bytes"],
            "arena_bytes": outcome.report["arena_bytes"],
            "warnings": list(outcome.warnings),
            "has_own_scales": "already_quantized" in outcome.report["options"],
            "unmet": outcome.shortfall,
        }
        return self._store(self._artifact_key(), record), self.cache.folder / f"{digest}.qm"

    def _compile_with_shared_statistics(self, scratch: Scratch) -> tuple[_executable.Outcome, Path]:
        if statistics := self.statistics():
            try:
                return self._compile({**self.settings, "calib": None, "stats": statistics}, scratch)
            except InputError:
                pass  # Only the samples settle open dimensions. Any other refusal comes again.
        return self._compile(self.settings, scratch)

    def _compile(self, settings: Settings, scratch: Scratch) -> tuple[_executable.Outcome, Path]:
        output = scratch.path("artifact")
        flags = _options.to_arguments("compile", settings, scratch)
        outcome = scratch.run(["compile", self.model, "-o", output, *flags], timeout=self.timeout)
        return outcome, output

    def _figure(self, metric: Metric, record: Record, artifact: Path) -> float:
        try:
            if metric.function is not None:
                figure = self._call(metric.function, record, artifact)
            elif metric.needs_data():
                figure = _accuracy(metric, self._compare(metric, record, artifact))
            else:
                figure = record[metric.kind]
            if not math.isfinite(figure):
                raise Error(f"the figure is {figure}")
        except Exception as error:
            raise Error(f"metrics.{metric.name}: {describe(error)}") from error
        return figure

    def _call(
        self, function: Callable[[Path], float] | tuple[Source, str], record: Record, artifact: Path
    ) -> float:
        def on_copy(call: Callable[[Path], float]) -> float:
            with Scratch() as scratch:
                return float(call(Path(shutil.copy(artifact, scratch.path("model.qm")))))

        if callable(function):
            return on_copy(function)
        file, name = function
        key = key_of(
            "function", self.compiler, self.plugins, record["sha256"], file, name, self.data
        )
        found = self.cache.record(key) or self._store(
            key,
            {
                "figure": on_copy(
                    lambda copy: user_function.call(file.path, name, copy, self.timeout)
                )
            },
        )
        return float(found["figure"])

    def _compare(self, metric: Metric, record: Record, artifact: Path) -> Record:
        # One run gives all the figures, with the first k that is above one.
        wanted = [each.k for each in (metric, *self.metrics) if each.k > 1]
        options = {
            "data": self.data,
            "labels": self.labels,
            "top": wanted[0] if wanted else None,
            "const": self.settings.get("const"),
            "outputs_only": True,
            # The portable copy gives the device's integers, on any machine.
            "portable": "target" in self.settings and not self.settings.get("strip_portable"),
        }
        options = {keyword: value for keyword, value in options.items() if value}
        key = key_of(
            "comparison", self.compiler, self.plugins, self.model, record["sha256"], options
        )
        if found := self.cache.record(key):
            return found
        with Scratch() as scratch:
            flags = _options.to_arguments("compare", options, scratch)
            outcome = scratch.run(["compare", self.model, artifact, *flags], timeout=self.timeout)
        return self._store(key, outcome.report)


def describe(error: BaseException) -> str:
    return (
        str(error)
        if isinstance(error, Error | TimeoutError)
        else f"{type(error).__name__}: {error}"
    )


def _accuracy(metric: Metric, comparison: Record) -> float:
    if metric.kind == "sqnr_db":
        outputs = {each["name"]: each["sqnr_db"] for each in comparison["outputs"]}
        if metric.output is not None and metric.output not in outputs:
            raise Error(f"there is no output '{metric.output}'; the model has {', '.join(outputs)}")
        figures = [outputs[metric.output]] if metric.output else list(outputs.values())
        return math.nan if None in figures else float(min(figures))
    if comparison["top1_agreement"] is None:
        raise Error("needs a classifier, whose first output is one vector of scores")
    if metric.kind == "top1_agreement":
        return float(comparison["top1_agreement"])
    if comparison[f"top{metric.k}"] is None:
        raise Error("needs `labels`, or `data` in a folder for each class")
    return float(comparison[f"top{metric.k}"]["artifact"])
