"""Installs a project, or a member of a workspace, with uv."""

from __future__ import annotations

import os
import re
import sys
from functools import cached_property
from pathlib import Path

from ..manifests import read_toml, table, tables
from ..project import Project, not_uploaded
from ..steps import BuildError, say, succeeds
from ..trees import files_below, new_folder
from ..virtual_env import InstallEnv
from .manager import Manager
from .tools import UV, installed_tool

SETTINGS = {"UV_PYTHON_DOWNLOADS": "never", "UV_NO_PROGRESS": "1", "UV_LINK_MODE": "copy", "UV_COMPILE_BYTECODE": "0"}
# The builder decides these itself.
OVERRULED = re.compile(r"UV_(FROZEN|LOCKED|PYTHON|MANAGED_PYTHON|PYTHON_PREFERENCE|PROJECT|WORKING_DIR\w*)")
INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
FROM_PIP = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
    "PIP_CERT": "SSL_CERT_FILE",
}
PATH_SOURCES = ("editable", "directory", "path", "virtual")


def workspace_root(project: Project) -> Path:
    """Gives the folder of the workspace that the project is a member of, or else its own."""
    for root in project.folder.parents:
        if not root.is_relative_to(project.source):
            break
        workspace = table(read_toml(root / "pyproject.toml"), "tool", "uv", "workspace")
        members, excluded = (_matches(root, workspace.get(key, [])) for key in ("members", "exclude"))
        if project.folder in members - excluded:
            return root
    return project.folder


def _matches(root: Path, patterns: list[str]) -> set[Path]:
    relative = [pattern for pattern in map(os.path.normpath, patterns) if pattern != "." and pattern[0] != os.sep]
    return {path.resolve() for pattern in relative for path in root.glob(pattern)}


class Uv(Manager):
    def __init__(self, project: Project, root: Path) -> None:
        super().__init__(project)
        self._root, self._lock = root, root / "uv.lock"

    def inputs(self) -> list[Path]:
        names = ("pyproject.toml", "uv.toml", "uv.lock")
        return [file for file in files_below(self.project.source) if file.name in names]

    def install(self, target: Path) -> set[Path]:
        self._check_paths()
        into = InstallEnv(new_folder(self.project.scratch))
        env = {**self._variables, "UV_PROJECT_ENVIRONMENT": str(into.env.folder), "VIRTUAL_ENV": str(into.env.folder)}
        mode = self._lock_mode()
        say("Running uv sync.")
        command = [self._uv, "sync", *mode, "--no-default-groups", "--no-editable", f"--python={into.env.python}"]
        if not succeeds(command, self.project.folder, env):
            if mode == ["--locked"]:
                raise BuildError('uv could not install from uv.lock. If it is out of date, run "uv lock".')
            raise BuildError("uv could not install the project's packages.")
        into.move_packages(target)
        # By now there is a lock file, even if none was uploaded.
        return {(self._root / path).resolve() for kind, path in self._paths() if kind == "editable"}

    def install_folder(self, folder: Path, target: Path) -> None:
        into = InstallEnv(new_folder(self.project.scratch))
        say(f"Running uv pip install for {self.project.name_of(folder)}.")
        command = [self._uv, "pip", "install", "--no-deps", f"--python={into.env.python}", str(folder)]
        if not succeeds(command, self.project.folder, self._variables):
            raise BuildError(f"uv could not install {self.project.name_of(folder)} as a package.")
        into.move_packages(target)

    def _check_paths(self) -> None:
        declared = self.project.tool("uv", "sources")
        if self._root == self.project.folder and not self.project.tool("uv", "workspace"):
            for name in declared:
                if table(declared, name).get("workspace") and name != self.project.metadata.get("name"):
                    raise not_uploaded(f"the workspace member {name}", "pyproject.toml")
        for _, path in self._paths():
            if not self.project.has_uploaded(self._root / path):
                raise not_uploaded(path, "uv.lock" if self._lock.is_file() else "pyproject.toml")

    def _lock_mode(self) -> list[str]:
        """uv calls a lock file out of date if the build merely has another index, so it is first checked without."""
        if not self._lock.is_file():
            return []
        env = {name: value for name, value in self._variables.items() if name not in INDEXES}
        command = [self._uv, "lock", "--check", "--offline", f"--python={sys.executable}"]
        return ["--frozen" if succeeds(command, self.project.folder, env, quietly=True) else "--locked"]

    def _paths(self) -> list[tuple[str, str]]:
        """Gives the kind of each local dependency, and its path from the root."""
        if self._lock.is_file():
            sources = [table(package, "source") for package in tables(read_toml(self._lock), "package")]
            return [(kind, str(source[kind])) for source in sources for kind in PATH_SOURCES if kind in source]
        declared = self.project.tool("uv", "sources")
        paths = [table(declared, name).get("path") for name in declared]
        return [("path", os.path.relpath(self.project.folder / path, self._root)) for path in paths if path]

    @cached_property
    def _uv(self) -> str:
        return str(installed_tool(UV, self.project.scratch).site_packages / "bin" / "uv")

    @cached_property
    def _variables(self) -> dict[str, str]:
        """An environment's settings for pip count for uv too, unless the build or the project has its own."""
        env = {name: value for name, value in os.environ.items() if not OVERRULED.fullmatch(name)}
        inherited = {ours: env[theirs] for theirs, ours in FROM_PIP.items() if env.get(theirs)}
        settings = read_toml(self._root / "uv.toml") or table(read_toml(self._root / "pyproject.toml"), "tool", "uv")
        names_default = "index-url" in settings or any(index.get("default") for index in tables(settings, "index"))
        if names_default or "UV_DEFAULT_INDEX" in env:
            inherited.pop("UV_INDEX_URL", None)
        return {**inherited, **env, **SETTINGS}
