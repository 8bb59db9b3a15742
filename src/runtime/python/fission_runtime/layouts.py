"""Lists the modules in which a project of a usual layout may have its app, the likeliest first."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .failures import FunctionFaultError
from .shapes import DEFAULT_NAMES, FACTORY_NAMES

DEFAULT_MODULES = ("main", "app", "wsgi", "index")
OTHER_MODULES = ("asgi", "lambda_function", "handler", "server", "api", "application")
PACKAGE_MODULES = ("main", "app", "asgi", "wsgi", *OTHER_MODULES[1:], "index", "factory", "__init__")
TOOL_SCRIPTS = ("setup.py", "conftest.py", "manage.py", "noxfile.py", "gunicorn.conf.py")
OTHER_FOLDERS = ("tests", "test", "docs", "examples", "scripts", "migrations", "venv", "env", "build", "node_modules")

APP_NAMES = "|".join((*DEFAULT_NAMES[1:], *FACTORY_NAMES))
#: Only a module that seems to have an app is imported on a guess, since importing runs it.
DEFINES_APP = rf"(?m)^(({APP_NAMES})\s*[:=]|(async )?def ({APP_NAMES})\(|\w+\s*=\s*(\w+\.)?(FastAPI|Starlette|Flask)\()"
DEFINES_MAIN = r"(?m)^(async )?def main\("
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


def read_text(file: Path) -> str:
    """Returns nothing for a file that is missing."""
    return file.read_text("utf-8", "replace").removeprefix("\ufeff") if file.is_file() else ""


def find_module(root: Path, dotted: str) -> Path | None:
    parts = [part for part in dotted.split(".") if part]
    base = root.joinpath(*parts)
    candidates = [base.parent / f"{base.name}.py", base / "__init__.py"] if parts else []
    return next((file for file in candidates if file.is_file()), None)


def top_scripts(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*.py") if not file.name.startswith("."))


def _own_scripts(folder: Path) -> list[Path]:
    return [file for file in top_scripts(folder) if file.name not in TOOL_SCRIPTS]


def _function_scripts(folder: Path) -> list[Path]:
    scripts = _own_scripts(folder)
    return [file for file in scripts if len(scripts) == 1 or file.stem in DEFAULT_MODULES]


def _subfolders(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in entries if each.name[0] not in "._" and each.name not in OTHER_FOLDERS and each.is_dir()]


def _has_app(file: Path) -> bool:
    text = read_text(file)
    return bool(re.search(DEFINES_APP, text) or re.search(IMPORTS_APP, text))


def _is_placeholder(file: Path) -> bool:
    text = read_text(file)
    return 'print("Hello from ' in text and bool(re.fullmatch(PLACEHOLDER, text))


def declared_entrypoint(folder: Path) -> str | None:
    """Reads `entrypoint` of `[tool.fastapi]`."""
    text = read_text(folder / "pyproject.toml")
    if "entrypoint" not in text:
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        entrypoint = tomllib.loads(text).get("tool", {}).get("fastapi", {}).get("entrypoint")
    except tomllib.TOMLDecodeError as error:
        raise FunctionFaultError(f"pyproject.toml is not valid TOML: {error}") from None
    if entrypoint is None or isinstance(entrypoint, str):
        return entrypoint
    raise FunctionFaultError('In pyproject.toml, the entrypoint of [tool.fastapi] must be text such as "app.main:app".')


def sam_handler(folder: Path) -> tuple[Path, str] | None:
    """Returns the folder and the handler of the one function in a template of AWS SAM."""
    text = read_text(folder / "template.yaml") or read_text(folder / "template.yml")
    # A handler that has been given a `main()` for this platform is served through that.
    if not text or any(re.search(DEFINES_MAIN, read_text(script)) for script in _function_scripts(folder)):
        return None

    def values(key: str) -> list[str]:
        return re.findall(rf"""(?m)^\s+{key}:[ \t]*["']?([\w./-]+)""", text)

    roots = [root for uri in values("CodeUri") or ["."] if (root := (folder / uri).resolve()).is_relative_to(folder)]
    found = {
        (root, handler): file
        for root in roots
        for handler in values("Handler")
        if (file := find_module(root, handler.replace("/", ".").rpartition(".")[0]))
    }
    if len(found) > 1:
        raise SeveralAppsError(folder, list(dict.fromkeys(found.values())))
    return next(iter(found), None)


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


def likely_modules(folder: Path) -> Iterator[Module]:
    """The search goes only as far as it is followed, so the commonest layouts cost a few looks at the disk."""
    defaults = [file for name in DEFAULT_MODULES if (file := find_module(folder, name))]
    last = [file for file in defaults[:1] if _is_placeholder(file)]
    for file in defaults:
        if file not in last:
            yield Module(folder, file, allows_plain=file == defaults[0])

    scripts = _own_scripts(folder)
    if len(scripts) == 1 and not defaults:
        text = read_text(scripts[0])
        if re.search(DEFINES_MAIN, text) and "__main__" not in text:
            yield Module(folder, scripts[0], allows_plain=True)
        else:
            last.append(scripts[0])

    yield from _django_modules(folder)
    named = [folder / f"{name}.py" for name in OTHER_MODULES]
    for file in dict.fromkeys([*named, *(scripts if len(scripts) == 1 else [])]):
        if _has_app(file):
            yield Module(folder, file, allows_plain=file in last)
    yield from _package_modules(folder)
    yield from (Module(folder, file, allows_plain=True) for file in last)
