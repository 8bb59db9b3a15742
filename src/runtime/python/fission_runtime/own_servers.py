"""An `app.run()` or `uvicorn.run(app)` at the top of a module would never return, so during a load it does nothing."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

#: These are the modules whose `run` starts a server, with the class that has it.
RUNNERS = {"flask": "Flask", "uvicorn": None}


def _disarm(module: ModuleType) -> None:
    name = RUNNERS[module.__name__]
    owner: Any = getattr(module, name, None) if name else module
    if not callable(run := getattr(owner, "run", None)):
        return

    @functools.wraps(run)
    def run_unless_loading(*arguments: object, **options: object) -> object:
        is_loading = _FINDER in sys.meta_path and threading.current_thread() is threading.main_thread()
        return None if is_loading else run(*arguments, **options)

    owner.run = run_unless_loading


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _disarm(module)


class _Finder:
    """A function may bring its own copies, which are imported only as it loads."""

    def find_spec(self, name: str, _path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name in RUNNERS else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(spec.loader.name, spec.loader.path)
        return spec


_FINDER = _Finder()


@contextmanager
def without_own_servers() -> Iterator[None]:
    sys.meta_path.insert(0, _FINDER)
    try:
        yield
    finally:
        sys.meta_path.remove(_FINDER)
