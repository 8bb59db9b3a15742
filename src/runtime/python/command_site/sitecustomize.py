"""Python imports this as it starts below a function's `command`, and so finds the function's packages."""

import importlib
import os
import site
import sys
from contextlib import suppress
from pathlib import Path


def _add_packages(packages: str) -> None:
    """They come after the standard library, as in a virtual environment, and before the interpreter's own."""
    installed = {*site.getsitepackages(), site.getusersitepackages()}
    position = next((index for index, entry in enumerate(sys.path) if entry in installed), len(sys.path))
    known = len(sys.path)
    site.addsitedir(packages)
    sys.path[position:] = [*sys.path[known:], *sys.path[position:known]]


def _run_hidden_one() -> None:
    """This file hides the interpreter's own sitecustomize, or the function's."""
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    this = sys.modules.pop(__name__)
    with suppress(ImportError):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this)


if folder := os.environ.get("FISSION_PYTHON_PACKAGES"):
    _add_packages(folder)
_run_hidden_one()
