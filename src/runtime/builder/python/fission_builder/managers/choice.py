"""Picks the package manager that a project uses."""

from __future__ import annotations

import importlib.util
import re
import sys
from dataclasses import replace
from pathlib import Path

from ..manifests import read_toml, save_as_plain_utf8
from ..project import Project
from ..requirements import lines_of
from ..steps import BuildError, say
from ..trees import files_below
from .manager import Manager
from .other_locks import EXPORT_COMMANDS, other_locks_in
from .pip import Pip
from .poetry import Poetry
from .uv import Uv, workspace_root

TOML_FILES = ("pyproject.toml", "uv.lock", "uv.toml", "poetry.lock", "poetry.toml")
MANIFESTS = ("requirements.txt", "pyproject.toml", "uv.lock", "poetry.lock", *EXPORT_COMMANDS)


def choose_manager(source: Path, member: Path, scratch: Path) -> Manager | None:
    """A folder of a monorepo that lists no packages itself gets those of the nearest folder above it that does."""
    for file in files_below(source):
        if file.name in TOML_FILES and file.is_file():
            save_as_plain_utf8(file)
    for folder in (member, *member.parents, *_sam_function_folder(member)):
        if folder.is_relative_to(source) and any((folder / name).is_file() for name in MANIFESTS):
            if importlib.util.find_spec("pip") is None:
                raise BuildError(f"{sys.executable} has no pip. Install it, as with: {sys.executable} -m ensurepip")
            if manager := _manager_for(Project(source, folder, {}, scratch)):
                return manager
    return None


def _sam_function_folder(project: Path) -> list[Path]:
    """A project of AWS SAM keeps its requirements there. One with several functions is deployed folder by folder."""
    templates = [file for name in ("template.yaml", "template.yml") if (file := project / name).is_file()]
    text = templates[0].read_text("utf-8", "replace") if templates else ""
    folders = {(project / uri).resolve() for uri in re.findall(r"""(?m)^\s+CodeUri:[ \t]*["']?([\w./-]+)""", text)}
    return list(folders) if len(folders) == 1 else []


def _manager_for(project: Project) -> Manager | None:
    folder = project.folder
    requirements = folder / "requirements.txt"
    has_requirements = requirements.is_file() and any(lines_of(requirements))
    locks = [name for name in ("uv.lock", "poetry.lock") if (folder / name).is_file()]
    try:
        project = replace(project, pyproject=read_toml(folder / "pyproject.toml"))
    except BuildError as error:
        if locks or not has_requirements:
            raise
        say(f"{error} Only requirements.txt is installed.")
    if locks and not (folder / "pyproject.toml").is_file():
        raise BuildError(f"{locks[0]} cannot be installed without its pyproject.toml, which was not uploaded.")

    root = workspace_root(project) if project.metadata else folder
    if root != folder:
        locks = ["uv.lock"] if (root / "uv.lock").is_file() else []
    # Running uv or Poetry in a project that lists its packages elsewhere leaves a lock file that locks none of them.
    is_locked = bool(locks) and (project.declares_dependencies or bool(project.tool("uv", "workspace")))
    mismatch = project.python_mismatch()
    if has_requirements and not is_locked:
        if mismatch:
            say(mismatch)
        return Pip(project, requirements, other_locks_in(folder))
    if mismatch:
        raise BuildError(mismatch)
    if not is_locked and (others := other_locks_in(folder)):
        raise others[0].unsupported()
    return _manager_for_pyproject(project, root, locks)


def _manager_for_pyproject(project: Project, root: Path, locks: list[str]) -> Manager | None:
    if not (project.metadata or project.tool("poetry") or project.tool("uv", "workspace")):
        return None
    if len(locks) > 1:
        raise BuildError("There is both a uv.lock and a poetry.lock. Delete one, or list it in .fissionignore.")
    # Without a lock file, pip would still ask the public index for what these settings find elsewhere.
    needs_uv = root != project.folder or project.tool("uv") or (project.folder / "uv.toml").is_file()
    needs_poetry = project.tool("poetry") and (
        not project.metadata or project.tool("poetry").keys() & {"dependencies", "source"}
    )
    if locks == ["poetry.lock"] or (needs_poetry and not locks):
        return Poetry(project)
    if locks or needs_uv:
        return Uv(project, root)
    return Pip.for_pyproject(project) if project.declares_dependencies or project.is_package else None
