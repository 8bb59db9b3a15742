"""Reads and changes the packages that are installed in a folder."""

from __future__ import annotations

import csv
import io
import json
import re
import shutil
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .manifests import Table, normalized, table
from .trees import move_file, remove_empty_parents, replace_file

DECLARED_FIELDS = ("Name", "Version", "Requires-Python", "Requires-Dist", "Provides-Extra")


@dataclass(frozen=True)
class Distribution:
    #: This is the package's `.dist-info` folder.
    info: Path

    @property
    def top(self) -> Path:
        return self.info.parent

    @property
    def name(self) -> str:
        return normalized(self.info.stem.rpartition("-")[0])

    @property
    def version(self) -> str:
        return self.info.stem.rpartition("-")[2]

    @property
    def _origin(self) -> Table:
        note = self.info / "direct_url.json"
        return dict(json.loads(note.read_bytes())) if note.is_file() else {}

    @property
    def local_origin(self) -> Path | None:
        """The package was installed from this folder or archive, if not from an index or a repository."""
        url = urlsplit(self._origin.get("url", ""))
        if url.scheme != "file" or "vcs_info" in self._origin:
            return None
        return Path(url2pathname(url.path)).resolve()

    @property
    def is_editable(self) -> bool:
        return bool(table(self._origin, "dir_info").get("editable"))

    def declared(self) -> list[str]:
        """Gives all that the package tells a resolver."""
        headers = BytesHeaderParser().parsebytes((self.info / "METADATA").read_bytes())
        return [f"{name}: {value}" for name in DECLARED_FIELDS for value in headers.get_all(name, [])]

    def _rows(self) -> list[list[str]]:
        file = self.info / "RECORD"
        return [row for row in csv.reader(file.read_text("utf-8").splitlines()) if row] if file.is_file() else []

    def record(self) -> dict[str, list[str]]:
        """Gives the hash and size of each of its files, by the path that the file has below `top`."""
        # Scripts and data were installed beside the folder of modules, and have since been moved into it.
        return {re.sub(r"^(\.\./)+", "", row[0].replace("\\", "/")): row[1:] for row in self._rows()}

    def write_record(self, record: dict[str, list[str]]) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([name, *rest] for name, rest in sorted(record.items()))
        (self.info / "RECORD").touch()
        replace_file(self.info / "RECORD", text.getvalue().encode())

    def uninstall(self) -> None:
        """Works only where the package was installed, since it follows the paths as they were recorded."""
        for file in [self.top / row[0] for row in self._rows()]:
            file.unlink(missing_ok=True)
        shutil.rmtree(self.info)

    def move_to(self, folder: Path) -> Distribution:
        names = self.record()
        moved = self.info.replace(folder / self.info.name)
        for name in names:
            file = self.top / name
            if file.is_file() and file.is_relative_to(self.top):
                move_file(file, folder / name)
                remove_empty_parents(file, self.top)
        return Distribution(moved)


def distributions_in(folder: Path) -> list[Distribution]:
    return [Distribution(info) for info in sorted(folder.glob("*.dist-info"))]
