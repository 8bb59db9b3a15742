from django.db import connection
from django.http import JsonResponse, StreamingHttpResponse
from django.urls import reverse


def order(request, count):
    with connection.cursor() as cursor:
        cursor.execute("SELECT 415 * %s", [count])
        (cents,) = cursor.fetchone()
    print("priced", count)
    server = request.META.get("SERVER_SOFTWARE", type(request).__name__).partition("/")[0]
    return JsonResponse({"cents": cents, "next": reverse("order", args=[count + 1]), "server": server})


async def receipt(request):
    async def lines():
        for line in ("tea\n", "mug\n"):
            yield line

    return StreamingHttpResponse(lines(), content_type="text/plain")
