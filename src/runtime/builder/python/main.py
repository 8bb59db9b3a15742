"""The built-in builder for Python: copies $SRC_PKG to $DEPLOY_PKG, and installs its requirements there."""

import compileall
import importlib.util
import os
import py_compile
import shutil
import subprocess
import sys
from pathlib import Path

PIP_OPTIONS = ["--no-input", "--no-compile", "--disable-pip-version-check", "--progress-bar=off"]
# Settings of the machine's own pip that rule out --target, or that warn about a system it does not touch.
PIP_SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_ROOT_USER_ACTION": "ignore"}


def project_in(source: Path) -> Path:
    """A single top folder is still there when the entrypoint leads into it."""
    items = list(source.iterdir())
    return items[0] if len(items) == 1 and items[0].is_dir() else source


def install(project: Path, packages: Path) -> None:
    if importlib.util.find_spec("pip") is None:
        sys.exit(f"{sys.executable} has no pip. Install it, for example with: {sys.executable} -m ensurepip")
    print("Running pip install.", flush=True)
    command = [sys.executable, "-m", "pip", "install", *PIP_OPTIONS, f"--target={packages}", "-r", "requirements.txt"]
    # In the source folder, so that what building a local package leaves behind stays out of the output.
    if subprocess.run(command, cwd=project, env={**os.environ, **PIP_SETTINGS}, check=False).returncode != 0:
        sys.exit("pip could not install the requirements.")


def build(source: Path, output: Path) -> None:
    shutil.copytree(source, output, symlinks=True, dirs_exist_ok=True)
    project = project_in(source)
    packages = output / ".packages"
    if (project / "requirements.txt").is_file() and not packages.exists():
        install(project, packages)
    # Bytecode that goes by file times would be stale once unpacked, and each cold start would compile it again.
    compileall.compile_dir(output, quiet=2, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)


def main() -> None:
    source, output = os.environ.get("SRC_PKG"), os.environ.get("DEPLOY_PKG")
    if not source or not output:
        sys.exit("SRC_PKG and DEPLOY_PKG must name the source and output folders.")
    build(Path(source).resolve(), Path(output).resolve())


if __name__ == "__main__":
    main()
