"""Takes uvicorn's requests to the instance, and runs the calls of an ASGI app."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from .. import logs, outgoing
from ..call import Call, Request
from ..failures import FunctionFaultError
from ..instance import POLL_SECONDS, Instance, is_from_fetcher
from ..protocol import CREDENTIAL_HEADER, DROPPED_HEADERS, AsgiApp, Message, Receive, Reply, Scope, Send
from ..threads import working_threads

CREDENTIAL = CREDENTIAL_HEADER.encode()
DROPPED = frozenset(name.encode() for name in DROPPED_HEADERS)
#: uvicorn gives a refused handshake a length itself, and some versions would then send two.
DROPPED_FROM_HANDSHAKE = DROPPED | {b"content-length"}
#: Starlette sends this by itself before it lets an exception through.
STOCK_ERROR_PAGE = b"Internal Server Error"
WEBSOCKET_SCHEMES = {"http": "ws", "https": "wss"}


class Connection:
    def __init__(self) -> None:
        self.closed_at: float | None = None
        self.transport: asyncio.WriteTransport | None = None
        self.on_close: Callable[[], None] | None = None

    def closed(self) -> None:
        self.closed_at = time.monotonic()
        if self.on_close:
            self.on_close()


@dataclass
class Front:
    """This stands between uvicorn and the app."""

    instance: Instance
    app: AsgiApp
    tree: Path
    state: dict[str, object]
    #: The spec has `path` begin with `root_path`, which Starlette understands from 0.33 on.
    path_has_root: bool

    async def serve(self, connection: Connection, scope: Scope, receive: Receive, send: Send) -> None:
        instance, request = self.instance, _read_request(scope, connection)
        logs.request_id.set(request.id)
        outgoing.serving.set(request)
        if instance.is_specialize(request):
            body = await _read_body(receive) if is_from_fetcher(request) else b""
            await _send_reply(instance.specialize(request, body), scope, send)
        elif refusal := instance.refuse_stranger(request):
            await _send_reply(refusal, scope, send)
        elif instance.is_probe(request):
            is_held = instance.begin_probe(request)
            while is_held():
                await asyncio.sleep(POLL_SECONDS)
            await _send_reply(instance.answer_probe(), scope, send)
        elif refusal := instance.admit(call := _AsgiCall(self, request, connection, scope, send)):
            await _send_reply(refusal, scope, send)
        else:
            try:
                await call.run(receive)
            finally:
                instance.release(call)
                logs.flush_output()


def _read_request(scope: Scope, connection: Connection) -> Request:
    headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in reversed(scope["headers"])}
    query = scope["query_string"]
    target = scope["raw_path"] + b"?" + query if query else scope["raw_path"]
    peer = scope["client"][0] if scope["client"] else ""
    return Request(scope.get("method", "GET"), target.decode("latin-1"), peer, headers.get, connection)


async def _read_body(receive: Receive) -> bytes:
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body", False)
    return body


async def _send_reply(reply: Reply, scope: Scope, send: Send) -> None:
    kind = "http" if scope["type"] == "http" else "websocket.http"
    headers = [*reply.headers, ("Content-Length", str(len(reply.body)))] if kind == "http" else reply.headers
    encoded = [(name.encode(), value.encode("latin-1")) for name, value in headers]
    await send({"type": f"{kind}.response.start", "status": reply.status, "headers": encoded})
    await send({"type": f"{kind}.response.body", "body": reply.body})


class _AsgiCall(Call):
    def __init__(self, front: Front, request: Request, connection: Connection, scope: Scope, send: Send) -> None:
        super().__init__(request)
        self.is_websocket = scope["type"] == "websocket"
        self._front = front
        self._connection = connection
        self._scope = scope
        self._send = send
        self._task = asyncio.current_task()
        #: The start of a 500 waits here, in case it turns out to stand for an exception.
        self._held: list[Message] = []
        self._timer: asyncio.TimerHandle | None = None
        #: Once the call has been cancelled, these are the threads that may have been working for it.
        self._threads: set[object] | None = None

    @property
    def is_unstoppable(self) -> bool:
        return self._threads is not None

    async def run(self, receive: Receive) -> None:
        self._connection.on_close = self._cancel_in_time
        try:
            await self._front.app(self._scope_for_app(), receive, self._send_own)
            await self._send_held()
            if self.replying and not (self.is_websocket and self.begun) and self.abandoned_at is None:
                raise FunctionFaultError("The ASGI app returned without finishing its reply.")
        except BaseException as error:
            await self._on_error(error)
        finally:
            if self._connection.on_close == self._cancel_in_time:
                self._connection.on_close = None
            if self._timer:
                self._timer.cancel()
        # Cancelling does not reach a thread. While one runs on, so does the call, and the instance counts as stuck.
        while self._threads:
            await asyncio.sleep(POLL_SECONDS)
            self._threads &= working_threads(of_pools=True)

    def _scope_for_app(self) -> Scope:
        """Makes `request.client` and `request.url` tell of the caller, not of the router."""
        request, scope = self.request, {**self._scope, "state": dict(self._front.state)}
        if address := request.forwarded("x-forwarded-for"):
            scope["client"] = (address, 0)
        if scheme := request.forwarded("x-forwarded-proto"):
            scope["scheme"] = WEBSOCKET_SCHEMES.get(scheme, scheme) if self.is_websocket else scheme
        if prefix := request.prefix:
            scope["root_path"] = unquote(prefix)
            if self._front.path_has_root:
                scope["path"] = scope["root_path"] + scope["path"]
                scope["raw_path"] = prefix.encode("latin-1") + scope["raw_path"]
        if self.is_websocket:
            # Some versions of uvicorn leave the names of a handshake's headers as they were sent.
            scope["headers"] = [(name.lower(), value) for name, value in scope["headers"]]
        scope["headers"] = [pair for pair in scope["headers"] if pair[0] != CREDENTIAL]
        return scope

    async def _send_own(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            if message["status"] == 500 and not self.begun:
                self._held.append(message)
                return
        elif len(self._held) == 1 and message.get("body") == STOCK_ERROR_PAGE and not message.get("more_body"):
            self._held.append(message)
            return
        if self._held:
            await self._send_held()
        await self._forward(message)

    async def _send_held(self) -> None:
        while self._held:
            await self._forward(self._held.pop(0))

    async def _forward(self, message: Message) -> None:
        if headers := message.get("headers"):
            dropped = DROPPED_FROM_HANDSHAKE if self.is_websocket else DROPPED
            message = {**message, "headers": [pair for pair in headers if bytes(pair[0]).lower() not in dropped]}
        # uvicorn takes no second start, even if it has turned the first down.
        self.begun = True
        await self._send(message)
        if message["type"].endswith("response.body") and not message.get("more_body") and self.abandoned_at is None:
            self.replying, self.answered_at = False, time.monotonic()

    async def _on_error(self, error: BaseException) -> None:
        is_gone = self.abandoned_at is not None
        if is_gone and (isinstance(error, asyncio.CancelledError) or "Disconnect" in type(error).__name__):
            return
        reply = self.fail(error, self._front.tree)
        if is_gone or not self.replying:
            return
        self.replying = False
        if not self.begun:
            await _send_reply(reply, self._scope, self._send)
        elif self.is_websocket:
            await self._close_websocket()
        elif self._connection.transport:
            # The missing end of the body tells the caller that it is not all.
            self._connection.transport.close()

    async def _close_websocket(self) -> None:
        try:
            await self._send({"type": "websocket.close", "code": 1011})
        except (RuntimeError, OSError):
            # The app or the caller has closed it already.
            return

    def _cancel_in_time(self) -> None:
        """As under plain uvicorn, a hang-up alone cancels nothing, so the app can finish what it has begun."""
        if self.abandoned_at is None:
            return
        since = self.abandoned_at if self.begun else self.started_at
        delay = since + self._front.instance.spec.timeout_seconds - time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(delay, self._cancel)

    def _cancel(self) -> None:
        self._threads = set(working_threads(of_pools=True))
        if self._task:
            self._task.cancel()
