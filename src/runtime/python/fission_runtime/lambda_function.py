"""Serves a Lambda handler as a WSGI app. Its results give the same replies as in the Node runtime."""

from __future__ import annotations

import asyncio
import base64
import inspect
import json
import logging
import time
from collections.abc import Callable, Mapping
from decimal import Decimal
from http.client import responses
from typing import Any

from .event_loops import main_loop
from .failures import FunctionFaultError
from .lambda_event import to_lambda_event
from .protocol import Environ, Headers, SpecializeRequest, StartResponse, WsgiApp


class LambdaContext:
    # Logging and tracing libraries read these, which mean nothing here.
    invoked_function_arn = log_group_name = log_stream_name = ""
    memory_limit_in_mb = "0"
    identity = client_context = None

    def __init__(self, spec: SpecializeRequest, request_id: str | None) -> None:
        self.function_name = spec.name
        self.function_version = spec.uid or ""
        self.aws_request_id = request_id
        self._deadline = time.monotonic() + spec.timeout_seconds

    def get_remaining_time_in_millis(self) -> int:
        return max(0, int((self._deadline - time.monotonic()) * 1000))


def _as_number(value: object) -> float:
    """DynamoDB gives numbers as `Decimal`, and Lambda takes those in a result."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    raise FunctionFaultError(f"A value of type {type(value).__name__} cannot be in the body of a reply.")


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=_as_number)


def _encode(body: object) -> tuple[bytes, str]:
    """Returns the bytes, and their type unless the handler names one."""
    if isinstance(body, str):
        return body.encode(errors="replace"), "text/plain; charset=utf-8"
    if isinstance(body, (bytes, bytearray, memoryview)):
        return bytes(body), "application/octet-stream"
    return _json(body).encode(errors="replace"), "application/json; charset=utf-8"


def _status_of(result: Mapping[str, Any]) -> int:
    given = result["statusCode"]
    status = int(given) if isinstance(given, (int, float)) or str(given).isdecimal() else 0
    if not 200 <= status <= 599:
        raise FunctionFaultError(f"statusCode must be from 200 to 599, but was {given}.")
    return status


def _headers_of(result: Mapping[str, Any]) -> Headers:
    given = result.get("headers") or {}
    if not isinstance(given, Mapping):
        raise FunctionFaultError("The headers of a reply must be a dict.")
    headers = []
    for name, values in [*given.items(), ("set-cookie", result.get("cookies"))]:
        for value in values if isinstance(values, (list, tuple)) else [values]:
            if value is not None:
                headers.append((name, value if isinstance(value, str) else _json(value)))
    for name, value in headers:
        if max(name + value) > "\xff":
            raise FunctionFaultError(f'The header "{name}" has a character that is not in Latin-1.')
    return headers


def _to_reply(result: object, method: str) -> tuple[int, Headers, bytes]:
    if isinstance(result, Mapping) and "statusCode" in result:
        status, headers, body = _status_of(result), _headers_of(result), result.get("body")
        if result.get("isBase64Encoded") and isinstance(body, (str, bytes)):
            # Missing padding is forgiven, as in Node.
            body = base64.urlsafe_b64decode((body.encode() if isinstance(body, str) else body) + b"==")
        content, default_type = _encode(b"" if body is None else body)
    else:
        status, headers, content, default_type = 200, [("content-type", "application/json")], _encode(result)[0], ""
    if content and all(name.lower() != "content-type" for name, _ in headers):
        headers.append(("content-type", default_type))
    if status in (204, 304) or (method == "HEAD" and not content):
        return status, headers, b""
    # A length from the handler may be wrong, which would break the connection.
    headers = [header for header in headers if header[0].lower() != "content-length"]
    return status, [*headers, ("content-length", str(len(content)))], content


def serve_lambda(handler: Callable[..., object], spec: SpecializeRequest) -> WsgiApp:
    # On Lambda the root logger has a handler, so that code only sets its level.
    logging.basicConfig()
    # Adapters such as Mangum expect their thread to have a loop. Calls that follow each other get the same one.
    loops = [main_loop()]

    def run(event: object, context: LambdaContext) -> object:
        try:
            loop = loops.pop()
        except IndexError:
            loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        try:
            result = handler(event, context)
            return loop.run_until_complete(result) if inspect.iscoroutine(result) else result
        finally:
            if not loop.is_closed():
                loops.append(loop)

    def app(environ: Environ, start_response: StartResponse) -> list[bytes]:
        result = run(to_lambda_event(environ, spec.name), LambdaContext(spec, environ.get("HTTP_X_REQUEST_ID")))
        status, headers, content = _to_reply(result, environ["REQUEST_METHOD"])
        start_response(f"{status} {responses.get(status, 'Unknown')}", headers)
        return [content]

    return app
