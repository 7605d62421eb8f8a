"""The program that calls a recipe's own metric, and writes its figure to a file."""

import ctypes
import runpy
import sys
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def _main(file: str, name: str, artifact: str, result: str) -> None:
    # What the function leaves in the background stays below this process, and is killed with it.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    # The function finds its own neighbours, and this very package.
    sys.path[:0] = [str(Path(file).parent)]
    sys.path.append(str(Path(__file__).parents[2]))
    names = runpy.run_path(file)
    if name not in names:
        sys.exit(f"there is no function {name}")
    Path(result).write_text(repr(float(names[name](Path(artifact)))))


if __name__ == "__main__":
    _main(*sys.argv[1:])
