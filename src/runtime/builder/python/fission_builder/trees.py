"""Lists, hashes and joins folders of files."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path


def new_folder(parent: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=parent))


def files_below(folder: Path) -> Iterator[Path]:
    """Yields files and links, in an order that depends only on their names."""
    for item in sorted(folder.iterdir()):
        if item.is_dir() and not item.is_symlink():
            yield from files_below(item)
        else:
            yield item


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def digest_files(files: Iterable[Path], top: Path) -> str:
    """Covers names as seen from `top`, contents and executable bits. A missing file counts by its name."""
    return digest([(os.path.relpath(file, top), _state_of(file)) for file in files])


def _state_of(file: Path) -> tuple[str, bool] | None:
    return (hashlib.sha256(file.read_bytes()).hexdigest(), os.access(file, os.X_OK)) if file.is_file() else None


def replace_file(file: Path, content: bytes) -> None:
    """Writes a new file in place of one that may be a link to another."""
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(content)
    file.chmod(mode | 0o200)


def move_file(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.replace(target)


def link_or_copy(file: Path, target: Path) -> None:
    try:
        os.link(file, target)
    except OSError:
        shutil.copy(file, target)


def merge(folder: Path, target: Path, place: Callable[[Path, Path], object] = Path.replace) -> None:
    """Puts the files of a folder into another, where they replace any of the same name. By default they are moved."""
    target.mkdir(parents=True, exist_ok=True)
    with os.scandir(folder) as entries:
        items = list(entries)
    for item in items:
        if item.is_dir():
            merge(Path(item), target / item.name, place)
        else:
            (target / item.name).unlink(missing_ok=True)
            place(Path(item), target / item.name)


def remove_empty_parents(file: Path, top: Path) -> None:
    for parent in file.parents:
        if parent == top or any(parent.iterdir()):
            return
        parent.rmdir()
