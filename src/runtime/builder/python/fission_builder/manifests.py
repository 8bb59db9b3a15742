"""Reads the files in which a project lists its packages."""

from __future__ import annotations

import codecs
import importlib
import re
import sys
from pathlib import Path
from typing import Any

from .steps import BuildError
from .trees import replace_file

Table = dict[str, Any]

# UTF-32 comes first, since its mark starts like that of UTF-16.
MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def read_text(file: Path) -> str:
    """Bytes that are not UTF-8 turn up in comments and authors' names, where they do no harm."""
    content = file.read_bytes()
    encoding = next((name for name, marks in MARKS.items() if content.startswith(marks)), "utf-8-sig")
    return content.decode(encoding, errors="replace")


def save_as_plain_utf8(file: Path) -> None:
    """Python's TOML parser, and so pip and Poetry, refuse the byte order mark that Windows programs write."""
    plain = read_text(file).encode()
    if plain != file.read_bytes():
        replace_file(file, plain)


def read_toml(file: Path) -> Table:
    """A missing file is an empty table."""
    if not file.is_file():
        return {}
    # Before Python had a parser of its own, pip carried the same one.
    parser = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
    try:
        return dict(parser.loads(read_text(file)))
    except ValueError as error:
        raise BuildError(f"{file.name} is damaged, since it is not valid TOML: {error}") from error


def table(parent: Table, *keys: str) -> Table:
    """Gives an empty table for whatever is missing or of another type, which the package manager will report."""
    for key in keys:
        child = parent.get(key)
        parent = child if isinstance(child, dict) else {}
    return parent


def tables(parent: Table, key: str) -> list[Table]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def normalized(name: str) -> str:
    """Spells a package's name in the one way that makes names comparable."""
    return re.sub(r"[-_.]+", "_", name).lower()
