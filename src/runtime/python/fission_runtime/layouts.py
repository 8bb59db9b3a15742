"""Lists the modules in which a project of a usual layout may have its app, the likeliest first."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .failures import FunctionFaultError
from .shapes import APP_CLASSES, DEFAULT_NAMES, FACTORY_NAMES
from .sources import has_main_guard, may_define, read_text

DEFAULT_MODULES = ("main", "app", "wsgi", "index")
OTHER_MODULES = ("asgi", "lambda_function", "handler", "server", "api", "application")
PACKAGE_MODULES = ("main", "app", "asgi", "wsgi", *OTHER_MODULES[1:], "index", "factory", "__init__")
TOOL_SCRIPTS = ("setup.py", "conftest.py", "manage.py", "noxfile.py", "gunicorn.conf.py")
OTHER_FOLDERS = ("tests", "test", "docs", "examples", "scripts", "migrations", "venv", "env", "build", "node_modules")

APP_NAMES = "|".join((*DEFAULT_NAMES[1:], *FACTORY_NAMES))
#: Only a module that seems to have an app is imported on a guess, since importing runs it.
DEFINES_APP = rf"(?m)^(({APP_NAMES})\s*[:=]|(async )?def ({APP_NAMES})\(|\w+\s*=\s*(\w+\.)?(FastAPI|Starlette|Flask)\()"
MAKES_APP = rf"(?m)^(app|application)\b[^=\n]*=\s*(\w+\.)?({'|'.join((*APP_CLASSES, *FACTORY_NAMES))})\("
IMPORTS_APP = rf"(?m)^from \S+ import .*\b({APP_NAMES})\b"
#: `uv init` writes this main.py, which often stays beside the real app.
PLACEHOLDER = (
    r"""def main\(\)( -> None)?:\s+print\("Hello from [^"]*!"\)\s*(if __name__ == "__main__":\s+main\(\)\s*)?"""
)


@dataclass(frozen=True)
class Module:
    #: The module's name is its path from this folder.
    root: Path
    file: Path
    #: A `main()` in it may be the function, rather than a command-line program.
    allows_plain: bool = False


class SeveralAppsError(FunctionFaultError):
    def __init__(self, folder: Path, files: list[Path]) -> None:
        names = ", ".join(file.relative_to(folder).as_posix() for file in files)
        super().__init__(f"There are several apps: {names}. Set the entrypoint to one, as module:name.")


def find_module(root: Path, dotted: str) -> Path | None:
    parts = [part for part in dotted.split(".") if part]
    base = root.joinpath(*parts)
    candidates = [base.parent / f"{base.name}.py", base / "__init__.py"] if parts else []
    return next((file for file in candidates if file.is_file()), None)


def top_scripts(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*.py") if not file.name.startswith("."))


def _own_scripts(folder: Path) -> list[Path]:
    return [file for file in top_scripts(folder) if file.name not in TOOL_SCRIPTS]


def _subfolders(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in entries if each.name[0] not in "._" and each.name not in OTHER_FOLDERS and each.is_dir()]


def _has_app(file: Path) -> bool:
    text = read_text(file)
    return bool(re.search(DEFINES_APP, text) or re.search(IMPORTS_APP, text))


def _is_placeholder(file: Path) -> bool:
    text = read_text(file)
    return 'print("Hello from ' in text and bool(re.fullmatch(PLACEHOLDER, text))


def _django_modules(folder: Path) -> Iterator[Module]:
    for root in (folder, *_subfolders(folder)):
        if script := read_text(root / "manage.py"):
            named = re.findall(r"""DJANGO_SETTINGS_MODULE["'],\s*["'](\w+)""", script)
            for project in (*(root / name for name in named), *_subfolders(root)):
                files = (project / "asgi.py", project / "wsgi.py")
                yield from (Module(root, file) for file in files if file.is_file())


def _package_modules(folder: Path) -> Iterator[Module]:
    source = folder / "src"
    # With an __init__.py, src is itself the package.
    source_root = folder if (source / "__init__.py").is_file() else source

    def modules_in(package: Path) -> list[Module]:
        root = source_root if package.is_relative_to(source) else folder
        files = (package / f"{name}.py" for name in PACKAGE_MODULES)
        return [Module(root, file) for file in files if _has_app(file)]

    yield from modules_in(folder / "app")
    yield from modules_in(source)
    others = [each for each in _subfolders(folder) if each.name not in ("app", "src")]
    for group in (_subfolders(source), others):
        packages = [modules for package in group if (modules := modules_in(package))]
        if len(packages) > 1:
            raise SeveralAppsError(folder, [modules[0].file for modules in packages])
        yield from (module for modules in packages for module in modules)


def top_module(folder: Path) -> Path | None:
    """Returns the module that has a default name, or else the only script, unless that is a tool's or a placeholder."""
    scripts = top_scripts(folder)
    defaults = (find_module(folder, name) for name in DEFAULT_MODULES)
    file = next(filter(None, defaults), scripts[0] if len(scripts) == 1 else None)
    if file is None or _is_placeholder(file):
        return None
    if file.name not in TOOL_SCRIPTS:
        return file
    # A Flask project may make its app in manage.py, and a function may happen to have such a name.
    names = DEFAULT_NAMES[1:] if has_main_guard(file) else DEFAULT_NAMES
    return file if file.name in ("manage.py", "setup.py") and may_define(file, *names) else None


def _other_scripts(folder: Path) -> Iterator[Module]:
    """A script of any name may be the one that calls the factory, with the right settings."""
    scripts = [file for file in [*_own_scripts(folder), folder / "manage.py"] if not file.name.startswith("test")]
    files = [file for file in scripts if re.search(MAKES_APP, read_text(file))]
    if len(files) > 1:
        raise SeveralAppsError(folder, files)
    yield from (Module(folder, file) for file in files)


def likely_modules(folder: Path) -> Iterator[Module]:
    """The search goes only as far as it is followed, so the commonest layouts cost a few looks at the disk."""
    defaults = [file for name in DEFAULT_MODULES if (file := find_module(folder, name))]
    top = top_module(folder)
    if top and (top in defaults or may_define(top, *DEFAULT_NAMES)):
        yield Module(folder, top, allows_plain=True)
    yield from (Module(folder, file) for file in defaults if file != top and not _is_placeholder(file))

    yield from _django_modules(folder)
    scripts = _own_scripts(folder)
    only = scripts if len(scripts) == 1 else []
    named = [folder / f"{name}.py" for name in OTHER_MODULES]
    yield from (Module(folder, file) for file in [*named, *only] if _has_app(file))
    yield from _package_modules(folder)
    yield from _other_scripts(folder)
    yield from (Module(folder, file, allows_plain=True) for file in defaults[:1] or only)
