"""Makes the event of API Gateway's HTTP APIs, payload format 2.0, as the Node runtime does."""

from __future__ import annotations

import base64
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from email.utils import formatdate
from urllib.parse import parse_qsl, unquote

from .protocol import Environ
from .server import HEADERS_KEY, PARAMS_KEY

TEXT = r"^text/|[/+](json|xml|javascript|yaml)$"


def _joined(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A repeated name gives one value, joined by commas."""
    values: dict[str, str] = {}
    for name, value in pairs:
        values[name] = f"{values[name]},{value}" if name in values else value
    return values


def _route_key(method: str, headers: dict[str, str]) -> str:
    """As in API Gateway, a route that takes every path is the default one. So is a call with no route."""
    route = unquote(headers.get("x-fission-route", ""))
    return "$default" if route in ("", "/{rest+}") else f"{'GET' if method == 'HEAD' else method} {route}"


def _common_log_time(now: float) -> str:
    """Formats a time like `12/Mar/2020:19:03:58 +0000`, in any locale."""
    _, day, month, year, clock, _ = formatdate(now, usegmt=True).split()
    return f"{day}/{month}/{year}:{clock} +0000"


def _body_members(body: bytes, headers: dict[str, str]) -> dict[str, object]:
    if not body:
        return {"isBase64Encoded": False}
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if headers.get("content-encoding", "identity") == "identity" and re.search(TEXT, media_type):
        with suppress(UnicodeDecodeError):
            return {"body": body.decode(), "isBase64Encoded": False}
    return {"body": base64.b64encode(body).decode(), "isBase64Encoded": True}


def to_lambda_event(environ: Environ, function_name: str) -> dict[str, object]:
    method = environ["REQUEST_METHOD"]
    path, _, query = environ["REQUEST_URI"].partition("?")
    lines = [(name.lower(), value.strip(" \t")) for name, value in environ[HEADERS_KEY]]
    headers = _joined(line for line in lines if line[0] != "cookie")
    domain = re.sub(r":\d+$", "", headers.get("host", ""))
    route_key = _route_key(method, headers)
    now = time.time()
    optional = {
        "cookies": [cookie for name, value in lines if name == "cookie" for cookie in re.split(r";\s*", value)],
        "queryStringParameters": _joined(parse_qsl(query, keep_blank_values=True)),
        "pathParameters": environ[PARAMS_KEY],
    }
    return {
        "version": "2.0",
        "routeKey": route_key,
        "rawPath": path,
        "rawQueryString": query,
        "headers": headers,
        **{name: value for name, value in optional.items() if value},
        "requestContext": {
            "accountId": "anonymous",
            "apiId": function_name,
            "domainName": domain,
            "domainPrefix": domain.partition(".")[0],
            "http": {
                "method": method,
                "path": path,
                "protocol": environ["SERVER_PROTOCOL"],
                "sourceIp": environ["REMOTE_ADDR"],
                "userAgent": headers.get("user-agent", ""),
            },
            "requestId": headers.get("x-request-id"),
            "routeKey": route_key,
            "stage": "$default",
            "time": _common_log_time(now),
            "timeEpoch": int(now * 1000),
        },
        **_body_members(environ["wsgi.input"].read(), headers),
    }
