"""Quench compiles neural networks for edge devices.

    artifact = quench.compile("model.onnx", calib=samples)
    outputs = quench.Session(artifact).run({"image": image})

`Session` runs in this process. Every other function drives the bundled `quench` command, takes its
flags as keywords, and raises its messages. Notes go to the logger "quench" at the level INFO, and
warnings are issued as `QuenchWarning`.
"""

import importlib as _importlib
import typing as _typing

# A class sets its `__module__` to this one, so that pickles and tracebacks name nothing private.
# Each name's module is imported on first use, so that the `quench` command starts without NumPy.
_EXPORTS = {
    "Artifact": "_artifact",
    "Comparison": "_comparison",
    "CrashError": "_errors",
    "Error": "_errors",
    "Evaluation": "_evaluation",
    "GoalError": "_errors",
    "InputError": "_errors",
    "OptionError": "_errors",
    "Port": "_ports",
    "QuenchWarning": "_errors",
    "Session": "_session",
    "Stream": "_session",
    "Tensor": "_evaluation",
    "Trial": "_tuner.results",
    "Tuning": "_tuner.results",
    "bench": "_commands",
    "compare": "_commands",
    "compile": "_commands",
    "evaluate": "_evaluation",
    "export": "_commands",
    "inspect": "_commands",
    "split": "_commands",
    "target_exists": "_commands",
    "targets": "_commands",
    "tune": "_tuner.tune",
}

if _typing.TYPE_CHECKING:
    from ._artifact import Artifact as Artifact
    from ._commands import bench as bench
    from ._commands import compare as compare
    from ._commands import compile as compile
    from ._commands import export as export
    from ._commands import inspect as inspect
    from ._commands import split as split
    from ._commands import target_exists as target_exists
    from ._commands import targets as targets
    from ._comparison import Comparison as Comparison
    from ._errors import CrashError as CrashError
    from ._errors import Error as Error
    from ._errors import GoalError as GoalError
    from ._errors import InputError as InputError
    from ._errors import OptionError as OptionError
    from ._errors import QuenchWarning as QuenchWarning
    from ._evaluation import Evaluation as Evaluation
    from ._evaluation import Tensor as Tensor
    from ._evaluation import evaluate as evaluate
    from ._ports import Port as Port
    from ._session import Session as Session
    from ._session import Stream as Stream
    from ._tuner.results import Trial as Trial
    from ._tuner.results import Tuning as Tuning
    from ._tuner.tune import tune as tune

    __version__: str
else:
    __all__ = list(_EXPORTS)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return _importlib.import_module("._executable", __name__).version()
        if name not in _EXPORTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(_importlib.import_module(f".{_EXPORTS[name]}", __name__), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted([*_EXPORTS, "__version__"])
