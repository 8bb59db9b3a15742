"""What the runtime knows of a request and of a call, whichever server they came through."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from . import logs
from .failures import describe
from .protocol import ProblemError, Reply


class Connection(Protocol):
    closed_at: float | None


@dataclass
class Request:
    method: str
    #: This is the path with its query, as they were sent.
    target: str
    peer: str
    #: This takes a name in lower case.
    header: Callable[[str], str | None]
    connection: Connection

    @property
    def id(self) -> str | None:
        return self.header("x-request-id")

    @property
    def prefix(self) -> str:
        """The route has stripped this from the path."""
        return (self.header("x-forwarded-prefix") or "").rstrip("/")

    def forwarded(self, name: str) -> str | None:
        """Returns the first of the values that a chain of proxies left in `X-Forwarded-For` or `-Proto`."""
        value = self.header(name)
        return value and value.partition(",")[0].strip()


class Call:
    """A call lasts from its admission until its code has ended."""

    is_websocket = False

    def __init__(self, request: Request) -> None:
        self.request = request
        self.started_at = time.monotonic()
        #: While this is true, the call counts toward `requestsPerInstance`.
        self.replying = True
        #: Some of the reply has been sent.
        self.begun = False
        #: The reply was complete at this time, and the call has gone on with background tasks.
        self.answered_at: float | None = None

    @property
    def abandoned_at(self) -> float | None:
        """The router closed the connection at this time, before the reply was complete."""
        return self.request.connection.closed_at if self.answered_at is None else None

    @property
    def is_unstoppable(self) -> bool:
        """Tells whether the runtime has no way left to end the call's code."""
        return True

    def fail(self, error: BaseException, tree: Path) -> Reply:
        """Logs the function's error, and returns the answer for a caller that has had none yet."""
        if not isinstance(error, ProblemError):
            report = describe(error, tree)
            logs.log("stderr", report.stack)
            if self.request.header("x-fission-debug") == "1":
                error = ProblemError("function_error", report.summary, stack=report.stack)
            else:
                error = ProblemError("function_error", "The function failed. Its log has the cause.")
        return error.reply(self.request.id)
