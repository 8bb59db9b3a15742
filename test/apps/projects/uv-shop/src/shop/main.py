from importlib.metadata import version
from importlib.util import find_spec

from flask import Flask

from shop import banner

app = Flask(__name__)


@app.get("/about")
def about():
    return {
        "greeting": "Hello",
        "version": version("shop"),
        "inflection": version("inflection"),
        "hasDevGroup": find_spec("iniconfig") is not None,
        "banner": banner.FILE.read_text() if banner.FILE.exists() else None,
    }
