"""Takes a build through its steps: copy the source, add the packages, run the build command, and compile."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from .build_command import run_build_command
from .bytecode import compile_modules
from .cache import Cache
from .entry import check_entry
from .managers.choice import choose_manager
from .packages import PACKAGES_FOLDER, Packages
from .steps import BuildError, say
from .trees import link_or_copy, merge


def build(source: Path, output: Path) -> None:
    command = os.environ.get("BUILD_COMMAND")
    if (file := os.environ.get("SRC_FILE")) and not command:
        # A single file has no requirements, and in a folder it would load only if its name ends in .py.
        output.rmdir()
        shutil.copyfile(file, output)
        return
    folder = _project_folder(source)
    if not os.environ.get("BUILD_ENTRYPOINT") and not os.environ.get("BUILD_HAS_COMMAND"):
        check_entry(folder)
    shutil.copytree(source, output, symlinks=True, dirs_exist_ok=True)
    packages = output / PACKAGES_FOLDER
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        manager = None if packages.exists() else choose_manager(source, folder, scratch)
        cache = Cache(Path(os.environ.get("CACHE_DIR") or scratch).resolve() / "python")
        layers = Packages(manager, cache, output).layers() if manager else []
        cache.keep_only(layers)
        for layer in layers:
            # A command may change the packages, and through a link it would change the cache too.
            merge(layer.files, packages, shutil.copy if command else link_or_copy)
        if command:
            run_build_command(command, output / folder.relative_to(source), packages, scratch)
    uncompiled = [item for item in output.iterdir() if item != packages or not layers]
    say(f"Prepared the bytecode of {compile_modules(output, uncompiled)} modules of the source.")


def _project_folder(source: Path) -> Path:
    if workspace := os.environ.get("BUILD_WORKSPACE"):
        member = (source / workspace).resolve()
        if not member.is_dir() or not member.is_relative_to(source):
            raise BuildError(f'The workspace "{workspace}" is no folder of the upload. Name one with --workspace.')
        return member
    # A single top folder is still there when the entrypoint leads into it.
    items = list(source.iterdir())
    return items[0] if len(items) == 1 and items[0].is_dir() else source
