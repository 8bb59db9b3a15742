"""Takes Waitress's requests to the instance, and runs the calls of a WSGI app."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from http import HTTPStatus
from pathlib import Path

from waitress.channel import ClientDisconnected

from . import logs, outgoing
from .call import Call, Request
from .instance import Instance, is_from_fetcher, refuse, wait_while
from .loading import LoadedFunction
from .protocol import CREDENTIAL_HEADER, DROPPED_HEADERS, Environ, Headers, Reply, StartResponse, WsgiApp
from .server import CHANNEL_KEY, END_CONNECTION_KEY


@cache
def _key_of(header: str) -> str:
    return f"HTTP_{header.upper().replace('-', '_')}"


def _send(reply: Reply, environ: Environ, start_response: StartResponse, *exc_info: object) -> list[bytes]:
    headers = [*reply.headers, ("Content-Length", str(len(reply.body)))]
    start_response(f"{reply.status} {HTTPStatus(reply.status).phrase}", headers, *exc_info)
    if reply.ends_connection:
        environ[END_CONNECTION_KEY]()
    return [] if environ["REQUEST_METHOD"] == "HEAD" else [reply.body]


def serve_wsgi(instance: Instance, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
    def header(name: str) -> str | None:
        return environ.get(_key_of(name))

    request = Request(
        environ["REQUEST_METHOD"], environ["REQUEST_URI"], environ["REMOTE_ADDR"], header, environ[CHANNEL_KEY]
    )
    # This is read first, so that a function which loads meanwhile gets no call that was let in without a credential.
    function = instance.loaded
    if instance.is_specialize(request):
        body = environ["wsgi.input"].read() if is_from_fetcher(request) else b""
        return _send(instance.specialize(request, body), environ, start_response)
    if refusal := instance.refuse_stranger(request):
        return _send(refusal, environ, start_response)
    if instance.is_probe(request):
        wait_while(instance.begin_probe(request))
        return _send(instance.answer_probe(), environ, start_response)
    environ.pop(_key_of(CREDENTIAL_HEADER), None)
    return _WsgiCall(request, environ, start_response).serve(instance, function)


class _WsgiCall(Call):
    def __init__(self, request: Request, environ: Environ, start_response: StartResponse) -> None:
        super().__init__(request)
        self._environ = environ
        self._start_response = start_response
        self._bytes_left: int | None = None

    def serve(self, instance: Instance, function: LoadedFunction | None) -> Iterator[bytes]:
        # With an ASGI app, only a request that began before the load can still come this way.
        if function is None or function.wsgi is None:
            yield from _send(refuse("version"), self._environ, self._start_response)
        elif refusal := instance.admit(self):
            yield from _send(refusal, self._environ, self._start_response)
        else:
            try:
                yield from self._run(function.wsgi, function.tree)
            finally:
                instance.release(self)

    def _run(self, app: WsgiApp, tree: Path) -> Iterator[bytes]:
        logs.request_id.set(self.request.id)
        outgoing.serving.set(self.request)
        self._show_caller()
        try:
            yield from self._stream_reply(app)
        except (GeneratorExit, ClientDisconnected):
            raise
        except BaseException as error:
            reply = self.fail(error, tree)
            if self.begun:
                # Waitress then closes the connection without ending the body, which tells the caller.
                raise ClientDisconnected from None
            self.replying = False
            yield from _send(reply, self._environ, self._start_response, sys.exc_info())
        finally:
            logs.flush_output()
            logs.request_id.set(None)
            outgoing.serving.set(None)

    def _show_caller(self) -> None:
        """Makes `request.remote_addr` and `request.url` tell of the caller, not of the router."""
        for key, header in (("REMOTE_ADDR", "x-forwarded-for"), ("wsgi.url_scheme", "x-forwarded-proto")):
            if value := self.request.forwarded(header):
                self._environ[key] = value
        self._environ["SCRIPT_NAME"] = self.request.prefix

    def _stream_reply(self, app: WsgiApp) -> Iterator[bytes]:
        body = app(self._environ, self._start_own_response)
        try:
            for chunk in body:
                if not isinstance(chunk, bytes):
                    raise TypeError(f"A WSGI app must give bytes, not {type(chunk).__name__}.")
                if self.request.method == "HEAD":
                    break
                if self._bytes_left is not None:
                    self._bytes_left -= len(chunk)
                    # The router may send the next call as soon as it has these bytes.
                    self.replying = self._bytes_left > 0
                self.begun = self.begun or bool(chunk)
                yield chunk
        finally:
            if close := getattr(body, "close", None):
                close()

    def _start_own_response(self, status: str, headers: Headers, *exc_info: object) -> Callable[[bytes], object]:
        kept = [(name, value) for name, value in headers if name.lower() not in DROPPED_HEADERS]
        self._bytes_left = next((int(value) for name, value in kept if name.lower() == "content-length"), None)
        return self._start_response(status, kept, *exc_info)
