import time

import h11
import uvicorn
import websockets.version
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute


async def about(request):
    versions = [uvicorn.__version__, websockets.version.version, h11.__version__]
    return JSONResponse({"versions": versions, "url": request.url_for("about").path})


def spin(request):
    while True:
        time.sleep(0.1)


async def fail(request):
    raise KeyError("no such note")


async def shout(socket):
    await socket.accept()
    async for text in socket.iter_text():
        await socket.send_text(text.upper())


def create_app():
    routes = [Route("/about", about), Route("/spin", spin), Route("/fail", fail), WebSocketRoute("/shout", shout)]
    return Starlette(routes=routes)
