"""Hands the listening socket to the Node program that runs a function's `command` and forwards calls to it."""

from __future__ import annotations

import os
import shlex
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

from . import logs
from .failures import PACKAGES_FOLDER, FunctionFaultError
from .instance import wait_while
from .protocol import NATIVE, SPECIALIZE_PATH, Reply, SpecializeRequest
from .server import Server

HOME = Path(__file__).resolve().parent.parent
FORWARDER = HOME.parent / "server" / "main.js"
SITE = HOME / "command_site"
PYTHON_NAMES = ("python", "python3")
#: The redirect has this long to leave.
REPLY_SECONDS = 2.0


def _find_node() -> str:
    if sys.platform == "win32":
        raise FunctionFaultError('On Windows, a function with a "command" needs the node environment, not python.')
    named = os.environ.get("FISSION_RUNTIME_NODE") or "node"
    node = shutil.which(named)
    if node is None or not FORWARDER.is_file():
        missing = FORWARDER if node else named
        raise FunctionFaultError(f'A function with a "command" needs Node in its runtime, but {missing} was not found.')
    return node


def _make_launchers() -> Path:
    """Makes a `python` and a `python3` that start this interpreter with the packages, whatever PYTHONPATH says."""
    folder = Path(tempfile.mkdtemp(prefix="fission-python-"))
    script = (
        f"#!/bin/sh\nexport PYTHONPATH={shlex.quote(str(SITE))}"
        f'"${{PYTHONPATH:+:$PYTHONPATH}}"\nexec {shlex.quote(sys.executable)} "$@"\n'
    )
    for name in PYTHON_NAMES:
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    return folder


def _variables(spec: SpecializeRequest) -> dict[str, str]:
    """The function's own variables are not among them, since they are not meant for the Node program."""
    packages, python = Path(spec.filepath).resolve() / PACKAGES_FOLDER, Path(sys.executable)
    has_names = all(python.with_name(name).resolve() == python.resolve() for name in PYTHON_NAMES)
    # The interpreter's folder may hold other programs, which must not hide those on a PATH of the function's own.
    programs = [packages / "bin", *([] if "PATH" in spec.env else [python.parent])]
    if spec.env.keys() & {"PATH", "PYTHONPATH"} or not has_names:
        programs.insert(1, _make_launchers())
    return {
        "FISSION_RUNTIME_PROGRAMS": os.pathsep.join(map(str, programs)),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(SITE), os.environ.get("PYTHONPATH")])),
        "FISSION_PYTHON_PACKAGES": str(packages),
    }


class HandOver:
    def __init__(self, spec: SpecializeRequest, server: Server, stdin: int) -> None:
        self._node = _find_node()
        self._env = {**os.environ, **_variables(spec), "FISSION_RUNTIME_FD": str(server.listener.fileno())}
        self._server = server
        self._stdin = stdin

    def begin(self) -> Reply:
        """The fetcher follows this redirect on a new connection, which waits in the backlog for the Node program."""
        self._server.hand_over(socket.socket.close)
        return Reply(307, [NATIVE, ("Location", SPECIALIZE_PATH)], ends_connection=True)

    def replace_process(self) -> None:
        wait_while(lambda: not self._server.is_quiet(), time.monotonic() + REPLY_SECONDS)
        os.dup2(self._stdin, 0)
        self._server.listener.set_inheritable(True)
        try:
            os.execve(self._node, [self._node, str(FORWARDER)], self._env)
        except OSError as error:
            logs.log("platform", f"Node could not be started as {self._node}: {error}")
            os._exit(1)
