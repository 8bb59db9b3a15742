"""Reads a requirements file and those that it includes, and rewrites them so that pip installs nothing as editable."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .manifests import read_text
from .project import Project, not_uploaded
from .steps import BuildError
from .trees import replace_file

ARCHIVE = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
VALUE = r"""(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>\S+))"""
INCLUDE = re.compile(rf"(?:-[rc]\s*|--(?:requirement|constraint)[=\s]\s*){VALUE}")
EDITABLE = re.compile(rf"(?:-e\s*|--editable[=\s]\s*){VALUE}(?P<rest>.*)")
NAME_AT = re.compile(r"^[\w.-]+\s*(\[[^\]]*\])?\s*@\s*")
URL = re.compile(r"[a-z][a-z\d+]+:", re.IGNORECASE)


@dataclass
class Requirements:
    files: list[Path] = field(default_factory=list)
    #: These are the uploaded folders that are listed as packages, each with whether it is editable.
    folders: dict[Path, bool] = field(default_factory=dict)
    #: A file that is fetched from a URL may change at any time.
    includes_url: bool = False
    has_hashes: bool = False


def lines_of(file: Path) -> list[str]:
    """Drops comments and joins continued lines. Each line keeps its number, which pip's messages give."""
    lines: list[str] = []
    start = 0
    for line in read_text(file).splitlines():
        text = re.sub(r"(^|\s)#.*", "", line)
        lines.append("")
        lines[start] += text.removesuffix("\\")
        if not text.endswith("\\"):
            start = len(lines)
    return [line.strip() for line in lines]


def read_requirements(file: Path, project: Project) -> Requirements:
    found = Requirements()
    _read(file, project, found)
    return found


def rewrite(found: Requirements, project: Project) -> None:
    """With hashes pip refuses a folder, so then the folders are taken out, to be installed apart."""
    for file in filter(project.has_uploaded, found.files):
        lines = [_without_editable(line) for line in lines_of(file)]
        if found.has_hashes:
            lines = ["" if _folder_in(line, project) in found.folders else line for line in lines]
        # Without the mark, pip would go by the locale.
        replace_file(file, "\n".join(lines).encode("utf-8-sig"))


def _read(file: Path, project: Project, found: Requirements) -> None:
    if file in found.files:
        return
    found.files.append(file)
    for number, line in enumerate(lines_of(file), start=1):
        place = f"Line {number} of {project.name_of(file) if project.has_uploaded(file) else file.name}"
        found.has_hashes |= bool(re.search(r"(^|\s)--(hash|require-hashes)\b", line))
        if include := INCLUDE.match(line):
            name = _expand(_value(include))
            if URL.match(name):
                found.includes_url = True
            elif (included := Path(os.path.normpath(file.parent / name))).is_file():
                _read(included, project, found)
            else:
                raise BuildError(f"{place} includes {_value(include)}, which is not among the uploaded files.")
        elif written := _path_in(_without_editable(line)):
            path, editable = project.folder / written, bool(EDITABLE.match(line))
            # A builder's image may hold packages of its own, and a marker may rule a line out.
            may_be_elsewhere = Path(written).is_absolute() and path.exists() and not editable
            if not project.has_uploaded(path) and not may_be_elsewhere and ";" not in line:
                raise not_uploaded(written, place)
            if project.has_uploaded(path) and path.is_dir():
                found.folders[path.resolve()] = editable or found.folders.get(path.resolve(), False)


def _value(match: re.Match[str]) -> str:
    return match["double"] or match["single"] or match["bare"] or ""


def _expand(text: str) -> str:
    return re.sub(r"\$\{([A-Z\d_]+)\}", lambda match: os.environ.get(match[1]) or match[0], text)


def _without_editable(line: str) -> str:
    editable = EDITABLE.match(line)
    if not editable:
        return line
    target, rest = _value(editable), editable["rest"]
    if URL.match(_expand(target)) or rest.lstrip().startswith("@"):
        return target + rest
    target = target.replace("\\", "/").partition("#")[0]
    # Without -e, a bare name would be asked of the index.
    return ("" if Path(_expand(target)).is_absolute() or target.startswith(".") else "./") + target + rest


def _path_in(line: str) -> str | None:
    """Gives the file or folder that a line installs, if it names one."""
    if line.startswith("-"):
        return None
    target = NAME_AT.sub("", re.split(r";|\s--?[a-zA-Z]", _expand(line))[0].strip())
    target = re.sub(r"\[[^\]]*\]$", "", target)
    if target.lower().startswith("file:"):
        return url2pathname(urlsplit(target).path)
    looks_like_path = target.startswith(".") or "/" in target or ARCHIVE.search(target)
    return target if looks_like_path and not URL.match(target) else None


def _folder_in(line: str, project: Project) -> Path | None:
    written = _path_in(line)
    return (project.folder / written).resolve() if written else None
