"""Holds a requirements.txt to the lock file that it was exported from, where the builder cannot install that itself."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from ..distributions import distributions_in
from ..manifests import normalized, read_text, read_toml, table, tables
from ..steps import BuildError

EXPORT_COMMANDS = {
    "Pipfile.lock": "pipenv requirements > requirements.txt",
    "pdm.lock": "pdm export --prod -o requirements.txt",
    "pylock.toml": "pip freeze > requirements.txt",
}


@dataclass(frozen=True)
class OtherLock:
    file: Path

    @property
    def _advice(self) -> str:
        return f'Export it with "{EXPORT_COMMANDS[self.file.name]}"'

    def unsupported(self) -> BuildError:
        return BuildError(
            f"The builder cannot install from {self.file.name}. {self._advice}, or lock the project with uv or Poetry."
        )

    def check(self, installed: Path) -> None:
        pins = self._pins()
        for package in distributions_in(installed):
            locked = sorted({version for name, version in pins if version and normalized(name) == package.name})
            if locked and package.version not in locked:
                raise BuildError(
                    f"requirements.txt installs {package.name} {package.version}, but {self.file.name} locks it at "
                    f"{' or '.join(locked)}. {self._advice}, or list it in .fissionignore if it is not in use."
                )

    def _pins(self) -> list[tuple[str, str]]:
        if self.file.name != "Pipfile.lock":
            lock = read_toml(self.file)
            packages = [*tables(lock, "package"), *tables(lock, "packages")]
            return [(str(package.get("name")), str(package.get("version", ""))) for package in packages]
        try:
            default = table(dict(json.loads(read_text(self.file))), "default")
        except (TypeError, ValueError) as error:
            raise BuildError(f"Pipfile.lock is damaged: {error}") from error
        return [(name, str(table(default, name).get("version", "")).lstrip("=")) for name in default]


def other_locks_in(folder: Path) -> list[OtherLock]:
    return [OtherLock(folder / name) for name in EXPORT_COMMANDS if (folder / name).is_file()]
