"""`quench tune`. The executable has parsed the arguments: the recipe, the folder and the format."""

import json
import logging
import signal
import sys
from pathlib import Path

from .._errors import Error, GoalError
from .._text import printable

_GOAL_NOT_MET = 1
_BAD_INPUT = 2


def _printable(words: str) -> str:
    return "\n".join(map(printable, words.split("\n")))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(_printable(f"note: {record.getMessage()}"), file=sys.stderr, flush=True)


def main(recipe: str, output: str, form: str) -> int:
    from .tune import ARTIFACT, PAGE, PINNED, tune

    logging.getLogger("quench").addHandler(_Notes())
    logging.getLogger("quench").setLevel(logging.INFO)
    status = 0
    try:
        result = tune(recipe, output)
    except (Error, OSError) as error:
        print(_printable(f"error: {error}"), file=sys.stderr)
        if not isinstance(error, GoalError):
            return _BAD_INPUT
        result, status = error.result, _GOAL_NOT_MET
    summary = result.summary
    if form == "json":
        print(json.dumps(summary, indent=2))
        return status
    lines = ["{trials} trials: {compiled} compiled, {failed} failed".format(**summary)]
    for trial in result.front:
        figures = ", ".join(f"{name} {figure:,.7g}" for name, figure in trial.metrics.items())
        role = "Best " if trial is result.best else "Front"
        lines.append(f"{role}  trial {trial.number} ({trial.label}): {figures}")
    files = (ARTIFACT, PINNED, PAGE) if result.best else (PAGE,)
    lines.append(f"Wrote {', '.join(str(Path(output, name)) for name in files)}")
    print(_printable("\n".join(lines)))
    return status


if __name__ == "__main__":
    # As an exception, a stop also ends the compiler's process and removes its temporary files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        print("note: interrupted; the same command resumes the search", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    except ModuleNotFoundError as missing:
        print(f"error: quench tune needs the Python package {missing.name}", file=sys.stderr)
        sys.exit(_BAD_INPUT)
