"""Finds the folder, the module and the name that a specialize request stands for."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from .declarations import declared_entrypoint, sam_handler
from .failures import FunctionFaultError
from .layouts import Module, find_module, likely_modules, top_module, top_scripts
from .protocol import SpecializeRequest
from .sources import may_define


@dataclass
class Entrypoint:
    #: This is the top of the uploaded files, where the packages are.
    tree: Path
    #: The function works in this folder, which is the tree unless it has a workspace.
    folder: Path
    #: The function is in the first of these that has one.
    modules: Iterable[Module]
    #: None stands for the usual names.
    attribute: str | None = None
    #: The entrypoint ends in `()`.
    is_factory: bool = False


def unclear(folder: Path, problem: str) -> FunctionFaultError:
    names = ", ".join(script.name for script in top_scripts(folder)[:20]) or "none"
    return FunctionFaultError(
        f"{problem} Set the entrypoint to module:name, or give the function a command. "
        f"Files in the top folder: {names}."
    )


def _dotted(entrypoint: str) -> str:
    """People also write `app:app`, as for Gunicorn, and `src/main.py`."""
    return re.sub(r"[:/\\]", ".", re.sub(r"\.py(?=$|:)", "", entrypoint.removesuffix("()")))


def _named(entrypoint: str, folder: Path, roots: list[Path]) -> tuple[Iterable[Module], str | None]:
    dotted = _dotted(entrypoint)
    module, _, attribute = dotted.rpartition(".")
    readings: list[tuple[str, str | None]] = [(dotted, None), (module, attribute)]
    if ":" in entrypoint:
        path, _, attributes = entrypoint.removesuffix("()").partition(":")
        readings.append((_dotted(path), attributes))
    for root in roots:
        for name, rest in readings:
            if file := find_module(root, name):
                return [Module(root, file, allows_plain=True)], rest or None
        # A name alone means one in the usual module, rather than a module in `src`.
        if attribute and not module and (top := top_module(folder)) and may_define(top, attribute):
            return [Module(folder, top, allows_plain=True)], attribute
    if module:
        raise unclear(folder, f'The entrypoint "{dotted}" names no module.')
    return likely_modules(folder), attribute or None


def _in_folder(tree: Path, folder: Path, entrypoint: str) -> Entrypoint:
    roots = [folder, folder / "src"]
    entrypoint = entrypoint or declared_entrypoint(folder) or ""
    if not entrypoint and (handler := sam_handler(folder)):
        roots, entrypoint = [handler[0]], handler[1]
    return Entrypoint(tree, folder, *_named(entrypoint, folder, roots), is_factory=entrypoint.endswith("()"))


def _make_folder_beside(file: Path) -> Path:
    try:
        return Path(tempfile.mkdtemp(prefix=f"{file.name}-", dir=file.parent))
    except OSError:
        return Path(tempfile.mkdtemp(prefix="fission-function-")).resolve()


def find_entrypoint(spec: SpecializeRequest) -> Entrypoint:
    """A single file is first saved under its uploaded name, in a folder of its own."""
    code = Path(spec.filepath).resolve()
    if code.is_dir():
        folder = (code / spec.workspace).resolve()
        if not (folder.is_dir() and folder.is_relative_to(code)):
            raise FunctionFaultError(f'The workspace "{spec.workspace}" is not a folder of the uploaded code.')
        return _in_folder(code, folder, spec.entrypoint)
    if not code.is_file():
        raise FunctionFaultError(f"There is no code at {spec.filepath}.")
    stem = PureWindowsPath(spec.filename or "").name.removesuffix(".py").strip(".") or "main"
    folder = _make_folder_beside(code)
    file = folder / f"{stem}.py"
    file.write_bytes(code.read_bytes())
    dotted = _dotted(spec.entrypoint)
    attribute = None if dotted in ("", stem) or spec.entrypoint.endswith(".py") else dotted.rpartition(".")[2]
    return Entrypoint(folder, folder, [Module(folder, file, True)], attribute, spec.entrypoint.endswith("()"))
