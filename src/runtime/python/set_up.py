"""Finds or makes a Python that has the runtime's packages. The platform, the tests and the benchmarks all run this.

Each line of its output is a JSON object. `installing` says that it will take a while. The last has `python`, or
`problem`, or both if that interpreter lacks only what ASGI apps and builds need.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shutil
import site
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import IO

OLDEST_PYTHON = (3, 9)
#: Functions wait for the set-up, so it is given up sooner if most of them could run without it.
OPTIONAL_SECONDS = 45
#: These undo settings of the machine's pip that rule out a virtual environment, or that would make it wait.
PIP_SETTINGS = {"PIP_USER": "0", "PIP_NO_INPUT": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_RETRIES": "2"}
#: Only requirements of these forms are judged here. With any other, pip is asked.
REQUIREMENT = re.compile(r'([\w.-]+)(?:>=([\d.]+))?(?:,<([\d.]+))?(?:; python_version < "([\d.]+)")?')


class SetUpError(Exception):
    pass


def report(**members: object) -> None:
    print(json.dumps(members), flush=True)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version))


def is_met(requirement: str) -> bool:
    from importlib import metadata

    parts = REQUIREMENT.fullmatch(requirement)
    if not parts:
        return False
    name, lowest, limit, python_limit = parts.groups("")
    if python_limit and sys.version_info[:2] >= numbers(python_limit):
        return True
    try:
        version = numbers(metadata.version(name))
    except metadata.PackageNotFoundError:
        return False
    return version >= numbers(lowest) and (not limit or version < numbers(limit))


def has_all(requirements: Path) -> bool:
    lines = (line.strip() for line in requirements.read_text().splitlines())
    return all(is_met(line) for line in ["pip", *lines] if line and not line.startswith("#"))


def try_lock(file: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


class Environment:
    """A virtual environment counts only once it has its `finished` file, and is made by whoever holds its lock."""

    def __init__(self, parent: Path, requirements: Path, *, isolated: bool, seconds: float) -> None:
        inputs = [sys.executable, sys.version, requirements.read_text(), isolated]
        self.folder = parent / f"python-{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]}"
        self.python = self.folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        self._finished = self.folder / "finished"
        self._requirements = requirements
        self._isolated = isolated
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._locks: list[int] = []

    def is_ready(self) -> bool:
        if not (self._finished.exists() and self.python.exists()):
            return False
        # It may count on packages of the machine that have since gone.
        return self._isolated or self._run(__file__, "--check", f"--requirements={self._requirements}")[0]

    def make(self) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with self.folder.with_suffix(".lock").open("ab") as lock:
            while not try_lock(lock):
                if time.monotonic() > self._deadline:
                    raise SetUpError(f"another process has been making {self.folder} for {self._seconds:g} s.")
                time.sleep(0.1)
            # A pip that outlives this process then keeps the lock for as long as it writes.
            self._locks = [] if sys.platform == "win32" else [lock.fileno()]
            if self.is_ready():
                return
            self._finished.unlink(missing_ok=True)
            shutil.rmtree(self.folder, ignore_errors=True)
            try:
                self._create()
                self._install()
            except BaseException:
                shutil.rmtree(self.folder, ignore_errors=True)
                raise
            self._finished.touch()

    def _run(self, *arguments: str) -> tuple[bool, str]:
        try:
            done = subprocess.run(
                [str(self.python), *arguments],
                env={**os.environ, **PIP_SETTINGS},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                pass_fds=self._locks,
                timeout=max(self._deadline - time.monotonic(), 0),
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise SetUpError(f"it did not finish within {self._seconds:g} s. Can pip reach its index?") from None
        return done.returncode == 0, done.stdout.strip()

    def _create(self) -> None:
        borrows_pip = not self._isolated and find_spec("pip") is not None
        if find_spec("venv") is None or not (borrows_pip or find_spec("ensurepip")):
            raise SetUpError(
                f"{sys.executable} cannot make a virtual environment with pip. On Debian and Ubuntu, install "
                "python3-venv. Or name another Python with fission-bundle's --python flag."
            )
        import venv

        venv.create(self.folder, symlinks=sys.platform != "win32")
        if not borrows_pip:
            succeeded, output = self._run("-m", "ensurepip", "--default-pip")
            if not succeeded:
                raise SetUpError(f"ensurepip failed. On Debian and Ubuntu, install python3-venv.\n{output}")
        if not self._isolated:
            # The option of venv for this would skip the packages of a Python that is a virtual environment itself.
            theirs = [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]
            own = next(self.folder.glob("[Ll]ib/**/site-packages"))
            (own / "inherited.pth").write_text(f"import site; list(map(site.addsitedir, {theirs!a}))\n")

    def _install(self) -> None:
        succeeded, output = self._run("-m", "pip", "install", "--quiet", "--requirement", str(self._requirements))
        if not succeeded:
            tail = "\n".join(output.splitlines()[-6:])
            raise SetUpError(
                "pip failed. It must be able to reach a package index, which PIP_INDEX_URL can name. Or give "
                f"fission-bundle's --python flag a Python that has the packages of {self._requirements}.\n{tail}"
            )


def set_up(parent: Path, requirements: Path, *, isolated: bool, seconds: float) -> None:
    if not isolated and has_all(requirements):
        report(python=sys.executable)
        return
    runs_most = all(find_spec(name) for name in ("flask", "waitress"))
    seconds = min(seconds, OPTIONAL_SECONDS) if runs_most and not isolated else seconds
    environment = Environment(parent.resolve(), requirements, isolated=isolated, seconds=seconds)
    try:
        if not environment.is_ready():
            report(installing=str(environment.folder))
            environment.make()
        report(python=str(environment.python))
    except (SetUpError, OSError) as error:
        problem = f"The Python runtime's packages could not be installed: {error}"
        report(problem=problem, **({"python": sys.executable} if runs_most else {}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(), help="where virtual environments are kept")
    parser.add_argument("--requirements", type=Path, default=Path(__file__).with_name("requirements.txt"))
    parser.add_argument("--timeout", type=float, default=300, help="in seconds")
    parser.add_argument("--isolated", action="store_true", help="use none of this Python's own packages")
    parser.add_argument("--check", action="store_true", help="only tell, by the exit status, whether all is there")
    options = parser.parse_args()
    if sys.version_info < OLDEST_PYTHON:
        report(
            problem=f"Python functions need Python 3.9 or later, but {sys.executable} is older. "
            "Name another with fission-bundle's --python flag."
        )
    elif options.check:
        sys.exit(not has_all(options.requirements))
    else:
        set_up(options.folder, options.requirements, isolated=options.isolated, seconds=options.timeout)


if __name__ == "__main__":
    main()
