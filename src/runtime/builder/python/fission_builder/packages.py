"""Gives the layers that make up `.packages`, and installs those that the cache lacks.

One layer holds all that comes from indexes, archives and repositories. Each local package has a layer of its own, so
that a change to one of them leaves the rest alone.
"""

from __future__ import annotations

import uuid
from pathlib import Path

from .bytecode import compile_modules
from .cache import Cache, Layer, surroundings_digest
from .distributions import distributions_in
from .local_packages import LocalPackage, content_digest, link_to_source, metadata_digest
from .managers.manager import Manager
from .relocation import relocate
from .requirements import ARCHIVE
from .steps import BuildError, say
from .trees import digest, digest_files, files_below, new_folder

PACKAGES_FOLDER = ".packages"


class Packages:
    def __init__(self, manager: Manager, cache: Cache, output: Path) -> None:
        """Local packages are compared with their copies in the output, since building one adds files to its source."""
        self._manager, self._project, self._cache, self._output = manager, manager.project, cache, output
        source = self._project.source
        # Any archive may be a package, through a path or a folder of links.
        archives = [file for file in files_below(source) if ARCHIVE.search(file.name)]
        self._key = digest(
            surroundings_digest(self._project),
            type(manager).__name__,
            self._project.name_of(self._project.folder),
            digest_files([*manager.inputs(), *archives], source),
            None if manager.is_cacheable else uuid.uuid4(),
        )

    def layers(self) -> list[Layer]:
        layers = self._reuse() or self._install()
        for package in self._manager.installed_apart():
            try:
                layers.append(self._local_layer(package))
            except BuildError as error:
                if not package.optional:
                    raise
                say(f"{error} The build goes on without it.")
        return layers

    def _reuse(self) -> list[Layer] | None:
        shared = self._cache.get(self._key)
        if shared is None or not shared.notes["reusable"]:
            return None
        layers = [shared]
        for folder, editable, declared in shared.notes["local"]:
            if not (self._output / folder).is_dir():
                return None
            layers.append(self._local_layer(LocalPackage(folder, editable)))
            # A local package that asks for other packages than before may change the whole resolution.
            if layers[-1].notes["declared"] != declared:
                return None
        say("The dependencies have not changed, so they are taken from the last build.")
        return layers

    def _install(self) -> list[Layer]:
        target = new_folder(self._project.scratch)
        editable = self._manager.install(target)
        layers, local, reusable = [], [], True
        for distribution in distributions_in(target):
            origin = distribution.local_origin
            if origin is None or origin.is_relative_to(self._project.scratch):
                continue
            if not self._project.has_uploaded(origin):
                # Nothing tells when a package elsewhere on the machine has changed.
                reusable = False
            elif origin.is_dir():
                package = LocalPackage(self._project.name_of(origin), origin in editable)
                alone = distribution.move_to(new_folder(self._project.scratch))
                layers.append(self._store_local(package, alone.top))
                local.append([package.folder, package.editable, layers[-1].notes["declared"]])
        relocate(target, self._project)
        count = compile_modules(target, [target], shown_as=PACKAGES_FOLDER)
        say(f"Prepared the bytecode of {count} modules of packages.")
        return [self._cache.put(self._key, target, {"local": local, "reusable": reusable}), *layers]

    def _local_key(self, package: LocalPackage, *, linked: bool) -> str:
        metadata = metadata_digest(package, self._output) if linked else None
        return digest(self._key, package.folder, package.editable, metadata or content_digest(package, self._output))

    def _local_layer(self, package: LocalPackage) -> Layer:
        for linked in (True, False):
            if layer := self._cache.get(self._local_key(package, linked=linked)):
                return layer
        target = new_folder(self._project.scratch)
        self._manager.install_folder(self._project.source / package.folder, target)
        return self._store_local(package, target)

    def _store_local(self, package: LocalPackage, files: Path) -> Layer:
        relocate(files, self._project)
        (distribution,) = distributions_in(files)
        # A requirement may name a sibling by its absolute path, which is new in each build.
        declared = digest([line.replace(self._project.source.as_uri(), "") for line in distribution.declared()])
        linked = package.editable and link_to_source(distribution, package, self._output)
        if not linked:
            compile_modules(files, [files], shown_as=PACKAGES_FOLDER)
        return self._cache.put(self._local_key(package, linked=linked), files, {"declared": declared})
