"""Handles the packages that are folders of the upload: the project itself, its siblings and its path dependencies.

Each is built as a wheel, since editable installs name their folder in as many ways as there are build backends. Where
one was meant to be editable, the wheel's copies then give way to a relative path to the uploaded files.
"""

from __future__ import annotations

import filecmp
import os
import re
from dataclasses import dataclass
from pathlib import Path

from .distributions import Distribution
from .manifests import Table, read_text, read_toml, table
from .relocation import record_entry
from .trees import digest, digest_files, files_below, remove_empty_parents

# Unless they are given hooks, these backends run none of the package's code.
PLAIN_BACKENDS = ("setuptools.", "hatchling.", "poetry.", "flit_core.", "uv_build", "pdm.")
BUILD_SCRIPTS = ("setup.py", "setup.cfg", "hatch.toml", "hatch_build.py", "pdm_build.py", "build.py")
HOOKS = re.compile(r"\b(hooks|cmdclass|ext-modules|backend-path|force-include|shared-data|data-files|script-files)\b")
LEADS_UPWARD = re.compile(r"""\.\.[/\\"']|pardir|\.parent\.parent|\.parents\b|dirname\([\w.]*dirname""")
DESCRIPTIONS = re.compile(r"^(pyproject\.toml|readme|licen[cs]e|copying|notice|authors)", re.IGNORECASE)


@dataclass(frozen=True)
class LocalPackage:
    #: This is its path from the top of the upload.
    folder: str
    editable: bool
    #: The app may well run without it, so the build goes on if it cannot be installed.
    optional: bool = False


def link_to_source(distribution: Distribution, package: LocalPackage, output: Path) -> bool:
    """Does nothing for a package whose build makes or changes files, since the upload lacks those."""
    record = distribution.record()
    copies = [name for name in record if not name.startswith((f"{distribution.info.name}/", "bin/"))]
    root = _import_root(copies, distribution.top, output / package.folder)
    if root is None:
        return False
    for name in copies:
        (distribution.top / name).unlink()
        remove_empty_parents(distribution.top / name, distribution.top)
        del record[name]
    link = distribution.top / f"_{distribution.name}.pth"
    link.write_bytes(f"../{Path(os.path.relpath(root, output)).as_posix()}\n".encode())
    distribution.write_record({**record, link.name: record_entry(link)})
    return True


def _import_root(copies: list[str], installed: Path, folder: Path) -> Path | None:
    # Python reads a .pth file only among the installed packages.
    if any(name.endswith(".pth") for name in copies):
        return None
    for root in (folder / "src", folder, *sorted(folder.iterdir())):
        if root.is_dir() and all(_are_equal(installed / name, root / name) for name in copies):
            return root
    return None


def _are_equal(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def content_digest(package: LocalPackage, output: Path) -> str:
    """Changes with every file that the package's build may read."""
    folder = output / package.folder
    settings = [folder / name for name in ("pyproject.toml", *BUILD_SCRIPTS) if (folder / name).is_file()]
    files = list(files_below(folder))
    reads_outside = any(LEADS_UPWARD.search(read_text(file)) for file in settings) or any(map(Path.is_symlink, files))
    return digest_files(files_below(output) if reads_outside else files, output)


def metadata_digest(package: LocalPackage, output: Path) -> str | None:
    """Changes with all that a linked package installs. There is none if its code has a say in that."""
    folder = output / package.folder
    pyproject = read_toml(folder / "pyproject.toml")
    dynamic = table(pyproject, "project").get("dynamic", [])
    backend = str(table(pyproject, "build-system").get("build-backend", "setuptools."))
    is_static = (
        backend.startswith(PLAIN_BACKENDS)
        and (backend.startswith("poetry.") or all(_is_read_from_file(pyproject, key) for key in dynamic))
        and "build" not in table(pyproject, "tool", "poetry")
        and not any((folder / name).exists() for name in BUILD_SCRIPTS)
        and not HOOKS.search(repr(pyproject))
    )
    if not pyproject or not is_static:
        return None
    # The metadata quotes files such as the README, and scripts may be files too.
    settings = repr(pyproject)
    files = list(files_below(folder))
    quoted = [
        file for file in files if DESCRIPTIONS.search(str(file.relative_to(folder))) or f"{file.name}'" in settings
    ]
    # A sibling's folder is no part of this package, but a README above it may be.
    quoted += [path for name in re.findall(r"'(\.\./[^']*)'", settings) if (path := folder / name).is_file()]
    # The names of the top modules are part of the metadata too.
    outline = sorted({file.relative_to(folder).parts[:2] for file in files})
    return digest(digest_files(quoted, output), outline)


def _is_read_from_file(pyproject: Table, field: str) -> bool:
    """Tells whether a dynamic field is taken from a file that pyproject.toml names, without running it."""
    hatch, pdm = (table(pyproject, "tool", tool, field) for tool in ("hatch", "pdm"))
    return (
        "file" in table(pyproject, "tool", "setuptools", "dynamic", field)
        or ("path" in hatch and hatch.get("source", "regex") == "regex")
        or pdm.get("source") == "file"
    )
