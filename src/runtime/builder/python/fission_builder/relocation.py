"""Rids installed packages of all that names this build, whose folders are gone by the time that they run."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from pathlib import Path

from .distributions import Distribution, distributions_in
from .project import Project
from .steps import BuildError
from .trees import replace_file

# These say where and when a package was fetched, and a URL may hold a credential.
INSTALLERS_NOTES = ("direct_url.json", "uv_cache.json", "uv_build.json", "REQUESTED")
# Where the interpreter's path is long or has spaces, installers start it through the shell.
SHEBANG = re.compile(rb"""\A#!(/bin/sh\n'''exec' .*\n' '''|.*[/\\](python|pypy)[\w.]*"?([ \t].*)?)\r?\n""")
POINTERS = ("*.pth", "*.egg-link", "__editable__*.py", "bin/*")


def relocate(folder: Path, project: Project) -> None:
    for script in folder.glob("bin/*"):
        if script.is_file() and SHEBANG.match(content := script.read_bytes()):
            replace_file(script, SHEBANG.sub(b"#!/usr/bin/env python3\n", content))
    for distribution in distributions_in(folder):
        _forget_origin(distribution)
    _refuse_pointers(folder, project)


def record_entry(file: Path) -> list[str]:
    content = file.read_bytes()
    checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return [f"sha256={checksum}", str(len(content))]


def _forget_origin(distribution: Distribution) -> None:
    record = distribution.record()
    for note in INSTALLERS_NOTES:
        (distribution.info / note).unlink(missing_ok=True)
        record.pop(f"{distribution.info.name}/{note}", None)
    for name in record:
        if name.startswith("bin/") and (distribution.top / name).is_file():
            record[name] = record_entry(distribution.top / name)
    distribution.write_record(record)


def _refuse_pointers(folder: Path, project: Project) -> None:
    gone = [os.fsencode(path) for path in (project.source, project.scratch)]
    for file in (file for pattern in POINTERS for file in folder.glob(pattern) if file.is_file()):
        content = file.read_bytes()
        # A compiled program names its source files only for a debugger.
        if b"\0" not in content and any(path in content for path in gone):
            raise BuildError(
                f"The installed file {file.name} points into the build's folder, which instances do not have. "
                "If its package is editable, list it in an uploaded file, or without -e."
            )
