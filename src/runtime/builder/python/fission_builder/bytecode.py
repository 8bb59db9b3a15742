"""Compiles modules, so that a cold start need not."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from .steps import succeeds


def compile_modules(top: Path, items: list[Path], *, shown_as: str = "") -> int:
    """Makes the same bytecode in each build. A file that does not compile is reported if it is ever imported."""
    # Bytecode that goes by file times would be stale once unpacked, and each cold start would compile it again.
    # The build's folder is left out of it, since an import fills in the real path anyway.
    options = ["-qq", "-f", "--invalidation-mode=checked-hash", "-s", str(top), "-p", shown_as]
    # Before Python 3.11, the order of a constant set in bytecode follows the hash seed.
    env = {**os.environ, "PYTHONHASHSEED": "0"}
    # As Python does below the top, this leaves out a link to a folder, whose modules are compiled where they are.
    chosen = sorted(item for item in items if item.suffix == ".py" or (item.is_dir() and not item.is_symlink()))
    if chosen:
        # In the source folder, a user's module could be imported in place of one of Python's.
        succeeds([sys.executable, "-m", "compileall", *options, *chosen], Path(__file__).parent.parent, env)
    return sum(len(list(item.rglob("*.py"))) if item.is_dir() else 1 for item in chosen)
