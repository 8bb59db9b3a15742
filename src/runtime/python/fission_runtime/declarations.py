"""Reads the entrypoint that a project names in the settings of another tool."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from .failures import FunctionFaultError
from .layouts import MAKES_APP, SeveralAppsError, find_module, top_module
from .shapes import DEFAULT_NAMES
from .sources import has_main_guard, may_define, read_text

USES_WSGI = r"(?m)^\s*(from|import) flask\b|start_response|get_wsgi_application"
USES_ASGI = r"(?m)^\s*(from|import) (fastapi|uvicorn)\b"


def _has_own_function(file: Path) -> bool:
    """A project that has a `main()` or a WSGI app in the usual place has been fitted to this platform."""
    text = read_text(file)
    if re.search(USES_ASGI, text) or not may_define(file, *DEFAULT_NAMES):
        return False
    return bool(re.search(USES_WSGI, text)) or may_define(file, "main")


def declared_entrypoint(folder: Path) -> str | None:
    """Reads `entrypoint` of `[tool.fastapi]`."""
    text = read_text(folder / "pyproject.toml")
    if "entrypoint" not in text or "fastapi" not in text:
        return None
    # The declared app does come before a script that merely has a `main()`.
    file = top_module(folder)
    if file and _has_own_function(file) and (re.search(USES_WSGI, read_text(file)) or not has_main_guard(file)):
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        entrypoint = tomllib.loads(text).get("tool", {}).get("fastapi", {}).get("entrypoint")
    except tomllib.TOMLDecodeError as error:
        raise FunctionFaultError(f"pyproject.toml is not valid TOML: {error}") from None
    if entrypoint is None or isinstance(entrypoint, str):
        return entrypoint
    raise FunctionFaultError('In pyproject.toml, the entrypoint of [tool.fastapi] must be text such as "app.main:app".')


def sam_handler(folder: Path) -> tuple[Path, str] | None:
    """Returns the folder and the handler of the one function in a template of AWS SAM."""
    text = read_text(folder / "template.yaml") or read_text(folder / "template.yml")
    if not text:
        return None
    if (file := top_module(folder)) and (_has_own_function(file) or re.search(MAKES_APP, read_text(file))):
        return None

    def values(key: str) -> list[str]:
        return re.findall(rf"""(?m)^\s+{key}:[ \t]*["']?([\w./-]+)""", text)

    roots = [root for uri in values("CodeUri") or ["."] if (root := (folder / uri).resolve()).is_relative_to(folder)]
    found = {
        (root, handler): module
        for root in roots
        for handler in values("Handler")
        if (module := find_module(root, handler.replace("/", ".").rpartition(".")[0]))
    }
    if len(found) > 1:
        raise SeveralAppsError(folder, list(dict.fromkeys(found.values())))
    return next(iter(found), None)
