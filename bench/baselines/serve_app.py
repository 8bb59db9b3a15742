"""Serves the Flask app in the working directory on Waitress alone, and prints its port once it listens."""

import os
import sys

sys.path[:0] = [os.getcwd(), os.path.abspath(".packages")]

from app import app
from waitress import create_server

server = create_server(app, host=os.environ.get("HOST", "127.0.0.1"), port=int(os.environ.get("PORT", "0")))
print(server.effective_port, flush=True)
server.run()
