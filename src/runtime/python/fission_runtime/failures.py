"""Describes a function's exception in the names that its author knows."""

from __future__ import annotations

import os
import traceback
from dataclasses import dataclass
from pathlib import Path

PACKAGES_FOLDER = ".packages"


class FunctionFaultError(Exception):
    """The runtime itself found this failure. Its message says all, so it is shown without a stack."""


@dataclass
class Report:
    summary: str
    stack: str


def describe(error: BaseException, folder: Path | None) -> Report:
    if isinstance(error, FunctionFaultError):
        return Report(str(error), str(error))
    # A task group wraps the one exception that ended it.
    while type(error).__name__.endswith("ExceptionGroup") and len(members := getattr(error, "exceptions", [])) == 1:
        error = members[0]
    prefix = f"{folder}{os.sep}"

    def is_own(filename: str) -> bool:
        return filename.startswith(prefix) and not filename.startswith(prefix + PACKAGES_FOLDER)

    trace = traceback.TracebackException.from_exception(error)
    own = [index for index, frame in enumerate(trace.stack) if is_own(frame.filename)]
    location, message = "", str(error)
    if isinstance(error, SyntaxError) and is_own(error.filename or ""):
        location, message = f"{error.filename}:{error.lineno}: ", error.msg
    elif own:
        last = trace.stack[own[-1]]
        location = f"{last.filename}:{last.lineno}: "
    if location:
        # What comes before the function's first frame is the runtime and the framework.
        del trace.stack[: own[0] if own else len(trace.stack)]
    summary = f"{location}{type(error).__name__}: {message}".split("\n", 1)[0]
    return Report(summary.replace(prefix, ""), "".join(trace.format()).rstrip().replace(prefix, ""))
