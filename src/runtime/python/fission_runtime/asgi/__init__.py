"""Serves an ASGI app, on uvicorn. Only `import_server` is loaded until there is one, so other functions pay nothing."""
