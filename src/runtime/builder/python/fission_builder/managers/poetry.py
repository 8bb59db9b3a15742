"""Installs a project with Poetry."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..distributions import distributions_in
from ..local_packages import LocalPackage
from ..manifests import normalized, read_toml, table, tables
from ..project import not_uploaded
from ..steps import BuildError, say, succeeds
from ..trees import merge, new_folder
from ..virtual_env import InstallEnv
from .manager import Manager
from .pip import pip_install_folder
from .tools import POETRY, installed_tool

# Nobody is there to unlock a keyring.
SETTINGS = {"POETRY_KEYRING_ENABLED": "false", "POETRY_VIRTUALENVS_CREATE": "false"}
OPTIONS = ["--only=main", "--no-root", "--no-interaction", "--no-ansi"]


class Poetry(Manager):
    def inputs(self) -> list[Path]:
        return [self.project.folder / name for name in ("pyproject.toml", "poetry.lock", "poetry.toml")]

    def install(self, target: Path) -> set[Path]:
        self._check_paths()
        poetry = installed_tool(POETRY, self.project.scratch)
        into = InstallEnv(new_folder(self.project.scratch))
        env = {**self._settings_of_pip(), **into.env.activated(), **SETTINGS}
        # In Conda's base environment, Poetry would overlook the virtual one.
        env.pop("CONDA_DEFAULT_ENV", None)
        say("Running poetry install.")
        if not succeeds([poetry.python, "-I", "-m", "poetry", "install", *OPTIONS], self.project.folder, env):
            raise BuildError("Poetry could not install the project's packages.")
        editable, folders = self._take_out_folders(into)
        into.move_packages(target)
        for folder in folders:
            alone = new_folder(self.project.scratch)
            self.install_folder(folder, alone)
            merge(alone, target)
        return editable

    def install_folder(self, folder: Path, target: Path) -> None:
        pip_install_folder(self.project, folder, target)

    def installed_apart(self) -> list[LocalPackage]:
        folder = self.project.folder
        # Many apps only ever see `poetry install --no-root`, and without a `src` folder they need no more.
        own = LocalPackage(self.project.name_of(folder), editable=True, optional=not (folder / "src").is_dir())
        return [own] if self.project.is_package else []

    def _take_out_folders(self, into: InstallEnv) -> tuple[set[Path], list[Path]]:
        """Poetry cannot be told to ignore `develop`, nor to install one folder alone, so pip installs those again."""
        editable, folders = set(), []
        for distribution in distributions_in(into.env.site_packages):
            folder = distribution.local_origin
            if folder and folder.is_dir():
                folders.append(folder)
                if distribution.is_editable:
                    editable.add(folder)
                distribution.uninstall()
        return editable, folders

    def _check_paths(self) -> None:
        lock = read_toml(self.project.folder / "poetry.lock")
        declared = self.project.tool("poetry", "dependencies")
        paths = [("pyproject.toml", table(declared, name).get("path")) for name in declared]
        for package in tables(lock, "package"):
            source = table(package, "source")
            # Before Poetry 2, a lock file did not say which of its packages are for development.
            if source.get("type") in ("directory", "file") and "main" in package.get("groups", []):
                paths.append(("poetry.lock", source.get("url")))
        for listed_in, path in paths:
            if path and not self.project.has_uploaded(self.project.folder / path):
                raise not_uploaded(path, listed_in)

    def _settings_of_pip(self) -> dict[str, str]:
        """An environment's credentials for pip count for the project's sources on the same server."""
        settings = {"REQUESTS_CA_BUNDLE": os.environ["PIP_CERT"]} if os.environ.get("PIP_CERT") else {}
        urls = " ".join(os.environ.get(name, "") for name in ("PIP_EXTRA_INDEX_URL", "PIP_INDEX_URL")).split()
        for source in tables(self.project.tool("poetry"), "source"):
            wanted = urlsplit(str(source.get("url", "")))
            prefix = f"POETRY_HTTP_BASIC_{normalized(str(source.get('name'))).upper()}"
            for url in map(urlsplit, urls):
                if url.username and (url.scheme, url.netloc.rpartition("@")[2]) == (wanted.scheme, wanted.netloc):
                    settings[f"{prefix}_USERNAME"] = unquote(url.username)
                    settings[f"{prefix}_PASSWORD"] = unquote(url.password or "")
        return settings
