"""A search from its recipe to its files."""

import contextlib
import json
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna

from .._artifact import Artifact
from .._errors import Error, GoalError, InputError
from .._fields import Field, read_json
from .._files import StrPath, write_atomically
from . import page
from .recipe import FORMAT, Recipe, own_compiler, read_recipe
from .results import Trial, Tuning, nearest_misses, pareto_front
from .rule_check import check_rules
from .search import Search
from .sources import Source, replace_sources
from .workers import open_workers

_LOG = logging.getLogger("quench")
TRIALS, PAGE, ARTIFACT, PINNED = "trials.jsonl", "pareto.html", "best.qm", "pinned.json"
_TRIAL_VERSION = 1


def tune(recipe: Mapping[str, Any] | StrPath, output: StrPath) -> Tuning:
    """Searches compile options for the artifact that suits a recipe's goals and priorities best.

    Calling it again resumes an interrupted search. Each trial is logged at the level INFO.

    Args:
        recipe: A JSON file, or the same as a dict. In a dict the model and data may take any form
            that `compile` accepts, and a metric's `function` may be a callable, which is given the
            path of an artifact. docs/tuning.md has the keys.
        output: The folder for trials.jsonl, pareto.html, best.qm and pinned.json.

    Raises:
        InputError: The recipe has a mistake, which the message names by its key.
        GoalError: No trial meets the goals. Its `result` has the trials and the nearest misses.
    """
    folder = Path(output)
    path = None if isinstance(recipe, Mapping) else Path(recipe)
    with _quiet_optuna(), contextlib.ExitStack() as stack:
        try:
            root = Field(recipe) if path is None else read_json(path)
            plan = read_recipe(root, path.absolute().parent if path else Path.cwd(), folder)
            check_rules(plan)
            _prepare_folder(folder, path, plan)
            search = Search(plan, stack.enter_context(open_workers(plan.cluster, plan.jobs)))
        except InputError as error:
            raise InputError(f"{path}: {error}" if path else str(error)) from None
        for name in (PAGE, ARTIFACT, PINNED):
            (folder / name).unlink(missing_ok=True)
        trials = _record(search, plan, folder)
        result = _conclude(plan, search, trials, folder)
    if result.best is None:
        raise GoalError(_explain(result), result)
    return result


@contextlib.contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _prepare_folder(folder: Path, recipe_file: Path | None, recipe: Recipe) -> None:
    inputs = [recipe_file.resolve()] if recipe_file else []
    searched = [parameter.values for parameter in recipe.space.parameters]
    sources = [recipe.model, recipe.data, recipe.labels, recipe.space.fixed, searched]
    replace_sources(sources, lambda source: inputs.append(source.path.resolve()))
    for name in (TRIALS, PAGE, ARTIFACT, PINNED):
        for each in inputs:
            if (folder / name).resolve().is_relative_to(each):
                raise InputError(f"the results would go over or into {each}; choose another folder")
    cache = recipe.cache.folder.resolve()
    for each in filter(cache.is_relative_to, inputs):
        if not any(part.startswith(".") for part in cache.relative_to(each).parts):
            raise InputError(
                f"cache_dir: would be among the samples in {each}; choose another folder"
            )
    for place in (folder, recipe.cache.folder):
        try:
            place.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{place}: {error.strerror}") from None
        if not os.access(place, os.W_OK):
            raise InputError(f"{place}: cannot be written")


def _line(trial: Trial) -> str:
    return json.dumps({"quench_trial": _TRIAL_VERSION, **asdict(trial)}) + "\n"


def _record(search: Search, recipe: Recipe, folder: Path) -> list[Trial]:
    trials = []
    journal = bytearray()
    write_atomically(folder / TRIALS, b"")
    for trial in search.trials():
        trials.append(trial)
        # Appending to the file could leave half a line in it.
        journal += _line(trial).encode()
        write_atomically(folder / TRIALS, bytes(journal))
        figures = (
            f"{metric.name} {metric.show(trial.metrics[metric.name])}" for metric in recipe.metrics
        )
        outcome = f"failed: {trial.error}" if trial.error else ", ".join(figures)
        _LOG.info("trial %d (%s): %s", trial.number, trial.label, outcome)
    return trials


def _conclude(recipe: Recipe, search: Search, trials: list[Trial], folder: Path) -> Tuning:
    front = pareto_front(trials, recipe.metrics)
    for trial in front:
        trial.pareto = True
    best = front[0] if front and front[0].meets_goals else None
    artifact = None
    if best is not None:
        path = recipe.cache.blob(best.sha256 or "", ".qm")
        if path is None:
            raise Error(
                f"{recipe.cache.folder}: the winner has left the cache; run the search again"
            )
        artifact = Artifact(path.read_bytes())
        artifact.save(folder / ARTIFACT)
        pinned = _pin(recipe, search.settings_of(best), best, folder)
        write_atomically(folder / PINNED, (json.dumps(pinned, indent=2) + "\n").encode())
    # The float model has no SQNR against itself.
    own = {metric.name for metric in recipe.metrics if metric.kind == "sqnr_db"}
    baseline = {name: figure for name, figure in search.baseline.items() if name not in own}
    text = page.render(recipe.model.path.name, trials, best, recipe.metrics, baseline)
    write_atomically(folder / PAGE, text.encode(errors="backslashreplace"))
    write_atomically(folder / TRIALS, "".join(map(_line, trials)).encode())
    nearest = [] if best else nearest_misses(trials, recipe.metrics)
    return Tuning(
        trials=trials,
        baseline=baseline,
        front=front,
        best=best,
        nearest=nearest,
        artifact=artifact,
        output=folder,
        _page=text,
    )


def _pin(recipe: Recipe, settings: Mapping[str, Any], best: Trial, folder: Path) -> dict[str, Any]:
    """Its paths are relative, so that it moves together with the files that it names."""

    def relative(source: Source) -> str:
        path = source.path.parent.resolve() / source.path.name
        return os.path.relpath(path, folder.resolve())

    return {
        "quench_recipe": FORMAT,
        "model": relative(recipe.model),
        "options": replace_sources(settings, relative),
        "search": {},
        "metrics": {"file_bytes": {}},
        "sha256": best.sha256,
        "compiler": own_compiler(),
    }


def _explain(result: Tuning) -> str:
    if not result.nearest:
        return f"every trial failed; the first with: {result.trials[0].error}"
    misses = (
        f"\n  trial {trial.number} ({trial.label}): {'; '.join(trial.misses)}"
        for trial in result.nearest
    )
    return f"no trial meets the goals; the nearest are:{''.join(misses)}"
