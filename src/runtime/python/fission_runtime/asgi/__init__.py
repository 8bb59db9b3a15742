"""Serves an ASGI app, on uvicorn. Only `import_server` is loaded until one is needed, or the runtime is idle."""
