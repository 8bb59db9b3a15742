"""Counts the words of a posted text, and lists the commonest."""

import re
from collections import Counter

from flask import request
from flask.typing import ResponseReturnValue


def main() -> ResponseReturnValue:
    words = re.findall(r"\w+", request.get_data(as_text=True).lower())
    if not words:
        return {"error": "Post some text."}, 400
    top = request.args.get("top", default=3, type=int)
    return {"words": len(words), "commonest": Counter(words).most_common(top)}
