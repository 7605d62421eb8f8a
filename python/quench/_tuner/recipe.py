"""A recipe, read and checked."""

import itertools
import logging
import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .. import _executable, _options
from .._errors import InputError
from .._fields import Field
from .._scratch import Scratch
from . import cache
from .latency import Timing, read_timing
from .metrics import Metric, read_metrics
from .settings import CHANGING_FLOAT_RESULTS, Reader, Settings, for_float_model, merged
from .sources import Source, key_of
from .space import Parameter, Point, Space, default_space, read_space

_LOG = logging.getLogger("quench")
FORMAT = 1
_KEYS = (
    *("quench_recipe", "model", "calib", "data", "labels", "target", "options", "search"),
    *("sampler", "seed", "metrics", "limits", "jobs", "cluster", "timing", "cache_dir"),
    *("sha256", "compiler"),
)
_TOP_LEVEL_OPTIONS = ("calib", "target")
_DEFAULT_TRIALS = 30
# Each value is tried in this many combinations before it counts as a mistake.
_ATTEMPTS = 24
POINTS_TO_CHECK = 2000


@dataclass(frozen=True)
class Limits:
    trials: float
    seconds: float
    trial_seconds: float | None


@dataclass(frozen=True)
class Recipe:
    model: Source
    data: Source | None
    labels: Source | None
    space: Space
    metrics: list[Metric]
    sampler: str
    seed: int
    limits: Limits
    jobs: int
    cluster: str | None
    timing: Timing
    cache: cache.Cache
    sha256: str | None

    def settings(self, point: Point) -> Settings:
        settings = merged(self.space.fixed, point)
        # The recipe's labels serve a budget too, if that is checked on the same samples.
        checked_on = settings.get("holdout", settings.get("calib"))
        if "max_drop" in settings and self.labels and checked_on == self.data:
            return {"labels": self.labels, **settings}
        return settings

    def float_settings(self) -> Settings:
        """Those of the first point that is no refused combination for the float model."""
        try:
            points = itertools.islice(self.space.points(), POINTS_TO_CHECK)
            first = for_float_model(self.settings(next(points)))
            if _refusal(self, first) is None:
                return first
            others = (for_float_model(self.settings(point)) for point in points)
            distinct = {key_of(each): each for each in others}.values()
        except InputError as error:
            raise self.blame(InputError(f"--scheme: {error}")) from None
        return next((each for each in distinct if _refusal(self, each) is None), first)

    def blame(self, error: Exception, otherwise: str = "options") -> InputError:
        """Puts the key of the first option that a message of the compiler names before it."""
        # Of several entries of one option, the one that the message quotes comes last and stays.
        names = sorted(
            (parameter.name for parameter in self.space.parameters),
            key=lambda name: f"'{name.rpartition('.')[2]}'" in str(error),
        )
        searched = {name.partition(".")[0]: name for name in names}
        # A message about a plugin names the target, and no flag.
        flags = re.findall(r"--([a-z-]+)", str(error)) or re.findall(r"(target) '", str(error))
        for flag in flags:
            keyword = flag.replace("-", "_")
            if keyword in searched:
                return InputError(f"search.{searched[keyword]}: {error}")
            if keyword in self.space.fixed:
                key = keyword if keyword in _TOP_LEVEL_OPTIONS else f"options.{keyword}"
                return InputError(f"{key}: {error}")
        return InputError(f"{otherwise}: {error}")


def read_recipe(root: Field, base: Path, output: Path) -> Recipe:
    """Relative paths start at `base`."""
    # One that states no version has the first, whatever this Quench's own is.
    root.members().get("quench_recipe", Field(1)).check_version("a recipe", FORMAT)
    members = root.members(_KEYS)
    reader = Reader(base, output / "inputs")
    if "model" not in members:
        raise root.child("model").refusal("is missing; it names the ONNX file")
    model = reader.model(members["model"])
    fixed = _read_fixed(members, reader)
    space = (
        read_space(members["search"], fixed, reader)
        if "search" in members
        else default_space(fixed)
    )
    data, labels = (
        reader.value(_options.find("compare", key), members[key]) if key in members else None
        for key in ("data", "labels")
    )
    data = data or fixed.get("calib")
    metrics = read_metrics(members.get("metrics") or _default_metrics(data), reader)
    _check_metrics(members, metrics, data, space)
    _check_reference(metrics, space)
    sampler = members.get("sampler", Field("tpe")).choice(("grid", "random", "tpe"))
    for parameter in space.parameters if sampler == "grid" else ():
        if not parameter.is_listed:
            raise InputError(f"search.{parameter.name}: a grid needs a step, and not too fine")
    if "jobs" in members and "cluster" in members:
        raise members["jobs"].refusal("has no effect with a cluster, whose workers settle that")
    folder = reader.path(members["cache_dir"]) if "cache_dir" in members else cache.default_folder()
    recipe = Recipe(
        model=model,
        data=data,
        labels=labels,
        space=space,
        metrics=metrics,
        sampler=sampler,
        seed=members.get("seed", Field(0)).integer(0, 2**32 - 1),
        limits=_read_limits(members.get("limits", Field({})), sampler),
        jobs=members.get("jobs", Field(1)).integer(1, 1024),
        cluster=members["cluster"].text() if "cluster" in members else None,
        timing=read_timing(members.get("timing", Field({})), base),
        cache=cache.Cache(folder or (output / "cache").absolute()),
        sha256=_read_pin(members),
    )
    return _checked(recipe)


def own_compiler() -> str:
    """As artifacts record it."""
    return f"quench {_executable.version()}"


