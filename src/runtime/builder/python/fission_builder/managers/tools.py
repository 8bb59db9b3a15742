"""Gets uv and Poetry, which neither the machine nor the image has to have."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path

from ..steps import BuildError, say
from ..trees import digest, new_folder
from ..virtual_env import VirtualEnv
from .pip import pip_install

UV = "uv==0.14.0"
# Later releases of Poetry do not run on Python 3.9.
POETRY = "poetry==2.5.4" if sys.version_info >= (3, 10) else "poetry==2.2.1"
# These settings are meant for the project's packages, and not for its tools.
PROJECT_SETTINGS = re.compile(r"PIP_(CONSTRAINT|REQUIREMENT|REQUIRE_HASHES|NO_DEPS|NO_BINARY)", re.IGNORECASE)


def installed_tool(requirement: str, scratch: Path) -> VirtualEnv:
    """A machine installs each tool once for each Python. A function's cache would be too costly a place for it."""
    home = _tools_folder(scratch)
    folder = home / f"{requirement.replace('==', '-')}-{digest(Path(sys.executable).resolve(), sys.version)[:12]}"
    if not folder.is_dir():
        draft = new_folder(home)
        try:
            _install(requirement, VirtualEnv.create(draft))
            draft.rename(folder)
        except OSError:
            # Another build may have been quicker.
            if not folder.is_dir():
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return VirtualEnv(folder)


def _tools_folder(scratch: Path) -> Path:
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fission-ts" / "python-tools"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return scratch
    return folder if os.access(folder, os.W_OK) else scratch


def _install(requirement: str, tool: VirtualEnv) -> None:
    say(f"Installing {requirement}.")
    env = {name: value for name, value in os.environ.items() if not PROJECT_SETTINGS.fullmatch(name)}
    if not pip_install(["--quiet", "--no-cache-dir", requirement], tool.site_packages, tool.folder, env):
        raise BuildError(
            f"pip could not get {requirement}, which this project is installed with. "
            "Give the build a PIP_INDEX_URL or PIP_EXTRA_INDEX_URL that has it."
        )
