"""The stock is kept in memory, so each instance has its own. A real shop would keep it in a database."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, Field

MAX_UNSENT_CHANGES = 100


class Item(BaseModel):
    sku: str
    name: str
    cents: int = Field(ge=0)
    count: int = Field(ge=0)


class Stock:
    def __init__(self, items: list[Item]) -> None:
        self.items = {item.sku: item for item in items}
        self._watchers: set[asyncio.Queue[Item]] = set()

    def take(self, sku: str, count: int) -> Item:
        item = self.items[sku]
        item.count -= count
        for changes in self._watchers:
            # A watcher that has fallen far behind misses a change.
            if not changes.full():
                changes.put_nowait(item.model_copy())
        return item

    @contextmanager
    def watch(self) -> Iterator["asyncio.Queue[Item]"]:
        changes: asyncio.Queue[Item] = asyncio.Queue(MAX_UNSENT_CHANGES)
        self._watchers.add(changes)
        try:
            yield changes
        finally:
            self._watchers.remove(changes)
