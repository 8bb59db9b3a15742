"""Tells from its parameters how something wants to be called, and which of a module's names is the function."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

from .failures import FunctionFaultError
from .sources import gives_reply, source_of

#: A `plain` function takes nothing, and reads `flask.request`.
Shape = Literal["plain", "wsgi", "asgi", "lambda"]

DEFAULT_NAMES = ("main", "app", "application", "handler", "lambda_handler")
LAMBDA_NAMES = ("lambda_handler", "handler")
FACTORY_NAMES = ("create_app", "make_app", "create_application", "get_app", "get_application")
#: Objects of these classes are apps under any name. A router or a blueprint looks alike, but is only a part of one.
APP_CLASSES = ("Starlette", "Flask", "Quart", "Litestar")
ASGI_FRAMEWORKS = ("starlette", "quart", "litestar", "django.core.asgi")


@dataclass
class Target:
    function: Callable[..., Any]
    shape: Shape


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _required(parameters: list[inspect.Parameter]) -> list[str]:
    return [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]


def shape_of(function: Callable[..., object], name: str = "", signature: str | None = None) -> Shape | None:
    parameters = _parameters(function)
    required = [argument.lstrip("_") for argument in _required(parameters)]
    kinds = [p.kind for p in parameters if p.kind <= p.VAR_POSITIONAL]
    takes_two = len(required) <= 2 and (len(kinds) >= 2 or inspect.Parameter.VAR_POSITIONAL in kinds)
    if takes_two and not hasattr(function, "wsgi_app"):
        by_names = required[:1] in (["event"], ["evt"]) or required[1:] in (["context"], ["ctx"])
        if by_names or name == "lambda_handler" or signature == "lambda":
            return "lambda"
    by_count: dict[int, Shape] = {0: "plain", 2: "wsgi", 3: "asgi"}
    shape = by_count.get(len(required))
    if shape == "asgi" and inspect.isfunction(function) and not inspect.iscoroutinefunction(function):
        # A plain function may still return an app's coroutine.
        return shape if required[0] == "scope" else None
    return shape


def target_of(function: Callable[..., object], name: str, signature: str | None, filename: str) -> Target:
    if shape := shape_of(function, name, signature):
        return Target(function, shape)
    count = len(_required(_parameters(function)))
    raise FunctionFaultError(
        f"The function in {filename} takes {count} argument(s). It must take none and use "
        "flask.request, or be a WSGI app, an ASGI app or a Lambda handler."
    )


def _is_app_object(value: object) -> bool:
    # Asking a proxy such as `flask.request` for anything but its type would raise.
    return any(base.__name__ in APP_CLASSES for base in type(value).__mro__)


def _starts_server(module: ModuleType, function: Callable[..., object]) -> bool:
    names = set(getattr(getattr(function, "__code__", None), "co_names", ()))
    runs_own_app = any(hasattr(module, name) for name in FACTORY_NAMES) and {"run", "serve"} & names
    return bool("uvicorn" in names or (runs_own_app and names.intersection(FACTORY_NAMES))) and not gives_reply(
        function
    )


def _stands_alone(target: Target, app: object) -> bool:
    """Beside an ASGI app, a `main` is often one of its routes or a program, and a handler only adapts it."""
    if target.shape != "plain":
        return target.shape == "wsgi"
    function, source = target.function, source_of(target.function)
    is_endpoint = any(getattr(route, "endpoint", None) is function for route in getattr(app, "routes", None) or ())
    if is_endpoint or re.search(r"(?m)^@[\w.]+\((path=)?'[/']", source):
        return False
    return gives_reply(function) or bool(re.search(r"\brequest\.", source))


def seems_factory(function: Callable[..., object]) -> bool:
    """A plain function may be called `create_app` too, and must not run without a call."""
    names_app = rf"({'|'.join(APP_CLASSES)})\b|get_[aw]sgi_application|\.(register_blueprint|init_app)\("
    return bool(re.search(names_app, source_of(function))) or any(name in sys.modules for name in ASGI_FRAMEWORKS)


def default_callables(module: ModuleType, signature: str | None) -> dict[str, Callable[..., object]]:
    names = (*LAMBDA_NAMES, *DEFAULT_NAMES) if signature == "lambda" else DEFAULT_NAMES
    return {name: value for name in names if callable(value := getattr(module, name, None))}


def default_target(module: ModuleType, signature: str | None, *, allows_plain: bool) -> Target | None:
    targets = []
    for name, function in default_callables(module, signature).items():
        shape = shape_of(function, name, signature)
        if shape and (shape != "plain" or (allows_plain and not _starts_server(module, function))):
            targets.append(Target(function, shape))
    handlers = [target for target in targets if target.shape == "lambda"]
    # An `app` that takes an event is a router of events, and the handler is what sets it up for a call.
    named = [getattr(module, name, None) for name in LAMBDA_NAMES]
    handlers.sort(key=lambda target: all(target.function is not each for each in named))
    if signature == "lambda" and handlers:
        return handlers[0]
    # Beside a Flask app, a `main` is one of its routes or starts the development server.
    if flask_app := next((target for target in targets if hasattr(target.function, "wsgi_app")), None):
        return flask_app
    if app := next((target for target in targets if target.shape == "asgi"), None):
        return targets[0] if _stands_alone(targets[0], app.function) else app
    if targets:
        return handlers[0] if targets[0].shape == "lambda" else targets[0]
    others = {id(value): value for value in vars(module).values() if _is_app_object(value)}
    return as_app(*others.values()) if len(others) == 1 else None


def default_factory(module: ModuleType) -> Callable[[], object] | None:
    factories = (getattr(module, name, None) for name in FACTORY_NAMES)
    return next((factory for factory in factories if callable(factory) and shape_of(factory) == "plain"), None)


def as_app(value: object) -> Target | None:
    """Judges what a factory has made."""
    if not callable(value):
        return None
    shape = shape_of(value)
    return Target(value, shape) if shape and shape != "plain" else None
