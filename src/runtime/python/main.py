"""Starts the Python runtime, or says in one line what it lacks."""

import sys
from importlib.util import find_spec
from pathlib import Path

OLDEST_PYTHON = (3, 9)


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Python functions need Python 3.9 or later, but {sys.executable} is older.")
    home = Path(__file__).resolve().parent
    missing = [name for name in ("flask", "waitress") if find_spec(name) is None]
    if missing:
        command = f'"{sys.executable}" -m pip install -r "{home / "requirements.txt"}"'
        sys.exit(f"Python functions need {' and '.join(missing)}. Install with: {command}")

    from fission_runtime.run import run

    # The runtime's own bytecode is worth keeping where that is possible. A function's files are left as they are.
    sys.dont_write_bytecode = True
    # A function's `import main` must find its own file, not this one.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != home]
    run()


if __name__ == "__main__":
    main()
