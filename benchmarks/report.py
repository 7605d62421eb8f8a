"""What the benchmarks' command lines share: the choice of models, and Markdown tables."""

import argparse
from pathlib import Path

from benchmarks import catalog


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


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))
