"""The life of the process. Calls run on the server's threads; the main thread loads the function and stops it."""

from __future__ import annotations

import atexit
import importlib
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from types import FrameType
from typing import NoReturn

import flask

from . import logs
from .failures import describe
from .flask_function import serve_with_flask
from .instance import Instance, wait_while
from .loading import LoadedFunction
from .protocol import DEFAULT_PORT, STOP_HOOK_SECONDS, STOP_MIN_CALLS_SECONDS, STOP_REFUSE_SECONDS
from .server import Server, listen


class Process:
    def __init__(self) -> None:
        self.instance = Instance(self._in_main_thread)
        #: None asks the main thread to stop.
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._own_sigterm: Callable[[int, FrameType | None], object] | None = None

    def serve(self, server: Server) -> NoReturn:
        self._take_signals()
        threading.Thread(target=server.run, daemon=True).start()
        if os.environ.get("FISSION_RUNTIME_STOP_ON_EOF") == "1":
            threading.Thread(target=self._stop_at_eof, args=[_take_stdin()], daemon=True).start()
        logs.write_frame({"type": "listening", "port": server.port})
        while job := self._jobs.get():
            job()
        if self.instance.loaded:
            self._finish_calls(server)
            self._run_hooks(self.instance.loaded)
        os._exit(0)

    def _in_main_thread(self, load: Callable[[], None]) -> None:
        """Modules may set signal handlers or get an event loop as they are imported, which only that thread can."""
        done: Future[None] = Future()

        def job() -> None:
            try:
                load()
                self._take_signals()
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        self._jobs.put(job)
        done.result()

    def _take_signals(self) -> None:
        """A function's own SIGTERM handler usually exits, so it is kept back until the calls have finished."""
        previous = signal.signal(signal.SIGTERM, self._ask_to_stop)
        signal.signal(signal.SIGINT, self._ask_to_stop)
        if callable(previous) and previous != self._ask_to_stop:
            self._own_sigterm = previous

    def _ask_to_stop(self, *_signal: object) -> None:
        if not self.instance.loaded:
            os._exit(0)
        self.instance.draining = True
        self._jobs.put(None)

    def _stop_at_eof(self, descriptor: int) -> None:
        with suppress(OSError):
            while os.read(descriptor, 1024):
                pass
        self._ask_to_stop()

    def _finish_calls(self, server: Server) -> None:
        instance = self.instance
        deadline = max(
            instance.last_call_at + instance.order.timeout_seconds, time.monotonic() + STOP_MIN_CALLS_SECONDS
        )
        # Calls that are already on their way get a refusal, which can be retried; a closed connection cannot.
        time.sleep(STOP_REFUSE_SECONDS)
        wait_while(lambda: instance.in_flight() > 0 or not server.is_quiet(), deadline)

    def _run_hooks(self, function: LoadedFunction) -> None:
        def give_up() -> None:
            logs.log("platform", f"The shutdown hook took over {STOP_HOOK_SECONDS * 1000:.0f} ms.")
            os._exit(0)

        threading.Timer(STOP_HOOK_SECONDS, give_up).start()
        try:
            if function.on_shutdown:
                function.on_shutdown()
            if self._own_sigterm:
                self._own_sigterm(signal.SIGTERM, None)
        except SystemExit:
            pass
        except Exception as error:
            logs.log("stderr", describe(error, function.folder).stack)
        # A normal exit would run these too, but would first wait for every thread that the function started.
        atexit._run_exitfuncs()
        logs.flush_output()


def _take_stdin() -> int:
    """Moves standard input aside. On Windows, a pending read of it blocks the import of native modules."""
    descriptor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return descriptor


def _warm_flask() -> None:
    """Flask imports and compiles a good deal on its first request."""
    app = serve_with_flask(lambda: {"query": flask.request.args.get("a")})
    environ = {"REQUEST_METHOD": "GET", "PATH_INFO": "/", "HTTP_HOST": "localhost", "wsgi.url_scheme": "http"}
    list(app({**environ, "SERVER_NAME": "localhost", "SERVER_PORT": "80"}, lambda *_head: len))


def _preload() -> None:
    """Imports, while nobody waits, what most apps use of the standard library and Flask has not imported already."""
    for name in ("asyncio", "concurrent.futures.thread", "importlib.metadata", "sqlite3"):
        # Python can be built without some of them.
        with suppress(ImportError):
            importlib.import_module(name)


def run() -> NoReturn:
    host = os.environ.get("FISSION_RUNTIME_HOST", "0.0.0.0")
    port = os.environ.get("FISSION_RUNTIME_PORT", str(DEFAULT_PORT))
    _warm_flask()
    _preload()
    # An `app.run()` at the top of a module would never return.
    flask.Flask.run = lambda *_args, **_options: None  # type: ignore[method-assign]
    process = Process()
    try:
        server = listen(process.instance, host, int(port))
    except (OSError, ValueError) as error:
        sys.exit(f"The runtime cannot listen on {host}:{port}: {error}")
    logs.capture_output()
    process.serve(server)
