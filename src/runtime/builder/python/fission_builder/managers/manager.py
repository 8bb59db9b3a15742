"""What the builder asks of a package manager."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path

from ..local_packages import LocalPackage
from ..project import Project


class Manager(ABC):
    #: This is false if an install depends on something that `inputs` cannot list.
    is_cacheable = True

    def __init__(self, project: Project) -> None:
        self.project = project

    @abstractmethod
    def inputs(self) -> list[Path]:
        """These files decide what is installed, along with the local packages and archives."""

    @abstractmethod
    def install(self, target: Path) -> set[Path]:
        """Fills an empty folder, with nothing as editable. Gives the folders that the project wants to be editable."""

    @abstractmethod
    def install_folder(self, folder: Path, target: Path) -> None:
        """Installs one local package in an empty folder, without its dependencies."""

    def installed_apart(self) -> list[LocalPackage]:
        """These are the local packages that `install` leaves out."""
        return []
