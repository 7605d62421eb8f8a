"""What the benchmarks' command lines share: the choice of models, and what they print."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import catalog, suite
from benchmarks.suite import Workload


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, help=f"default: ${catalog.DATA_VARIABLE}")
    parser.add_argument("--models", type=Path, help="a folder that export_models.py filled")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just these models")
    return parser


def chosen_models(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace
) -> list[catalog.Model]:
    try:
        models = catalog.six_cnns(arguments.data)
    except FileNotFoundError as error:
        parser.error(str(error))
    if arguments.models:
        exported = catalog.exported(arguments.models)
        if not exported:
            parser.error(f"{arguments.models} holds no exported models")
        models += exported
    names = [model.name for model in models]
    for name in arguments.only or []:
        if name not in names:
            parser.error(f"there is no model '{name}' among {', '.join(names)}")
    return [model for model in models if model.name in (arguments.only or names)]


def suite_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argument_parser(description)
    parser.add_argument("--imagenet", type=Path, help="a folder with one photo for each class")
    parser.add_argument("--sst2", type=Path, help="a folder with SST-2's train.tsv and test.tsv")
    parser.add_argument("--work", type=Path, required=True, help="keeps results between runs")
    return parser


def positive(convert: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not (value := convert(text)) > 0:
            raise ValueError(text)
        return value

    return positive_number


def chosen_workloads(
    parser: argparse.ArgumentParser,
    arguments: argparse.Namespace,
    names: Sequence[str],
    default: Sequence[str],
) -> list[Workload]:
    """A model whose files are missing is skipped with a note, unless --only asks for it."""
    folders = suite.Folders(arguments.data, arguments.models, arguments.imagenet, arguments.sst2)
    workloads = []
    for name in dict.fromkeys(arguments.only or default):
        if name not in names:
            parser.error(f"there is no model '{name}' among {', '.join(names)}")
        try:
            workloads.append(suite.workload(name, folders))
        except FileNotFoundError as error:
            if arguments.only:
                parser.error(f"{name}: {error}")
            note(f"{name} is skipped: {error}")
    if not workloads:
        parser.error("none of the models was found")
    return workloads


def threads_text(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr, flush=True)


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))


class Report:
    """Prints Markdown, and saves JSON after each figure so that an interruption loses none."""

    def __init__(self, path: Path, **facts: object) -> None:
        self._path = path
        self.data: dict[str, Any] = {**facts, "goals": []}
        path.parent.mkdir(parents=True, exist_ok=True)

    def table(self, title: str, *cells: str) -> None:
        print(f"\n### {title}\n")
        heading(*cells)

    def record(self, section: str, figures: dict[str, Any]) -> None:
        self.data.setdefault(section, []).append(figures)
        self._path.write_text(json.dumps(self.data, indent=1) + "\n")

    def goal(self, goal: str, measured: str, met: bool) -> None:
        self.record("goals", {"goal": goal, "measured": measured, "met": bool(met)})

    def finish(self) -> int:
        """Prints the goals, and gives the exit status."""
        self.table("Goals", "Goal", "Measured", "Result")
        for each in self.data["goals"]:
            row(each["goal"], each["measured"], "met" if each["met"] else "MISSED")
        note(f"the figures are in {self._path}")
        return 0 if all(each["met"] for each in self.data["goals"]) else 1
