"""Deploy with `fission deploy examples/fastapi --prefix /stock`, and open /stock/docs."""

import asyncio
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import BackgroundTasks, Depends, FastAPI, HTTPException, WebSocket
from fastapi.requests import HTTPConnection
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from .stock import Item, Stock

REORDER_BELOW = 5


@asynccontextmanager
async def lifespan(app: FastAPI):
    items = [
        Item(sku="tea", name="Green tea", cents=415, count=40),
        Item(sku="mug", name="Stoneware mug", cents=1200, count=6),
    ]
    yield {"stock": Stock(items)}
    print("The stockroom is closed.")


app = FastAPI(title="Stockroom", lifespan=lifespan)


async def get_stock(connection: HTTPConnection) -> Stock:
    return connection.state.stock


CurrentStock = Annotated[Stock, Depends(get_stock)]


class Order(BaseModel):
    sku: str
    count: int = Field(gt=0)


@app.get("/")
async def list_items(stock: CurrentStock) -> list[Item]:
    return list(stock.items.values())


@app.get("/items/{sku}")
async def get_item(sku: str, stock: CurrentStock) -> Item:
    if sku not in stock.items:
        raise HTTPException(404, f"There is no item {sku}.")
    return stock.items[sku]


@app.post("/orders", status_code=201)
async def place_order(order: Order, stock: CurrentStock, after_reply: BackgroundTasks) -> dict[str, int]:
    item = await get_item(order.sku, stock)
    if order.count > item.count:
        raise HTTPException(409, f"Only {item.count} are left.")
    stock.take(order.sku, order.count)
    if item.count < REORDER_BELOW:
        after_reply.add_task(print, f"Reorder {item.sku}: {item.count} left.")
    return {"cents": item.cents * order.count, "left": item.count}


@app.get("/report.csv")
async def report(stock: CurrentStock) -> StreamingResponse:
    async def rows():
        yield "sku,count\n"
        for item in stock.items.values():
            yield f"{item.sku},{item.count}\n"

    return StreamingResponse(rows(), media_type="text/csv")


@app.websocket("/changes")
async def send_changes(socket: WebSocket, stock: CurrentStock) -> None:
    async def forward(changes: "asyncio.Queue[Item]") -> None:
        while True:
            await socket.send_text((await changes.get()).model_dump_json())

    with stock.watch() as changes:
        await socket.accept()
        sender = asyncio.create_task(forward(changes))
        try:
            async for _ in socket.iter_text():
                pass
        finally:
            sender.cancel()
