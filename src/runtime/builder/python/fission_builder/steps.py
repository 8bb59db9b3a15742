"""Runs the programs of a build, and says what it is doing."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path


class BuildError(Exception):
    """Its message is the last line of the build's log, and so of the version's error."""


def say(message: str) -> None:
    # A child writes to the same pipe, so a buffered line would come out after the step that it announces.
    print(message, flush=True)


def succeeds(command: Sequence[str | Path], folder: Path, env: Mapping[str, str], *, quietly: bool = False) -> bool:
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=quietly, check=False)
    return done.returncode == 0
