"""What the builder knows of a project before it installs anything."""

from __future__ import annotations

import importlib
import os
import platform
from dataclasses import dataclass
from pathlib import Path

from .manifests import Table, table
from .steps import BuildError


@dataclass(frozen=True)
class Project:
    #: This is the top of the upload. Package managers work below it, so what they leave behind stays out of the output.
    source: Path
    folder: Path
    pyproject: Table
    #: This folder is removed after the build.
    scratch: Path

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.source)).as_posix()

    def has_uploaded(self, path: Path) -> bool:
        return path.exists() and path.resolve().is_relative_to(self.source)

    def tool(self, *keys: str) -> Table:
        return table(self.pyproject, "tool", *keys)

    @property
    def metadata(self) -> Table:
        return table(self.pyproject, "project")

    @property
    def has_dynamic_dependencies(self) -> bool:
        return "dependencies" in self.metadata.get("dynamic", [])

    @property
    def declares_dependencies(self) -> bool:
        for_poetry = self.tool("poetry", "dependencies").keys() - {"python"}
        return bool(self.metadata.get("dependencies") or self.has_dynamic_dependencies or for_poetry)

    @property
    def is_package(self) -> bool:
        """Tells whether the project is meant to be installed, or only lists what its scripts need."""
        if self.tool("poetry").get("package-mode") is False or self.tool("uv").get("package") is False:
            return False
        if not self.metadata and not self.tool("poetry"):
            return False
        if table(self.pyproject, "build-system").get("build-backend", "").startswith("poetry.") or (
            self.tool("poetry") and "build-system" not in self.pyproject
        ):
            return self._has_poetry_package
        return (
            "build-system" in self.pyproject
            or (self.folder / "setup.py").is_file()
            or any(self.folder.glob("src/*/__init__.py"))
        )

    @property
    def _has_poetry_package(self) -> bool:
        """`poetry init` declares a package even where there is none, and such apps are installed with --no-root."""
        name = str(self.metadata.get("name") or self.tool("poetry").get("name", ""))
        module = name.lower().replace("-", "_").replace(".", "_")
        places = (self.folder / parent / f"{module}{ending}" for parent in ("", "src") for ending in ("", ".py"))
        return "packages" in self.tool("poetry") or any(place.exists() for place in places)

    def python_mismatch(self) -> str | None:
        """Says so if `requires-python` rules out the interpreter that builds and runs the function."""
        wanted, ours = self.metadata.get("requires-python"), platform.python_version()
        if wanted is None:
            return None
        specifiers = importlib.import_module("pip._vendor.packaging.specifiers")
        try:
            if specifiers.SpecifierSet(str(wanted)).contains(ours.rstrip("+"), prereleases=True):
                return None
        except ValueError:
            return f'requires-python in pyproject.toml is "{wanted}", which is no range of versions such as ">=3.9".'
        return (
            f'requires-python in pyproject.toml is "{wanted}", but this environment has Python {ours}. Widen it, or '
            "give the platform another Python, with --python on one machine or an image on Kubernetes."
        )


def not_uploaded(path: str, listed_in: str) -> BuildError:
    return BuildError(
        f"{listed_in} depends on {path}, which is not among the uploaded files. Deploy a folder that holds both, with "
        "--workspace naming the app's folder in it, and check that .gitignore and .fissionignore do not leave it out."
    )
