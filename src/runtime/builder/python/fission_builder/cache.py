"""Keeps installed and compiled packages for the function's next build."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from .manifests import Table
from .project import Project
from .trees import digest, digest_files, new_folder

# These differ from one build to the next, or concern only what follows the install.
PASSING_VARIABLES = re.compile(
    r"SRC_PKG|DEPLOY_PKG|(\w+_)?CACHE_DIR|BUILD_(COMMAND|ENTRYPOINT|HAS_COMMAND)|TMPDIR|TE?MP|(OLD)?PWD|SHLVL|_|HOSTNAME"
    r"|(FISSION|KUBERNETES)_\w+"
)
NAMES_FILES = re.compile(r"(PIP|UV)_\w*(CONSTRAINT|REQUIREMENT|OVERRIDE|CONFIG_FILE)")


@dataclass(frozen=True)
class Layer:
    """A layer is a part of `.packages` that is installed, kept and replaced as a whole."""

    folder: Path

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def notes(self) -> Table:
        return dict(json.loads((self.folder / "notes.json").read_bytes()))


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> Layer | None:
        layer = Layer(self._folder / key)
        return layer if layer.files.is_dir() and (layer.folder / "notes.json").is_file() else None

    def put(self, key: str, files: Path, notes: Table) -> Layer:
        """A layer appears and goes in one step, since a build may be killed at any time."""
        draft = Layer(new_folder(self._folder))
        shutil.move(files, draft.files)
        (draft.folder / "notes.json").write_text(json.dumps(notes))
        self._remove(self._folder / key)
        return Layer(draft.folder.rename(self._folder / key))

    def keep_only(self, layers: list[Layer]) -> None:
        for folder in set(self._folder.iterdir()) - {layer.folder for layer in layers}:
            self._remove(folder)

    def _remove(self, folder: Path) -> None:
        if folder.exists():
            trash = new_folder(self._folder)
            folder.rename(trash / "layer")
            shutil.rmtree(trash)


def surroundings_digest(project: Project) -> str:
    """Covers what decides an install besides the project: the interpreter, this builder and the build's variables."""
    interpreter = (sys.version, sysconfig.get_platform(), sysconfig.get_config_var("SOABI"), platform.libc_ver())
    builder = Path(__file__).parent
    variables = sorted(item for item in os.environ.items() if not PASSING_VARIABLES.fullmatch(item[0]))
    named = [
        project.folder / file for name, files in variables if NAMES_FILES.fullmatch(name) for file in files.split()
    ]
    return digest(
        interpreter,
        digest_files(sorted(builder.rglob("*.py")), builder),
        # A version manager's shim notes the folder that it was started in.
        [(name, value) for name, value in variables if value not in (os.environ["SRC_PKG"], str(project.source))],
        [digest_files([file], file.parent) for file in named],
    )
