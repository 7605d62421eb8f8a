"""The loop that asks Optuna for points, has them run, and tells it the figures.

It keeps no state of its own. The samplers are seeded and every figure is cached, so a search that
is started again retraces its steps at no cost, and goes on from where it stopped.
"""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna

from .. import _executable
from .._errors import InputError
from .job import Job, Product, describe
from .metrics import Figures
from .recipe import Recipe
from .results import Trial, directions_of
from .settings import Settings
from .sources import Source, key_of, replace_sources
from .space import Point, space_for_own_scales
from .workers import Workers

# A sampler that keeps proposing points that have been tried gives way to the grid.
_MOST_REPEATS = 20
# No search gets through a space of more points than this, so they need no counting.
_MOST_POINTS = 100_000


class _Grid(optuna.samplers.BruteForceSampler):
    """Optuna's grid for conditional spaces. The loop itself knows when that is exhausted."""

    def after_trial(self, *_: Any, **__: Any) -> None:
        pass


class Search:
    def __init__(self, recipe: Recipe, workers: Workers) -> None:
        self._recipe = recipe
        self._workers = workers
        self._deadline = time.monotonic() + recipe.limits.seconds
        self._plugins: dict[str, list[Source]] = {}
        self._tried: dict[str, Trial | None] = {}
        self._points: list[Point] = []
        samplers: dict[str, Callable[..., optuna.samplers.BaseSampler]] = {
            "grid": _Grid,
            "random": optuna.samplers.RandomSampler,
            "tpe": optuna.samplers.TPESampler,
        }
        self._study = optuna.create_study(
            directions=directions_of(recipe.metrics),
            sampler=samplers[recipe.sampler](seed=recipe.seed),
        )
        float_model = self._measure_float_model()
        self.baseline: Figures = float_model.figures
        if float_model.has_own_scales and recipe.space.is_default:
            self._recipe = replace(recipe, space=space_for_own_scales(recipe.space.fixed))

    def trials(self) -> Iterator[Trial]:
        space = self._recipe.space
        size = sum(1 for _ in itertools.islice(space.points(), _MOST_POINTS))
        is_counted = space.is_listed() and size < _MOST_POINTS
        limit = min(self._recipe.limits.trials, size if is_counted else float("inf"))
        while len(self._tried) < limit and (not self._tried or time.monotonic() < self._deadline):
            first = len(self._tried)
            count = int(min(self._workers.slots(), limit - first))
            batch = [pair for _ in range(count) if (pair := self._ask())]
            if not batch:
                return
            products = self._run([self._recipe.settings(point) for _, point in batch])
            for index, ((asked, point), product) in enumerate(zip(batch, products, strict=True)):
                trial = self._tried[key_of(point)] = self._judge(first + index, point, product)
                self._tell(asked, trial)
                yield trial

    def settings_of(self, trial: Trial) -> Settings:
        return self._recipe.settings(self._points[trial.number])

    def _ask(self) -> tuple[optuna.Trial, Point] | None:
        """A point that has not been tried."""
        space = self._recipe.space
        for repeats in itertools.count():
            asked = self._study.ask()
            point = space.pick(lambda parameter: parameter.suggest(asked))  # noqa: B023
            if key_of(point) not in self._tried:
                self._tried[key_of(point)] = None
                self._points.append(point)
                return asked, point
            self._tell(asked, self._tried[key_of(point)])
            if repeats == _MOST_REPEATS:
                sampler = _Grid if space.is_listed() else optuna.samplers.RandomSampler
                self._study.sampler = sampler(seed=self._recipe.seed)
            if repeats == 10 * _MOST_REPEATS:
                break
        return None

    def _tell(self, asked: optuna.Trial, trial: Trial | None) -> None:
        if trial is None or trial.error is not None:
            self._study.tell(asked, state=optuna.trial.TrialState.FAIL)
            return
        asked.set_constraint("goals", trial.shortfall)
        self._study.tell(asked, [trial.metrics[metric.name] for metric in self._recipe.metrics])

    def _judge(self, number: int, point: Point, product: Product) -> Trial:
        misses = [
            miss
            for metric in (self._recipe.metrics if product.error is None else ())
            for miss in metric.misses(product.figures[metric.name], self.baseline)
        ]
        if product.unmet and product.error is None:
            misses.append((product.unmet, 1))
        if product.error is None and (pinned := self._recipe.sha256) not in (None, product.sha256):
            words = (
                f"the artifact has the SHA-256 {product.sha256}, but the recipe pins {pinned}; "
                "the model, the data, a plugin or the version of Quench has changed. "
                "Remove `sha256` to take it as it is"
            )
            misses.append((words, 1))
        return Trial(
            number=number,
            parameters=replace_sources(point, os.fspath),
            metrics=product.figures,
            error=product.error,
            misses=[words for words, _ in misses],
            shortfall=sum(share for _, share in misses),
            compiled=product.is_new,
            sha256=product.sha256,
            seconds=round(product.seconds, 3),
            warnings=product.warnings,
        )

    def _measure_float_model(self) -> Product:
        """This is also where a mistake shows that only the model, data or device can reveal."""
        recipe = self._recipe
        (product,) = self._run([recipe.float_settings()])
        if product.error is None:
            return product
        error = InputError(product.error)
        raise error if product.sha256 else recipe.blame(error, otherwise="model")

    def _run(self, all_settings: list[Settings]) -> list[Product]:
        recipe = self._recipe
        job = Job(
            recipe.model,
            {},
            recipe.data,
            recipe.labels,
            recipe.metrics,
            recipe.cache,
            _executable.fingerprint(),
            [],
            recipe.limits.trial_seconds,
        )
        jobs = [
            replace(job, settings=each, plugins=self._plugins_for(each)) for each in all_settings
        ]
        products = self._workers.run(jobs)
        # Every job has ended, and these are timed one after another.
        for job, product in zip(jobs, products, strict=True):
            if product.artifact is not None:
                recipe.cache.store_blob(product.artifact, ".qm")
                product.artifact = None
            if product.error is None:
                self._add_latency(job, product)
        return products

    def _add_latency(self, job: Job, product: Product) -> None:
        recipe, start = self._recipe, time.monotonic()
        key = key_of("p50_ms", job.compiler, job.plugins, product.sha256, recipe.timing.identity())
        for metric in recipe.metrics:
            if metric.kind != "p50_ms":
                continue
            artifact = recipe.cache.folder / f"{product.sha256}.qm"
            try:
                record = recipe.cache.record(key) or recipe.cache.store(
                    key, {"ms": recipe.timing.measure(artifact, recipe.limits.trial_seconds)}
                )
                product.figures[metric.name] = record["ms"]
            except Exception as error:
                product.error = f"timing: {describe(error)}"
        product.seconds += time.monotonic() - start

    def _plugins_for(self, settings: Settings) -> list[Source]:
        """The manifests and libraries of the targets, which shape an artifact as options do."""
        given = settings.get("target", [])
        names = ",".join([given] if isinstance(given, str) else given).split(",")
        if given and not self._plugins:
            for target in _executable.run(["targets"]).report["targets"]:
                if target["dir"] is None:
                    continue
                folder = Path(target["dir"]).absolute()
                files = [folder / f"quench_{target['name']}.{kind}" for kind in ("json", "so")]
                self._plugins[target["name"]] = [Source.of(f) for f in files if f.is_file()]
        return [source for name in names for source in self._plugins.get(name.strip(), [])]
