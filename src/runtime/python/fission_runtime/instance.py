"""Holds at most one function in its life, and decides what becomes of each request, for WSGI and ASGI alike."""

from __future__ import annotations

import hmac
import json
import threading
import time
from collections.abc import Callable

from .call import Call, Request
from .loading import LoadedFunction
from .protocol import (
    CREDENTIAL_HEADER,
    CREDENTIAL_WANTED,
    NATIVE,
    SPECIALIZE_PATH,
    WRAP_UP,
    ProblemError,
    Reply,
    SpecializeRequest,
)

#: The rest of 127.0.0.0/8 does not count, since Istio's sidecar passes on other pods' requests from 127.0.0.6.
FETCHER_ADDRESSES = ("127.0.0.1", "::ffff:127.0.0.1", "::1")
#: An abandoned call keeps its slot for this long.
ABORT_GRACE_SECONDS = 1.0
#: Abandoned calls and background tasks run on without a slot. With this many, new calls are refused.
MAX_WITHOUT_SLOT = 100
#: The router's clock starts a little before the runtime's.
TIMEOUT_SLACK_SECONDS = 0.25
STUCK_PROBE_SECONDS = 30.0
POLL_SECONDS = 0.01


def wait_while(condition: Callable[[], bool], deadline: float = float("inf")) -> None:
    while condition() and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)


def refuse(reason: str) -> Reply:
    return Reply(503, [("X-Fission-Refused", reason)])


class Instance:
    def __init__(self, load: Callable[[SpecializeRequest], Reply]) -> None:
        self.spec = SpecializeRequest()
        self.loaded: LoadedFunction | None = None
        self.draining = False
        #: It is draining, and its room is needed.
        self.wrapping_up = False
        #: A call last began or finished its reply at this time.
        self.last_call_at = float("-inf")
        self._load = load
        self._claim = threading.Lock()
        self._lock = threading.RLock()
        self._calls: set[Call] = set()

    def is_probe(self, request: Request) -> bool:
        return request.header("x-fission-probe") is not None or self._is_health_check(request)

    def _is_health_check(self, request: Request) -> bool:
        return request.target == "/healthz" and not self.loaded and _uid(request) is None

    def refuse_stranger(self, request: Request) -> Reply | None:
        """Returns a refusal for a request that lacks the instance's credential."""
        expected, given = self.spec.credential, request.header(CREDENTIAL_HEADER) or ""
        if expected is None or (given.isascii() and hmac.compare_digest(given, expected)):
            return None
        if self._is_health_check(request):
            return None
        problem = ProblemError("unauthorized", "This instance takes calls only through a router.")
        return problem.reply(request.id, ("X-Fission-Refused", "credential"))

    def is_specialize(self, request: Request) -> bool:
        # The router names a version in every call, so none of its calls is taken for a request to the runtime.
        return request.target == SPECIALIZE_PATH and request.method == "POST" and _uid(request) is None

    def admit(self, call: Call) -> Reply | None:
        """Returns a refusal, or else counts the call until it is released."""
        with self._lock:
            if reason := self._refusal(_uid(call.request)):
                return refuse(reason)
            self._calls.add(call)
            self.last_call_at = call.started_at
        return None

    def release(self, call: Call) -> None:
        with self._lock:
            # A call that ran out of time, or whose caller left, earns its code no more time.
            if call.abandoned_at is None:
                self.last_call_at = max(self.last_call_at, call.answered_at or time.monotonic())
            self._calls.discard(call)

    def in_flight(self, *, websockets: bool = True, abandoned: bool = True) -> int:
        cutoff = time.monotonic() - (ABORT_GRACE_SECONDS if abandoned else 0)
        with self._lock:
            calls = [call for call in self._calls if call.replying and (websockets or not call.is_websocket)]
        return sum((call.abandoned_at or float("inf")) > cutoff for call in calls)

    def in_background(self) -> int:
        """Counts the calls that go on after their reply, each for at most `timeoutSeconds`."""
        cutoff = time.monotonic() - self.spec.timeout_seconds
        with self._lock:
            return sum(call.answered_at is not None and call.answered_at > cutoff for call in self._calls)

    def has_calls(self, *, unanswered: bool = False) -> bool:
        """Tells whether a call's code runs, even if its caller has left."""
        with self._lock:
            return any(not (unanswered and call.begun) for call in self._calls)

    def _refusal(self, uid: str | None) -> str | None:
        if not self.loaded or (uid is not None and self.spec.uid not in (None, uid)):
            return "version"
        if self.draining:
            return "draining"
        limit = self.spec.requests_per_instance
        if limit is None or len(self._calls) < limit:
            return None
        return "busy" if self.in_flight() >= limit or len(self._calls) >= limit + MAX_WITHOUT_SLOT else None

    def _is_stuck(self) -> bool:
        overdue = time.monotonic() - self.spec.timeout_seconds + TIMEOUT_SLACK_SECONDS
        with self._lock:
            return any(call.abandoned_at and call.started_at < overdue and call.is_unstoppable for call in self._calls)

    def begin_probe(self, request: Request) -> Callable[[], bool]:
        """Returns a condition. The probe is to be left unanswered while that holds."""
        if request.header("x-fission-probe") == WRAP_UP:
            self.wrapping_up = self.draining
        # Other threads answer while one is in an endless loop. Silence is what has the instance replaced.
        deadline = time.monotonic() + STUCK_PROBE_SECONDS
        return lambda: self._is_stuck() and request.connection.closed_at is None and time.monotonic() < deadline

    def answer_probe(self) -> Reply:
        background = self.in_background()
        # Threads take turns at the GIL, so a process that uses a whole core can run no more.
        busy_ms = round(time.process_time() * 1000)
        state: dict[str, object] = {"inFlight": self.in_flight() + background, "busyMs": busy_ms}
        if background:
            state["background"] = background
        if self.loaded and self.spec.uid:
            state["uid"] = self.spec.uid
        if not self._claim.locked():
            state["takesCredential"] = True
        headers = [NATIVE, ("Content-Type", "application/json")]
        return Reply(503 if self._is_stuck() else 200, headers, json.dumps(state).encode())

    def specialize(self, request: Request, body: bytes) -> Reply:
        try:
            if not is_from_fetcher(request):
                raise ProblemError("forbidden", "Only the fetcher beside this runtime may specialize it.")
            spec = SpecializeRequest.parse(body)
            if spec.offers_credential and not self._claim.locked():
                return Reply(CREDENTIAL_WANTED, [NATIVE])
            if not self._claim.acquire(blocking=False):
                raise ProblemError("in_use", "This instance has already been given a function.")
            self.spec = spec
            return self._load(spec)
        except ProblemError as problem:
            return problem.reply(request.id, NATIVE)


def is_from_fetcher(request: Request) -> bool:
    """Only then is the body of a request to specialize worth reading, since it comes without a credential."""
    # A web page can reach loopback too, but its browser then sends an Origin.
    return request.peer in FETCHER_ADDRESSES and request.header("origin") is None


def _uid(request: Request) -> str | None:
    return request.header("x-fission-function-uid")
