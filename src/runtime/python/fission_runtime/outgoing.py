"""Readies the process for a function's calls to others. This mirrors node/calls/prepare-calls.ts."""

from __future__ import annotations

import http.client
import os
import re
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

from .call import Request

PARENT_HEADER = "X-Fission-Call-Parent"
TRACEPARENT = re.compile(r"[\da-f-]{55}")

#: The running code serves this request.
serving: ContextVar[Request | None] = ContextVar("serving", default=None)


def prepare_calls(given: Mapping[str, str]) -> None:
    url, token = given.get("FISSION_CALL_URL"), given.get("FISSION_CALL_TOKEN")
    if url and token:
        _bypass_proxies(urlsplit(url).hostname or "")
        _name_parent_in_http_client(f"Bearer {token}")


def _bypass_proxies(host: str) -> None:
    """A proxy for the way out of the cluster cannot reach the router, and must not see the token."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        return
    lower, upper = os.environ.get("no_proxy"), os.environ.get("NO_PROXY")
    for name, hosts in (("no_proxy", lower or upper), ("NO_PROXY", upper or lower)):
        os.environ[name] = hosts if hosts == "*" else ",".join(filter(None, [hosts, host]))


def _name_parent_in_http_client(authorization: str) -> None:
    """urllib, urllib3 and requests all write their headers through this method."""
    put_header = http.client.HTTPConnection.putheader

    def putheader(self: http.client.HTTPConnection, header: Any, *values: Any) -> None:  # noqa: ANN401
        put_header(self, header, *values)
        if values == (authorization,) and (request := serving.get()):
            trace = TRACEPARENT.fullmatch(request.header("traceparent") or "")
            depth = request.header("x-fission-call-depth") or "0"
            put_header(self, PARENT_HEADER, f"{depth}~{trace.group() if trace else ''}")

    http.client.HTTPConnection.putheader = putheader  # type: ignore[method-assign]
