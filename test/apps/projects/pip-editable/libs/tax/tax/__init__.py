import json
from pathlib import Path

# This file is no part of the wheel, so only an editable install finds it.
RATES = json.loads((Path(__file__).parent.parent / "rates.json").read_text())


def gross(net):
    return net + net * RATES["standard"] // 100
