"""Runs the function's own build command."""

from __future__ import annotations

import site
import subprocess
from pathlib import Path

from .steps import BuildError, say
from .virtual_env import VirtualEnv


def run_build_command(command: str, folder: Path, packages: Path, scratch: Path) -> None:
    """Its `python` finds what an instance will: the function's packages, and after them the runtime's."""
    env = VirtualEnv.create(scratch / "command")
    ours = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    sites = [str(packages), *ours, *site.getsitepackages()]
    (env.site_packages / "function.pth").write_text(f"import site; list(map(site.addsitedir, {sites!a}))\n")
    # The next `pip` on PATH would install into the platform's own Python.
    for name in ("pip", "pip3"):
        (env.scripts / name).write_text('#!/bin/sh\nexec python -m pip "$@"\n')
        (env.scripts / name).chmod(0o755)
    # Bytecode that an import writes goes by file times, and would differ in each build.
    variables = {**env.activated(packages / "bin"), "PYTHONDONTWRITEBYTECODE": "1"}
    say(f"Running {command}")
    done = subprocess.run(command, shell=True, cwd=folder, env=variables, stdin=subprocess.DEVNULL, check=False)
    if done.returncode != 0:
        raise BuildError(f"The build command exited with code {done.returncode}. It is set with --build-command.")
