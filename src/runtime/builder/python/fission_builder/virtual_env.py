"""Makes empty virtual environments of the builder's own Python."""

from __future__ import annotations

import os
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

from .trees import merge

ON_WINDOWS = os.name == "nt"


@dataclass(frozen=True)
class VirtualEnv:
    folder: Path

    @classmethod
    def create(cls, folder: Path) -> VirtualEnv:
        venv.create(folder, symlinks=not ON_WINDOWS)
        return cls(folder)

    @property
    def scripts(self) -> Path:
        return self.folder / ("Scripts" if ON_WINDOWS else "bin")

    @property
    def python(self) -> Path:
        return self.scripts / ("python.exe" if ON_WINDOWS else "python")

    @property
    def site_packages(self) -> Path:
        if ON_WINDOWS:
            return self.folder / "Lib" / "site-packages"
        return next(self.folder.glob(f"lib/*{sys.version_info.major}.{sys.version_info.minor}*/site-packages"))

    def activated(self, *more_scripts: Path) -> dict[str, str]:
        """Gives the build's variables, with this environment's Python first on PATH."""
        path = os.pathsep.join([str(self.scripts), *map(str, more_scripts), os.environ.get("PATH", os.defpath)])
        return {**os.environ, "VIRTUAL_ENV": str(self.folder), "PATH": path}


class InstallEnv:
    """uv and Poetry install only into a virtual environment, so they get one, and the packages are taken from it."""

    def __init__(self, folder: Path) -> None:
        self.env = VirtualEnv.create(folder)
        # Poetry keeps its clones in `src`, and uv locks the environment with `.lock`.
        self._own = {*folder.iterdir(), *self.env.scripts.iterdir(), folder / "src", folder / ".lock"}

    def move_packages(self, target: Path) -> None:
        """Lays them out as `pip install --target` does, with scripts in `bin` and data beside the modules."""
        merge(self.env.site_packages, target)
        for script in set(self.env.scripts.iterdir()) - self._own:
            (target / "bin").mkdir(exist_ok=True)
            script.replace(target / "bin" / script.name)
        for data in set(self.env.folder.iterdir()) - self._own:
            if data.is_dir():
                merge(data, target / data.name)
            else:
                data.replace(target / data.name)
