"""Fits Waitress to sit behind the router."""

from __future__ import annotations

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast
from urllib.parse import unquote

from waitress.adjustments import Adjustments
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser, get_header_lines
from waitress.server import TcpWSGIServer
from waitress.task import Task, ThreadedTaskDispatcher, WSGITask

from .protocol import BACKLOG, CREDENTIAL_HEADER, KEEP_ALIVE_SECONDS, Environ, Headers, WsgiApp

CHANNEL_KEY = "fission.channel"
PARAMS_KEY = "fission.params"
HEADERS_KEY = "fission.headers"
END_CONNECTION_KEY = "fission.end_connection"
PARAM_PREFIX = "x-fission-params-"
#: With an underscore, a caller's header could pass for one of these, which say what the platform vouches for.
TRUSTED_PREFIXES = ("X_FISSION_", "X_FORWARDED_", "X_REQUEST_ID", "CONTENT_", "TRANSFER_")
EVERY_ADDRESS = "::"
MAX_THREADS = 4096
MAX_CONNECTIONS = 8192
MEBIBYTE = 1024 * 1024


class _Parser(HTTPRequestParser):
    """Keeps what Waitress drops: the header lines, headers with an underscore, and the case of parameters' names."""

    params: dict[str, str]
    lines: Headers

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        self.params, self.lines = {}, []
        headers: Any = self.headers
        for line in get_header_lines(header_plus.partition(b"\r\n")[2]):
            name, _, value = line.decode("latin-1").partition(":")
            if name.lower() != CREDENTIAL_HEADER:
                self.lines.append((name, value))
            is_param = name.lower().startswith(PARAM_PREFIX)
            if is_param:
                self.params[name[len(PARAM_PREFIX) :]] = unquote(value.strip())
            if "_" in name:
                key = name.upper().replace("-", "_")
                if is_param or not key.startswith(TRUSTED_PREFIXES):
                    headers.setdefault(key, value.strip())


class _Task(WSGITask):
    def get_environment(self) -> Environ:
        environ: Any = super().get_environment()
        environ[CHANNEL_KEY] = self.channel
        environ[PARAMS_KEY] = getattr(self.request, "params", {})
        environ[HEADERS_KEY] = getattr(self.request, "lines", [])
        # The task keeps the original, and a reference back from that would leave every call to the garbage collector.
        return {**environ, END_CONNECTION_KEY: self.set_close_on_finish}


class Channel(HTTPChannel):
    parser_class = _Parser
    task_class = _Task
    closed_at: float | None = None

    def handle_close(self) -> None:
        self.closed_at = self.closed_at or time.monotonic()
        super().handle_close()

    @property
    def is_idle(self) -> bool:
        return not (self.request or self.requests or self.total_outbufs_len)

    @property
    def _successor(self) -> Callable[[socket.socket], None] | None:
        """A request that is arriving is read to its end here, unless it is to be refused anyway."""
        server = cast("Server", self.server)
        return None if self.request and not server.giving_up else server.successor

    def readable(self) -> bool:
        successor = self._successor
        if successor is None:
            return super().readable()
        is_answering = self.requests or self.total_outbufs_len
        if self.socket and not (is_answering or self.will_close or self.close_when_flushed):
            successor(self.socket)
            self.del_channel()
        return False

    def handle_read(self) -> None:
        # The successor may have come while the server waited, and a new request is then left for it to read.
        if self._successor is None:
            super().handle_read()

    def writable(self) -> bool:
        # This waits for a call's thread that is sending. Spinning on its socket would keep that thread from the GIL.
        with self.outbuf_lock:
            return super().writable()


class _GrowingDispatcher(ThreadedTaskDispatcher):
    """Starts a thread whenever none is idle: `requestsPerInstance` limits the calls, not the size of a pool."""

    def add_task(self, task: Task) -> None:
        threads = len(self.threads)
        if self.active_count + len(self.queue) >= threads and threads < MAX_THREADS:
            self.set_thread_count(threads + 1)
        super().add_task(task)


class Server(TcpWSGIServer):
    channel_class = Channel
    successor: Callable[[socket.socket], None] | None = None
    giving_up = False

    def hand_over(self, successor: Callable[[socket.socket], None]) -> None:
        """Stops accepting but keeps listening. The successor gets each open connection between two of its requests."""
        self.successor = successor
        self.pull_trigger()

    def give_up_connections(self, successor: Callable[[socket.socket], None]) -> threading.Event:
        """Hands over, and sets the event once it has stopped listening."""
        done = threading.Event()

        def stop_listening() -> None:
            # The kernel would reset the connections that have not been accepted yet.
            with suppress(OSError):
                while True:
                    with suppress(ConnectionAbortedError):
                        successor(self.listener.accept()[0])
            # A child that the function has forked holds the listener too, and closing alone would leave it open.
            with self.listener as listener, suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            done.set()

        self.successor, self.giving_up = successor, True
        cast("Any", self.trigger).pull_trigger(stop_listening)
        return done

    @property
    def connection_count(self) -> int:
        return len(cast("dict[int, Channel]", self.active_channels))

    def readable(self) -> bool:
        return self.successor is None and super().readable()

    def handle_accept(self) -> None:
        if self.successor is None:
            super().handle_accept()

    @property
    def listener(self) -> socket.socket:
        return cast("socket.socket", self.socket)

    @property
    def port(self) -> int:
        return int(self.getsockname()[1])

    def is_quiet(self) -> bool:
        """Tells whether no request is arriving or being served, and every reply has been sent."""
        # The published types have this as one channel.
        channels = list(cast("dict[int, Channel]", self.active_channels).values())
        return all(channel.is_idle for channel in channels)


def default_host() -> str:
    """Returns every address of both families, or of IPv4 where the kernel has no IPv6."""
    return EVERY_ADDRESS if socket.has_dualstack_ipv6() else "0.0.0.0"


def _bind(host: str, port: int) -> socket.socket:
    """Waitress would keep a socket on `::` from IPv4, and so from the fetcher."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, dualstack_ipv6=host == EVERY_ADDRESS)


def listen(app: WsgiApp, host: str, port: int) -> Server:
    bound = _bind(host, port)
    logging.getLogger("waitress").setLevel(logging.ERROR)
    dispatcher = _GrowingDispatcher()
    dispatcher.set_thread_count(2)
    settings = Adjustments(
        ident="",
        backlog=BACKLOG,
        connection_limit=MAX_CONNECTIONS,
        channel_timeout=KEEP_ALIVE_SECONDS,
        # Reading on during a call is what shows that the caller has left.
        channel_request_lookahead=1,
        clear_untrusted_proxy_headers=False,
        # The router bounds bodies. Past half a mebibyte they wait in a temporary file.
        max_request_body_size=2**62,
        recv_bytes=MEBIBYTE // 4,
        outbuf_high_watermark=MEBIBYTE,
        asyncore_use_poll=True,
        log_socket_errors=False,
    )
    address = (bound.family, bound.type, bound.proto, bound.getsockname())
    return Server(app, dispatcher=dispatcher, adj=settings, _sock=bound, sockinfo=address, bind_socket=False)
