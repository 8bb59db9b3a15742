from importlib.metadata import version
from importlib.util import find_spec

from rounding import to_cents


def main():
    return {
        "cents": to_cents(12.5),
        "inflection": version("inflection"),
        "hasDevGroup": find_spec("iniconfig") is not None,
    }