def _read_pin(members: Mapping[str, Field]) -> str | None:
    """The hash that the artifact must have. No other release can give the same bytes."""
    field, compiler = members.get("sha256"), members.get("compiler")
    if field is None:
        if compiler is not None:
            raise compiler.refusal("has no effect without sha256")
        return None
    if not re.fullmatch(r"[0-9a-fA-F]{64}", field.text()):
        raise field.expected("64 hexadecimal digits")
    if compiler is not None and compiler.text() != own_compiler():
        _LOG.warning(
            "sha256 is not checked, since it is from %s and this is %s",
            compiler.text(),
            own_compiler(),
        )
        return None
    return field.text().lower()


def _read_fixed(members: Mapping[str, Field], reader: Reader) -> Settings:
    fields = members.get("options", Field({})).members()
    for key in filter(members.__contains__, _TOP_LEVEL_OPTIONS):
        if key in fields:
            raise fields[key].refusal(f"is given as `{key}` too")
        fields[key] = members[key]
    return {key: reader.value(reader.option(key, field), field) for key, field in fields.items()}


def _default_metrics(data: Source | None) -> Field:
    names = ["sqnr_db"] if data else []
    return Field({name: {} for name in (*names, "p50_ms", "file_bytes")}, "metrics")


def _check_metrics(
    members: Mapping[str, Field], metrics: list[Metric], data: Source | None, space: Space
) -> None:
    for metric in metrics:
        if metric.needs_data() and data is None:
            raise InputError(f"metrics.{metric.name}: needs samples; give them as `data`")
    kinds = {metric.kind for metric in metrics}
    keywords = {*space.fixed, *(parameter.name for parameter in space.parameters)}
    labels_budget = "max_drop" in keywords and "labels" not in keywords and "data" not in members
    for key, has_effect, example in (
        ("labels", "top" in kinds or (labels_budget and "holdout" not in keywords), "top1"),
        ("timing", "p50_ms" in kinds, "p50_ms"),
        ("data", "function" in kinds or any(each.needs_data() for each in metrics), "sqnr_db"),
    ):
        if key in members and not has_effect:
            raise members[key].refusal(f"has no effect without a metric such as {example}")


def _check_reference(metrics: list[Metric], space: Space) -> None:
    """A change in accuracy needs one float model to be a change from."""
    changes = [
        f"metrics.{metric.name}.{goal.key}"
        for metric in metrics
        for goal in metric.goals
        if metric.kind in ("top", "function") and goal.key in ("max_loss", "min_gain")
    ]
    for parameter in space.parameters if changes else ():
        varies = len(parameter.values) > 1 or parameter.when
        if varies and parameter.name.partition(".")[0] in CHANGING_FLOAT_RESULTS:
            raise InputError(
                f"{changes[0]}: the float model's own figure changes with search.{parameter.name}; "
                "use at_least or at_most"
            )


def _read_limits(section: Field, sampler: str) -> Limits:
    members = section.members(("trials", "seconds", "trial_seconds"))
    endless = float("inf")
    trials = endless if sampler == "grid" or "seconds" in members else _DEFAULT_TRIALS
    return Limits(
        members["trials"].integer(1) if "trials" in members else trials,
        members["seconds"].positive() if "seconds" in members else endless,
        members["trial_seconds"].positive() if "trial_seconds" in members else None,
    )


def _checked(recipe: Recipe) -> Recipe:
    """The compiler must accept each value in some combination. Other ones just fail as trials.

    A refused value of the default space is no mistake of the recipe's, and is left out.
    """
    points = list(_some_points(recipe.space))
    accepted: list[Point] = []

    def is_usable(parameter: Parameter, value: object) -> bool:
        pair = (parameter.name, value)
        if not any(pair in point.items() for point in accepted):
            having = (point for point in points if pair in point.items())
            try:
                accepted.extend(_first_accepted(recipe, list(itertools.islice(having, _ATTEMPTS))))
            except InputError:
                if recipe.space.is_default:
                    return False
                raise
        return True

    parameters = []
    for parameter in recipe.space.parameters:
        values = parameter.values
        tried = (values[0], values[-1]) if parameter.numbers else values
        refused = [value for value in tried if not is_usable(parameter, value)]
        if usable := [value for value in values if value not in refused]:
            parameters.append(replace(parameter, values=usable))
    if not accepted:
        _first_accepted(recipe, points[:1])
    return replace(recipe, space=replace(recipe.space, parameters=parameters))


def _some_points(space: Space) -> Iterator[Point]:
    chance = random.Random(0)
    points = list(itertools.islice(space.points(), POINTS_TO_CHECK))
    if len(points) == POINTS_TO_CHECK:
        points = [space.pick(lambda each: chance.choice(each.values)) for _ in points]
    chance.shuffle(points)
    return iter(points)


def _refusal(recipe: Recipe, settings: Settings) -> InputError | None:
    try:
        with Scratch() as scratch:
            flags = _options.to_arguments("compile", settings, scratch)
            output = scratch.path("artifact")
            scratch.run(["compile", recipe.model, "-o", output, *flags, "--dry-run"])
    except InputError as error:
        option = getattr(error, "option", None)
        return InputError(f"--{option.replace('_', '-')}: {error}") if option else error
    return None


def _first_accepted(recipe: Recipe, points: list[Point]) -> list[Point]:
    errors = []
    for point in points:
        if (error := _refusal(recipe, recipe.settings(point))) is None:
            return [point]
        errors.append(error)
    if errors:
        # Other values in these points may be wrong too, but what they all share is at fault.
        messages = [str(error) for error in errors]
        raise recipe.blame(InputError(max(messages, key=messages.count)))
    return []
