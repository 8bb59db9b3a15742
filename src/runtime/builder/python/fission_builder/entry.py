"""Refuses a project in which the runtime would take a tool's script for the function, and run it at every call."""

from __future__ import annotations

import re
from pathlib import Path

from .steps import BuildError

#: The runtime takes the only script at the top if none has one of these names, and stored functions rely on that.
DEFAULT_MODULES = ("main", "app", "wsgi", "index")
APP_FILES = [f"{folder}/{name}.py" for folder in ("[!.]*", "src/*") for name in ("main", "app", "api", "__init__")]
MAKES_APP = rb"\b(FastAPI|Starlette|Flask)\("


def check_entry(folder: Path) -> None:
    scripts = list(folder.glob("[!.]*.py"))
    has_default = any((folder / name / "__init__.py").is_file() for name in DEFAULT_MODULES)
    if len(scripts) != 1 or has_default or scripts[0].stem in (*DEFAULT_MODULES, "manage", "setup"):
        return
    text = scripts[0].read_bytes()
    if not re.search(rb"(?m)^(async )?def main\(", text) or b"__main__" not in text:
        return
    # A script that makes or starts the app is the one that serves it.
    if re.search(rb"(?m)^app\s*[:=]|\b(uvicorn|app)\.run\(", text):
        return
    files = (file for pattern in APP_FILES for file in sorted(folder.glob(pattern)))
    if app := next((file for file in files if re.search(MAKES_APP, file.read_bytes())), None):
        raise BuildError(
            f"It is not clear whether to serve the app in {app.relative_to(folder).as_posix()}, or to run "
            f"{scripts[0].name} at every call. Set the entrypoint to the one that you mean, as module:name."
        )
