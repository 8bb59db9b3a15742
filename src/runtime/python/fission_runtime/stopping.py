"""Takes the steps of a stop, up to the shutdown hooks."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from . import logs
from .closing import ClosingConnections
from .instance import Instance, wait_while
from .protocol import STOP_CLOSE_SECONDS, STOP_MIN_CALLS_SECONDS, STOP_REFUSE_SECONDS
from .server import Server
from .threads import has_children, working_threads

if TYPE_CHECKING:
    from .asgi.server import AsgiServer


class Drain:
    def __init__(self, instance: Instance, server: Server, asgi: AsgiServer | None) -> None:
        self._instance = instance
        self._server = server
        self._asgi = asgi
        self._asked_at = time.monotonic()

    def run(self) -> None:
        self._finish_calls()
        if self._asgi:
            self._asgi.close_websockets()
        self._finish_work()
        self._close_connections()

    def _has_time(self) -> bool:
        instance = self._instance
        return time.monotonic() < min(instance.last_call_at, self._asked_at) + instance.spec.timeout_seconds

    def _finish_calls(self) -> None:
        instance = self._instance
        earliest = time.monotonic() + STOP_MIN_CALLS_SECONDS

        def waits() -> bool:
            if instance.wrapping_up:
                return instance.has_calls(unanswered=True)
            return instance.in_flight(websockets=False) > 0 or not (self._asgi or self._server).is_quiet()

        # Calls that are already on their way get a refusal, which can be retried; a closed connection cannot.
        time.sleep(STOP_REFUSE_SECONDS)
        # Background tasks have a limit of their own.
        wait_while(
            lambda: (waits() and (self._has_time() or time.monotonic() < earliest)) or instance.in_background() > 0
        )
        if unfinished := instance.in_flight(websockets=False):
            logs.log("platform", f"The instance ends, and cuts {unfinished} unfinished call(s).")

    def _is_working(self) -> bool:
        if self._instance.has_calls():
            return True
        threads = working_threads()
        return (self._asgi.is_working(threads) if self._asgi else bool(threads)) or has_children()

    def _finish_work(self) -> None:
        instance = self._instance
        # The handlers of the WebSockets that have just been closed get a moment in any case.
        wait_while(lambda: bool(self._asgi) and instance.has_calls(), time.monotonic() + STOP_REFUSE_SECONDS)
        wait_while(lambda: self._is_working() and self._has_time() and not instance.wrapping_up)
        if self._is_working():
            limit = f"it has had no call for timeoutSeconds ({instance.spec.timeout_seconds:g} s)"
            why = "its room is needed" if instance.wrapping_up else limit
            logs.log("platform", f"The instance still has threads or other work open, and ends anyway because {why}.")

    def _close_connections(self) -> None:
        """Connections with a call that has started are left as they are."""
        deadline = time.monotonic() + STOP_CLOSE_SECONDS
        closing = ClosingConnections()
        # The two share a listener, and only Waitress empties its backlog, so it comes last.
        servers = [server for server in (self._asgi, self._server) if server]
        for server in servers:
            server.give_up_connections(closing.add).wait(deadline - time.monotonic())

        def waits() -> bool:
            # The servers are asked first, so that a connection that they give up meanwhile is not missed.
            serving = sum(server.connection_count for server in servers) > self._instance.in_flight(abandoned=False)
            return closing.poll() or serving

        wait_while(waits, deadline)
