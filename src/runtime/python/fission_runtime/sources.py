"""Tells from its source what a module or a function is for, since importing or calling it would run it."""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

MAIN_GUARD = r"""__name__\s*==\s*["']__main__["']"""
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def read_text(file: Path) -> str:
    """Returns nothing for a file that is missing."""
    return file.read_text("utf-8", "replace").removeprefix("\ufeff") if file.is_file() else ""


def has_main_guard(file: Path) -> bool:
    return bool(re.search(MAIN_GUARD, read_text(file)))


def _in_scope(parent: ast.AST) -> Iterator[ast.AST]:
    """Leaves out the insides of functions and classes, and what runs only in a script."""
    for node in ast.iter_child_nodes(parent):
        yield node
        if isinstance(node, ast.If) and re.fullmatch(MAIN_GUARD, ast.unparse(node.test)):
            yield from _in_scope(ast.Module(node.orelse, []))
        elif not isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Lambda, ast.Import)):
            yield from _in_scope(node)


def may_define(file: Path, *names: str) -> bool:
    """A file that cannot be parsed may define anything, so that importing it reports the fault."""
    try:
        module = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return True
    return any(
        (isinstance(node, (*FUNCTIONS, ast.ClassDef)) and node.name in names)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in names)
        or (isinstance(node, ast.alias) and (node.asname or node.name) in (*names, "*"))
        for node in _in_scope(module)
    )


def _definition(function: Callable[..., object]) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    try:
        first = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    return first if isinstance(first, FUNCTIONS) else None


def source_of(function: Callable[..., object]) -> str:
    """Returns the code without its comments, or nothing if it is not at hand."""
    definition = _definition(function)
    return ast.unparse(definition) if definition else ""


def gives_reply(function: Callable[..., object]) -> bool:
    """A program's `main` returns nothing, an exit status, or what running its server gives."""
    definition = _definition(function)
    if definition is None:
        return inspect.isfunction(function)
    results = (node.value for node in _in_scope(definition) if isinstance(node, (ast.Return, ast.Yield, ast.YieldFrom)))
    no_reply = r"None|\d+|(await )?(uvicorn|app|server|\w+_app\(.*\))\.(run|serve)\(.*|asyncio\.run\((\w+\.)?serve\(.*"
    return any(result and not re.fullmatch(no_reply, ast.unparse(result)) for result in results)
