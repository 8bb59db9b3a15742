"""Gives a function the event loop that its modules may already have bound things to."""

from __future__ import annotations

import asyncio
import warnings


def main_loop() -> asyncio.AbstractEventLoop:
    """Returns the main thread's loop. There is none after `asyncio.run`, and from Python 3.14 on at first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            loop = asyncio.get_event_loop()
        if not loop.is_closed():
            return loop
    except RuntimeError:
        pass
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop
