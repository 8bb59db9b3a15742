"""Lets go of connections without losing a call."""

from __future__ import annotations

import queue
import socket
from contextlib import suppress

LAST_REFUSAL = (
    b"HTTP/1.1 503 Service Unavailable\r\nX-Fission-Refused: draining\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
)
READ_BYTES = 1024 * 1024


class ClosingConnections:
    """A call may be on its way on any idle connection, and the router could not tell a bare close from a crash."""

    def __init__(self) -> None:
        self._open: queue.SimpleQueue[socket.socket] = queue.SimpleQueue()

    def add(self, connection: socket.socket) -> None:
        """Takes over an idle connection, and sends it a refusal in advance. Any thread may call this."""
        connection.setblocking(False)
        with suppress(OSError):
            connection.sendall(LAST_REFUSAL)
            connection.shutdown(socket.SHUT_WR)
        self._open.put(connection)

    def poll(self) -> bool:
        """Tells whether the other side has yet to close any of them."""
        for _ in range(self._open.qsize()):
            connection = self._open.get()
            if _has_ended(connection):
                connection.close()
            else:
                self._open.put(connection)
        return not self._open.empty()


def _has_ended(connection: socket.socket) -> bool:
    """Drops what still comes, since a reset could keep the router from reading the refusal."""
    try:
        return not connection.recv(READ_BYTES)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
