from mangum import Mangum
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


async def order(request):
    given = {"order": await request.json(), "shop": request.query_params["shop"]}
    response = JSONResponse({**given, "function": request.scope["aws.context"].function_name}, 201)
    response.set_cookie("basket", "empty")
    return response


app = Starlette(routes=[Route("/orders", order, methods=["POST"])])
lambda_handler = Mangum(app)
