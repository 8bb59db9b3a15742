"""Imports a function's modules, with its own packages ahead of the runtime's."""

from __future__ import annotations

import gc
import importlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from .failures import PACKAGES_FOLDER, FunctionFaultError
from .layouts import Module

OBJECTS_BETWEEN_COLLECTIONS = 100_000
FLASK_PACKAGES = ("flask", "werkzeug", "jinja2", "markupsafe", "itsdangerous", "click", "blinker")


def extend_import_path(tree: Path, folder: Path) -> None:
    """The function's modules come before installed packages, but after the standard library that the runtime needs."""
    packages = tree / PACKAGES_FOLDER
    installed = {*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib")}
    position = next((index for index, entry in enumerate(sys.path) if entry in installed), len(sys.path))
    sys.path[position:position] = [str(folder), str(packages)]
    if packages.is_dir():
        known = len(sys.path)
        site.addsitedir(str(packages))
        # The folders that .pth files name are the function's too, so they move up to its packages.
        added = [entry for entry in sys.path[known:] if entry not in installed]
        after_packages = sys.path.index(str(packages)) + 1
        sys.path[after_packages:] = dict.fromkeys([*added, *sys.path[after_packages:]])
    # With its own version of any part of Flask, a function gets a fresh import of all, so that the parts agree.
    if any((packages / name).is_dir() for name in FLASK_PACKAGES):
        for name in [name for name in sys.modules if name.partition(".")[0] in FLASK_PACKAGES]:
            del sys.modules[name]


@contextmanager
def rare_collections() -> Iterator[None]:
    """Nearly all that an import makes stays alive, so looking for garbage every few hundred objects only costs time."""
    usual = gc.get_threshold()
    rare = (OBJECTS_BETWEEN_COLLECTIONS, usual[1], usual[2])
    gc.set_threshold(*rare)
    try:
        yield
    finally:
        # This moves all to the oldest generation without a look at it. The function may have frozen objects itself.
        if gc.get_freeze_count() == 0:
            gc.freeze()
            gc.unfreeze()
        # The function may have chosen thresholds of its own.
        if gc.get_threshold() == rare:
            gc.set_threshold(*usual)


def import_module(module: Module, folder: Path) -> ModuleType:
    root, file = module.root, module.file
    parts = file.relative_to(root).with_suffix("").parts
    name = ".".join(parts).removesuffix(".__init__")
    if root != folder:
        sys.path.insert(sys.path.index(str(folder)), str(root))
    if len(parts) > 1:
        # As when the file is run as a script, it can import its neighbours, and in src its own package.
        sys.path += dict.fromkeys([str(file.parent), *([str(root / "src")] if parts[0] == "src" else [])])
    top = importlib.util.find_spec(parts[0]) if "." not in parts[0] else None
    places = [top.origin or "", *(top.submodule_search_locations or [])] if top else []
    if any(Path(place).is_relative_to(root) for place in places):
        return importlib.import_module(name)
    # Its name, such as `email` or `queue`, belongs to another module.
    spec = importlib.util.spec_from_file_location("fission_function", file)
    if spec is None or spec.loader is None:
        raise FunctionFaultError(f"{file.name} cannot be imported.")
    imported = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(imported)
    return imported
