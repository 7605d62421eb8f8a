"""The exceptions and the warning of the package. All of them can be pickled."""

from typing import Any


class Error(Exception):
    """The base of Quench's exceptions. The message is that of the command line."""

    __module__ = "quench"


class InputError(Error, ValueError):
    """A model, artifact, sample or option was refused, as with the command's exit status 2."""

    __module__ = "quench"


class OptionError(InputError, TypeError):
    """A keyword is unknown, or its value has the wrong form. `option` is the keyword."""

    __module__ = "quench"

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


class GoalError(Error):
    """A stated goal such as `min_sqnr` was not met, as with the command's exit status 1.

    `result` is what the function would have returned: the nearest that it came.
    """

    __module__ = "quench"

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class CrashError(Error):
    """The compiler's process was killed or crashed."""

    __module__ = "quench"


class QuenchWarning(UserWarning):
    """Something that is probably a mistake, such as an output that lost much accuracy."""

    __module__ = "quench"
