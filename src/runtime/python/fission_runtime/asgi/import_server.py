"""Imports uvicorn so that neither it nor a function ever gets the other's copy of a package."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING

from ..failures import FunctionFaultError

if TYPE_CHECKING:
    from .server import AsgiServer

NEEDED = ("uvicorn", "httptools", "websockets", "click", "h11", "typing_extensions")
#: uvicorn imports these if it can, for features that are not used here.
UNWANTED = ("watchfiles", "a2wsgi")
#: This module is imported before a function's folders are added.
RUNTIME_PATH = list(sys.path)


class _RuntimeFinder:
    def find_spec(self, name: str, _path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, RUNTIME_PATH) if name in NEEDED else None
        if spec is None and name in NEEDED + UNWANTED:
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)
        return spec


def _take_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in NEEDED + UNWANTED}


def import_server() -> type[AsgiServer]:
    """The server's modules hold on to each other, and go on working once they have left `sys.modules`."""
    others = _take_modules()
    finder = _RuntimeFinder()
    sys.meta_path.insert(0, finder)
    try:
        from .server import AsgiServer
    except ImportError as error:
        raise FunctionFaultError(
            f"An ASGI app needs the runtime's own uvicorn, httptools and websockets, which {sys.executable} lacks "
            f"({error}). On one machine, restart fission-bundle where pip can reach a package index."
        ) from None
    finally:
        sys.meta_path.remove(finder)
        _take_modules()
        sys.modules.update(others)
    return AsgiServer
