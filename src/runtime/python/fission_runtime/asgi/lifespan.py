"""Runs an app's start-up and shutdown. Unlike uvicorn's own, this keeps the exception, for its file and line."""

from __future__ import annotations

import asyncio
from pathlib import Path

from .. import logs
from ..failures import FunctionFaultError, describe
from ..protocol import AsgiApp, Message

#: An app that reports a failure raises the exception right after, unless it has none.
EXCEPTION_WAIT_SECONDS = 1.0


class Lifespan:
    def __init__(self, app: AsgiApp, tree: Path) -> None:
        #: Each call gets a copy of this.
        self.state: dict[str, object] = {}
        self._app = app
        self._tree = tree
        self._events: asyncio.Queue[Message] = asyncio.Queue()
        #: None says that the app has returned or raised.
        self._answers: asyncio.Queue[Message | None] = asyncio.Queue()
        self._error: BaseException | None = None
        self._is_supported = True
        self._task = asyncio.create_task(self._run())

    async def start_up(self) -> None:
        await self._take_step("startup")

    async def shut_down(self) -> None:
        if not self._task.done():
            await self._take_step("shutdown")

    async def _run(self) -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0", "spec_version": "2.0"}, "state": self.state}
        try:
            await self._app(scope, self._events.get, self._send)
        except BaseException as error:
            self._error = error
        self._answers.put_nowait(None)

    async def _send(self, message: Message) -> None:
        if not message["type"].startswith("lifespan."):
            self._is_supported = False
            raise RuntimeError(f"{message['type']} is not a message of the lifespan protocol.")
        self._answers.put_nowait(message)

    async def _take_step(self, step: str) -> None:
        self._events.put_nowait({"type": f"lifespan.{step}"})
        answer = await self._answers.get()
        if answer is None:
            # By raising, an app says that it has no lifespan. One that has read the event may mean something else.
            if self._error and self._is_supported and self._events.empty():
                logs.log("stderr", describe(self._error, self._tree).stack)
        elif answer["type"].endswith(".failed"):
            await asyncio.wait([self._task], timeout=EXCEPTION_WAIT_SECONDS)
            raise self._error or FunctionFaultError(
                f"The app's {step} failed: {answer.get('message', 'no cause given')}"
            )
