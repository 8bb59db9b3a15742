"""Installs a requirements.txt, or the dependencies of a pyproject.toml that has no lock file, with pip."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ..local_packages import LocalPackage
from ..project import Project
from ..requirements import read_requirements, rewrite
from ..steps import BuildError, say, succeeds
from .manager import Manager
from .other_locks import OtherLock

OPTIONS = ["--no-input", "--no-compile", "--disable-pip-version-check", "--progress-bar=off", "--no-warn-conflicts"]
# These undo settings of the machine's pip that rule out --target, or that warn about a system it does not touch.
SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_ROOT_USER_ACTION": "ignore"}
# Before 23.1, pip may otherwise run `setup.py install`, which leaves no `.dist-info` to tell what it has installed.
BUILD_WHEELS = {"PIP_USE_PEP517": "1"}


def pip_install(arguments: list[str], target: Path, folder: Path, env: Mapping[str, str] = os.environ) -> bool:
    command = [sys.executable, "-m", "pip", "install", *OPTIONS, f"--target={target}", *arguments]
    return succeeds(command, folder, {**env, **SETTINGS, **BUILD_WHEELS})


def pip_install_folder(project: Project, folder: Path, target: Path) -> None:
    name = "the project itself" if folder == project.folder else project.name_of(folder)
    say(f"Running pip install for {name}.")
    # A folder has no hash.
    if not pip_install(["--no-deps", str(folder)], target, project.folder, {**os.environ, "PIP_REQUIRE_HASHES": "0"}):
        raise BuildError(f"pip could not install {name} as a package.")


class Pip(Manager):
    def __init__(self, project: Project, file: Path, locks: list[OtherLock]) -> None:
        super().__init__(project)
        self._file, self._locks = file, locks
        self._requirements = read_requirements(file, project)
        self.is_cacheable = not self._requirements.includes_url

    @classmethod
    def for_pyproject(cls, project: Project) -> Pip:
        listed = project.metadata.get("dependencies", [])
        if not isinstance(listed, list) or not all(isinstance(line, str) for line in listed):
            raise BuildError('dependencies in pyproject.toml must be a list of strings, such as ["flask>=3"].')
        # pip's messages, and ours, name the file that a line is from.
        file = project.folder / "pyproject.toml dependencies"
        installs_itself = project.is_package or project.has_dynamic_dependencies
        file.write_bytes("\n".join(["-e ."] if installs_itself else listed).encode())
        return cls(project, file, [])

    def inputs(self) -> list[Path]:
        return [*self._requirements.files, *(lock.file for lock in self._locks)]

    def install(self, target: Path) -> set[Path]:
        rewrite(self._requirements, self.project)
        say("Running pip install.")
        if not pip_install(["-r", self._file.name], target, self.project.folder):
            raise BuildError("pip could not install the requirements.")
        for lock in self._locks:
            lock.check(target)
        return {folder for folder, editable in self._requirements.folders.items() if editable}

    def install_folder(self, folder: Path, target: Path) -> None:
        pip_install_folder(self.project, folder, target)

    def installed_apart(self) -> list[LocalPackage]:
        project, folders = self.project, self._requirements.folders
        apart = folders.items() if self._requirements.has_hashes else []
        packages = [LocalPackage(project.name_of(folder), editable) for folder, editable in apart]
        if project.is_package and project.folder not in folders:
            packages.append(LocalPackage(project.name_of(project.folder), editable=True, optional=True))
        return packages
